"""The part of the losses that all arms share, such as the time of day, and alarms when it moves."""

import math

from regretless.learners.common.recovery.evidence import NO_RUN, Cusum, likelihood_ratio
from regretless.learners.interface import State

STEP_SIZE = 0.04
SHIFT = 0.22
"""The size of shift to look for, in deviations."""
THRESHOLD = math.exp(10)


class Level(State, frozen=True):
    now: float
    """A moving average, so that arms are compared as of the same moment."""
    usual: float
    """The mean since the last alarm."""
    count: float
    rise: Cusum
    fall: Cusum

    @staticmethod
    def at(level: float, count: float) -> "Level":
        return Level(level, level, count, NO_RUN, NO_RUN)

    def after(self, sample: float, weight: float, deviation: float, time: int) -> "Level":
        """`sample` is a loss less its arm's mean. With no deviation it counts towards no alarm."""
        rise, fall, error = self.rise, self.fall, sample - self.usual
        if deviation:
            rise = rise.after(likelihood_ratio(SHIFT, error / deviation), error, time)
            fall = fall.after(likelihood_ratio(SHIFT, -error / deviation), error, time)
        count = self.count + weight
        step = 1 / max(count, 1.0)
        now = self.now + (sample - self.now) * weight * max(step, STEP_SIZE)
        return Level(now, self.usual + error * weight * step, count, rise, fall)

    def alarm(self) -> Cusum | None:
        if self.rise.ratio > THRESHOLD:
            return self.rise
        return self.fall if self.fall.ratio > THRESHOLD else None
