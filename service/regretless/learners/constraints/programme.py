"""A small linear programme over distributions, solved by the dual simplex method.

    minimise ⟨losses, q⟩ + PENALTY · Σ overdrafts
    subject to lowest ≤ q ≤ highest, Σq = 1, and for each row, ⟨row, q⟩ ≤ its overdraft

It starts from the arm of least loss, and needs a few pivots for each row that binds. That is far
quicker than a call to a general solver.

Lemke (1954), "The dual method of solving the linear programming problem".
"""

from collections.abc import Sequence

import numpy as np

from regretless.learners.interface import Floats

PENALTY = 10_000.0
"""Losses and rows are both in deviations, so this is far above any price that is worth paying."""
TOLERANCE = 1e-9


def can_sum_to_one(lowest: Floats | None, highest: Floats | None) -> bool:
    return (lowest is None or float(lowest.sum()) <= 1 + TOLERANCE) and (
        highest is None or float(highest.sum()) >= 1 - TOLERANCE
    )


class Programme:
    def __init__(
        self,
        losses: Floats,
        rows: Sequence[Floats],
        lowest: Floats | None = None,
        highest: Floats | None = None,
    ) -> None:
        """It is solved at once. The shares must be able to sum to 1."""
        count, arms, best = len(rows), len(losses), int(losses.argmin())
        # Columns: the arms, the rows' slacks, their overdrafts, and the basic variables' values.
        # Rows: the given ones, the sum of the shares, and the reduced costs.
        table = np.zeros((count + 2, arms + 2 * count + 1))
        table[count, :arms] = table[count, -1] = 1.0
        table[-1, :arms] = losses - losses.item(best)
        for place, row in enumerate(rows):
            slack, overdraft = arms + place, arms + count + place
            table[place, :arms], table[place, -1] = row - row.item(best), -row.item(best)
            table[place, slack], table[place, overdraft], table[-1, overdraft] = 1.0, -1.0, PENALTY
        self._table, self._arms, self._count = table, arms, count
        self._basis = [*range(arms, arms + count), best]
        self._highest, self._reserved = highest, np.zeros(arms)
        self._flipped: set[int] = set()
        """The arms whose variable is how far they are below their highest share."""
        if lowest is None:
            self._solve()
        else:
            self.reserve(lowest)

    @property
    def gaps(self) -> Floats:
        """The reduced costs: what a decision given to each arm loses, at the rows' prices."""
        return self._table[-1, : self._arms]

    @property
    def prices(self) -> list[float]:
        """The Lagrange multipliers: the loss that a unit more of each row would save."""
        prices: list[float] = self._table[-1, self._arms : self._arms + self._count].tolist()
        return prices

    @property
    def support(self) -> list[int]:
        """The arms that the solution plays for their own sake."""
        return [*(column for column in self._basis if column < self._arms), *self._flipped]

    @property
    def is_overdrawn(self) -> bool:
        return max(self._basis) >= self._arms + self._count

    def room(self) -> Floats:
        """The share that each arm would take if it proved worth playing."""
        rates = self._table[:-1, : self._arms] / (self._table[:-1, -1:] + 2 * TOLERANCE)
        room: Floats = 1 / rates.max(0, initial=1.0)
        return room

    def shares(self) -> Floats:
        shares = self._reserved.copy()
        for column, value in zip(self._basis, self._table[:-1, -1].tolist(), strict=True):
            if column < self._arms and value > 0:
                shares[column] += value
        if self._highest is not None:
            for arm in self._flipped:
                shares[arm] = max(0.0, self._highest[arm] + self._reserved[arm] - shares[arm])
        return shares

    def reserve(self, shares: Floats) -> None:
        """Solve again, with each arm given so much more, as far as its highest share allows."""
        if self._highest is not None:
            shares = np.minimum(shares, self._highest - self._reserved)
            shares[list(self._flipped)] = 0.0
        self._reserved += shares
        self._table[:, -1] -= self._table[:, : self._arms] @ shares
        self._solve()

    def _solve(self) -> None:
        table = self._table
        # Ties could make it cycle, which this bound ends.
        for _ in range(4 * table.shape[1]):
            if self._highest is not None:
                self._flip_arms_above(self._highest)
            values = table[:-1, -1].tolist()
            if (least := min(values)) > -TOLERANCE:
                return
            row = values.index(least)
            # The cheapest way to mend the row. The tolerance lets the largest step win a tie.
            column = int((table[row, :-1] / (table[-1, :-1] + TOLERANCE)).argmin())
            if (pivot := table.item(row, column)) > -TOLERANCE:
                return
            scaled = table[row] / pivot
            table -= table[:, column, None] * scaled
            table[row], self._basis[row] = scaled, column

    def _flip_arms_above(self, highest: Floats) -> None:
        """A share above its highest becomes a negative variable, which a pivot then mends."""
        table = self._table
        for row, arm in enumerate(self._basis):
            if arm < self._arms:
                width = highest.item(arm) - self._reserved.item(arm)
                if table.item(row, -1) > width + TOLERANCE:
                    table[row] *= -1
                    table[row, arm] = 1.0
                    table[row, -1] += width
                    self._flipped ^= {arm}
