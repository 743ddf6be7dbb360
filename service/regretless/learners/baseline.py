"""A running estimate of where losses lie and how widely they spread, in their own units."""

import math

from msgspec import Struct


class Baseline(Struct, frozen=True):
    level: float = 0.0
    norm: float = 0.0
    """The root of the summed squared surprises."""
    reach: float = 0.0
    """The largest surprise."""
    count: float = 0.0

    def surprise(self, loss: float) -> float:
        """loss − level, limited so that one wild loss does little harm."""
        if not self.count:
            return 0.0
        limit = 2 * self.reach or math.inf
        return max(-limit, min(limit, loss - self.level))

    def after(self, loss: float) -> "Baseline":
        if not self.count:
            return Baseline(loss, count=1.0)
        surprise, count = self.surprise(loss), self.count + 1
        level = self.level + surprise * max(1 / count, 0.01)
        return Baseline(
            level, math.hypot(self.norm, surprise), max(self.reach, abs(surprise)), count
        )
