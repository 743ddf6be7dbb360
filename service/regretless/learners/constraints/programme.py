"""A small linear programme over distributions, solved by the dual simplex method.

    minimise ⟨losses, q⟩ + penalty · Σ overdrafts
    subject to q ≥ 0, Σq = 1, and for each row, ⟨row, q⟩ ≤ its overdraft

It starts from the arm of least loss and needs a pivot or two for each row that binds, which is
far quicker than a call to a general solver.

Lemke (1954), "The dual method of solving the linear programming problem".
"""

import numpy as np

from regretless.learners.interface import Floats

TOLERANCE = 1e-9


class Programme:
    def __init__(self, losses: Floats, rows: Floats, penalties: list[float]) -> None:
        """It is solved at once. Each row has a penalty, so there is always a solution."""
        count, arms = rows.shape
        best = int(losses.argmin())
        # Columns: the arms, the rows' slacks, their overdrafts, and the basic variables' values.
        table = np.zeros((count + 2, arms + 2 * count + 1))
        table[:count, :arms], table[count, :arms], table[-1, :arms] = rows, 1.0, losses
        table[count, -1] = 1.0
        for row, penalty in enumerate(penalties):
            slack, overdraft = arms + row, arms + count + row
            table[row, slack], table[row, overdraft], table[-1, overdraft] = 1.0, -1.0, penalty
        self._table, self._arms, self._count = table, arms, count
        self._basis = [*range(arms, arms + count), best]
        self._reserved = np.zeros(arms)
        self._pivot(count, best)
        self._solve()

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
        return [column for column in self._basis if column < self._arms]

    def overdrafts(self) -> Floats:
        return self._values()[self._arms + self._count :]

    def shares(self) -> Floats:
        return self._values()[: self._arms] + self._reserved

    def reserve(self, shares: Floats) -> None:
        """Solve again, with each arm given at least so much more. The total must stay within 1."""
        self._reserved += shares
        self._table[:, -1] -= self._table[:, : self._arms] @ shares
        self._solve()

    def _values(self) -> Floats:
        values = np.zeros(self._arms + 2 * self._count)
        for column, value in zip(self._basis, self._table[:-1, -1].tolist(), strict=True):
            values[column] = max(value, 0.0)
        return values

    def _solve(self) -> None:
        table = self._table
        # Ties could make it cycle. It then stops at a distribution that breaks some row.
        for _ in range(4 * table.shape[1]):
            values = table[:-1, -1].tolist()
            if (least := min(values)) > -TOLERANCE:
                return
            row = values.index(least)
            # The cheapest way to mend the row. The tolerance lets the largest step win a tie.
            self._pivot(row, int((table[row, :-1] / (table[-1, :-1] + TOLERANCE)).argmin()))

    def _pivot(self, row: int, column: int) -> None:
        table = self._table
        scaled = table[row] / table.item(row, column)
        table -= table[:, column, None] * scaled
        table[row] = scaled
        np.maximum(table[-1], 0.0, out=table[-1])
        self._basis[row] = column
