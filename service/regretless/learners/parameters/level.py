"""The part of the losses that all points share, such as the time of day.

Moving averages of several speeds race to predict the model's errors. While none clearly beats a
constant, the level holds still, and so takes nothing from what the model has to learn.
"""

import math
from collections.abc import Sequence

import numpy as np

from regretless.learners.interface import Floats, State

GAINS = 0.03, 0.12, 0.4
SETTLING_GAIN = 0.01
"""How fast the constant follows, while the level is moving."""
MEMORY = 100
CLEARLY_BETTER = 0.8
LARGEST_ERROR = 10.0
"""In deviations."""


class Level(State, frozen=True):
    averages: tuple[float, ...]
    """The constant, and then one for each gain."""
    variances: tuple[float, ...]
    """Of the errors of each."""
    count: int

    @staticmethod
    def at(level: float) -> "Level":
        return Level((level,) * (len(GAINS) + 1), (0.0,) * (len(GAINS) + 1), 0)

    @property
    def now(self) -> float:
        return self.averages[_leader(self.variances)]

    @property
    def is_moving(self) -> bool:
        return _leader(self.variances) > 0

    @property
    def deviation(self) -> float:
        return math.sqrt(min(self.variances))

    def after(self, errors: Floats, least_deviation: float) -> tuple["Level", Floats]:
        """The level after these errors, and what it was as each one came."""
        averages, variances, count = list(self.averages), list(self.variances), self.count
        levels = []
        for error in errors.tolist():
            leader = _leader(variances)
            levels.append(averages[leader])
            count += 1
            weight = 1 / min(count, MEMORY)
            limit = LARGEST_ERROR * max(math.sqrt(variances[leader]), least_deviation)
            error = min(max(error, levels[-1] - limit), levels[-1] + limit)
            for place, gain in enumerate((SETTLING_GAIN * bool(leader), *GAINS)):
                miss = error - averages[place]
                variances[place] += weight * (miss * miss - variances[place])
                averages[place] += gain * miss
        return Level(tuple(averages), tuple(variances), count), np.array(levels)


def _leader(variances: Sequence[float]) -> int:
    least = min(variances)
    return variances.index(least) if least < CLEARLY_BETTER * variances[0] else 0
