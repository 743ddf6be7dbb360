"""A running estimate of where losses lie and how widely they spread, in their own units."""

import math

from msgspec import Struct

GROWTH = 2.0
"""No surprise counts for more than this many times the largest one before it."""


class Baseline(Struct, frozen=True):
    level: float = 0.0
    norm: float = 0.0
    """The root of the summed squared surprises."""
    reach: float = 0.0
    """The largest surprise."""
    count: float = 0.0
    luck: float = 0.0
    """The size of the pleasant surprises: a click, say, however rare clicks are."""
    luck_weight: float = 0.0

    @property
    def deviation(self) -> float:
        return self.norm / math.sqrt(self.count or 1)

    def surprise(self, loss: float) -> float:
        """loss − level, limited so that one wild loss does little harm."""
        if not self.count:
            return 0.0
        limit = GROWTH * self.reach or math.inf
        return max(-limit, min(limit, loss - self.level))

    def after(self, loss: float, pace: float = 0.01) -> "Baseline":
        """The level follows the last 1/pace losses or so."""
        if not self.count:
            return Baseline(loss, count=1.0)
        surprise, count = self.surprise(loss), self.count + 1
        luck, luck_weight = self.luck, self.luck_weight
        if surprise < 0:
            # Weighted by size, and by time so that a rough start fades.
            weight = -surprise * count
            luck_weight += weight
            luck += (-surprise - luck) * (weight / luck_weight)
        level = self.level + surprise * max(1 / count, pace)
        norm, reach = math.hypot(self.norm, surprise), max(self.reach, abs(surprise))
        return Baseline(level, norm, reach, count, luck, luck_weight)

    def faded(self, count: float) -> "Baseline":
        """The same estimates, held no more firmly than `count` losses would hold them."""
        part = min(1.0, count / self.count)
        norm, luck_weight = self.norm * math.sqrt(part), self.luck_weight * part**2
        return Baseline(self.level, norm, self.reach, self.count * part, self.luck, luck_weight)
