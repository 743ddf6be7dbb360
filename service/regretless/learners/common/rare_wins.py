"""Exploring for rare large wins, such as orders, which a plain mean usually underrates.

An arm that has had few wins may yet have a large one to come. So it keeps a fixed share for as
long as a number of further wins of the typical size would close its gap. Where all wins are the
same size, as clicks are, nothing is left to find and it gets none.
"""

import numpy as np

from regretless.learners.common.arm_changes import carry
from regretless.learners.common.arm_means import deviation_after
from regretless.learners.common.loss_scale import LossScale
from regretless.learners.common.recovery.records import Records
from regretless.learners.interface import Floats, Positions, State

RARE = 2.0
"""Wins are rare if the typical one is larger than this many deviations."""
UNEQUAL = 0.2
"""Wins differ if their deviation is over this part of their mean size."""
WINS_TO_COME = 20.0
WINS_TO_KNOW = 30.0
"""After this many wins of its own, an arm's hopes are halved."""
SHARE = 1.3
"""In even splits."""


class RareWins(State, frozen=True):
    counts: Floats
    mean: float
    deviation: float
    """Both are of the wins' losses. Their residuals would differ whenever the level moves."""

    @staticmethod
    def none(arms: int) -> "RareWins":
        return RareWins(np.zeros(arms), 0.0, 0.0)

    def after(self, arm: int, loss: float, residual: float, records: Records) -> "RareWins":
        """A win beats the level by more than the arm's own deviation."""
        if -residual <= max(records.deviations.item(arm), records.deviation / 10):
            return self
        counts = self.counts.copy()
        counts[arm] += 1
        step, error = 1 / float(counts.sum()), loss - self.mean
        deviation = deviation_after(self.deviation, error, step)
        return RareWins(counts, self.mean + error * step, deviation)

    def probes(self, records: Records, scale: LossScale) -> Floats | None:
        are_rare = scale.lower_tail > RARE * scale.deviation
        if not (are_rare and self.deviation > UNEQUAL * abs(scale.level - self.mean)):
            return None
        behind = records.excess() * (records.arms.counts + 1) * (1 + self.counts / WINS_TO_KNOW)
        probes: Floats = np.where(behind < WINS_TO_COME * scale.lower_tail, SHARE / len(behind), 0)
        return probes

    def carried(self, origin: Positions) -> "RareWins":
        return RareWins(carry(self.counts, origin), self.mean, self.deviation)
