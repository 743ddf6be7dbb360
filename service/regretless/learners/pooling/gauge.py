"""A segment's losses, put on the parent's level and scale.

Segments play the arms in different proportions. Taught their raw losses, the parent would blame an
arm for the segments that play it, which is Simpson's paradox. So a segment's recent mean loss is
mapped to what the parent expected of the same outcomes, and the parent learns only from the
differences within segments.
"""

import math

from regretless.learners.common.recovery.evidence import likelihood_ratio
from regretless.learners.interface import State
from regretless.learners.pooling.effects import by_chance

MEMORY = 200.0
"""In outcomes of the segment."""
CHANCE_OFFSET = 1.5
"""An offset of fewer standard errors than this is left in."""
SHIFT = 0.4
"""The size of shift to look for, in deviations."""
STRAYED, MOST_STRAYED = math.exp(4), math.exp(6)
"""Likelihood ratios. The first is well below the parent's alarms, so no one segment raises one."""


class Gauge(State, frozen=True):
    count: float
    loss: float
    """The segment's recent mean."""
    expected: float
    """What the parent expected of those outcomes."""
    stretch: float
    """How many times wider its losses are than the parent's."""
    rise: float
    """The likelihood ratio that the segment's losses have risen above the parent's of late."""
    fall: float

    @property
    def offset(self) -> float:
        return self.loss - self.expected

    @property
    def has_risen(self) -> bool:
        return self.rise > STRAYED

    @property
    def has_fallen(self) -> bool:
        return self.fall > STRAYED

    def after(self, loss: float, expected: float) -> "Gauge":
        count = min(self.count + 1, MEMORY)
        loss = self.loss + (loss - self.loss) / count
        expected = self.expected + (expected - self.expected) / count
        return Gauge(count, loss, expected, self.stretch, self.rise, self.fall)

    def translated(self, loss: float, unit: float, largest: float) -> float:
        """The loss as the parent should see it, given its deviation and its largest residual.

        As in Bernstein's bound, one such residual may be chance, so a rare click counts in full.
        """
        limit = CHANCE_OFFSET * unit / math.sqrt(self.count) + largest / self.count
        return self.expected + by_chance(self.offset, limit) + (loss - self.loss) / self.stretch

    def watching(self, error: float) -> "Gauge":
        """`error` is a translated loss less the parent's expectation, in deviations."""
        rise = min(max(self.rise * likelihood_ratio(SHIFT, error), 1.0), MOST_STRAYED)
        fall = min(max(self.fall * likelihood_ratio(SHIFT, -error), 1.0), MOST_STRAYED)
        return Gauge(self.count, self.loss, self.expected, self.stretch, rise, fall)


UNGAUGED = Gauge(0.0, 0.0, 0.0, 1.0, 1.0, 1.0)
