"""The part of the losses that all points share, such as the time of day.

Moving averages of several speeds race to predict the model's errors. While none clearly beats a
constant, the level holds still, and so takes nothing from what the model has to learn.
"""

import math

import numpy as np

from regretless.learners.interface import Floats, State

GAINS = 0.03, 0.12, 0.4
SETTLING_GAIN = 0.01
"""How fast the constant follows, while the level is moving."""
MEMORY, LEAST_COUNT = 100, 10
CLEARLY_BETTER = 0.8
LARGEST_ERROR = 4.0
"""In deviations."""


class Level(State, frozen=True):
    averages: tuple[float, ...]
    """The constant, and then one for each gain."""
    variances: tuple[float, ...]
    """Of the errors of each."""
    leader: int
    count: int

    @staticmethod
    def zero() -> "Level":
        zeros = (0.0,) * (len(GAINS) + 1)
        return Level(zeros, zeros, 0, 0)

    @property
    def now(self) -> float:
        return self.averages[self.leader]

    @property
    def is_moving(self) -> bool:
        return self.leader > 0

    @property
    def deviation(self) -> float:
        return math.sqrt(self.variances[self.leader])

    def after(self, errors: Floats, deviation: float, doubt: float) -> tuple["Level", Floats]:
        """The level after these errors, and what it was as each one came.

        `doubt` is how wrong the model may be. Such errors also come in runs, but are no level.
        """
        averages, variances, count = list(self.averages), list(self.variances), self.count
        gains = list(enumerate((SETTLING_GAIN * self.is_moving, *GAINS)))
        levels, limit = [], LARGEST_ERROR * deviation
        for error in errors.tolist():
            levels.append(level := averages[self.leader])
            count += 1
            weight = 1 / min(count, MEMORY)
            error = min(max(error, level - limit), level + limit)
            for place, gain in gains:
                miss = error - averages[place]
                variances[place] += weight * (miss * miss - variances[place])
                averages[place] += gain * miss
        least, needed = min(variances), 1.0 if self.is_moving else CLEARLY_BETTER
        is_moving = count >= LEAST_COUNT and least + (doubt / 2) ** 2 < needed * variances[0]
        leader = variances.index(least) if is_moving else 0
        return Level(tuple(averages), tuple(variances), leader, count), np.array(levels)
