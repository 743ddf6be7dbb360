"""Each arm's odds of having become better than its record, by Shiryaev's rule.

The odds grow by a hazard each round, and are multiplied by each outcome's likelihood ratio. They
sum over every round in which the change may have come, so sums weighted in the same way give the
expected count and mean of the outcomes since the change, and its expected time.

Shiryaev (1963), "On optimum methods in quickest detection problems".
"""

from collections.abc import Iterable

import numpy as np

from regretless.learners.interface import NEW_ARM, Floats, Positions, State


class Challenges(State, frozen=True):
    table: Floats
    """A column for each arm, and five rows:

    - odds;
    - seen: the part of the odds for changes that at least one outcome has followed;
    - count, total and began: the weighted sums of those outcomes' number, of their values, and of
      the first one's time.
    """

    @staticmethod
    def at(odds: Floats) -> "Challenges":
        table = np.zeros((5, len(odds)))
        table[0] = odds
        return Challenges(table)

    @property
    def odds(self) -> Floats:
        odds: Floats = self.table[0]
        return odds

    def after(
        self,
        hazard: float,
        more_hazards: Iterable[tuple[int, float]],
        outcome: tuple[int, float, int],
        ratio: float,
    ) -> "Challenges":
        """A round with this hazard for every arm. Its outcome is an arm, a value and a time."""
        table, (arm, value, time) = self.table.copy(), outcome
        table[0] += hazard
        for other, more in more_hazards:
            table[0, other] += more
        odds, seen, count, total, began = table[:, arm].tolist()
        table[:, arm] = (
            ratio * odds,
            ratio * odds,
            ratio * (count + odds),
            ratio * (total + odds * value),
            ratio * (began + (odds - seen) * time),
        )
        return Challenges(table)

    def faded(self, factor: float) -> "Challenges":
        return Challenges(self.table * factor)

    def since_change(self, arm: int) -> tuple[float, float, int]:
        """The count and the mean of the outcomes since the change, and the time of the first."""
        _, seen, count, total, began = self.table[:, arm].tolist()
        return count / seen, total / count, round(began / seen)

    def with_odds(self, odds: Floats) -> "Challenges":
        """An arm whose odds differ starts a new challenge."""
        return Challenges(np.where(odds == self.odds, self.table, Challenges.at(odds).table))

    def dismissed(self, arm: int) -> "Challenges":
        table = self.table.copy()
        table[:, arm] = 0.0
        return Challenges(table)

    def carried(self, origin: Positions) -> "Challenges":
        return Challenges(np.where(origin == NEW_ARM, 0.0, self.table[:, origin]))
