"""Exploring for rare large wins, such as orders, which a plain mean usually underrates.

An arm that has had few wins may yet have a large one to come. So it keeps a fixed share for as
long as a number of wins as large as the largest seen would close its gap. Where all wins are the
same size, as clicks are, nothing is left to find and it gets none.
"""

import numpy as np

from regretless.learners.common.arm_changes import carry
from regretless.learners.common.loss_scale import LossScale
from regretless.learners.common.recovery.records import Records
from regretless.learners.interface import Floats, Positions, State

RARE = 2.0
"""Wins are rare if the typical one is larger than this many deviations."""
WINS_TO_COME = 14.0
WINS_TO_KNOW = 20.0
"""After this many wins of its own, an arm's hopes are halved."""
SHARE = 0.8
"""Of an even split."""


class RareWins(State, frozen=True):
    counts: Floats
    largest: float

    def after(self, arm: int, residual: float, records: Records | None) -> "RareWins":
        """A win beats the level by more than the arm's own deviation."""
        if records is None or -residual <= max(
            records.deviations.item(arm), records.deviation / 10
        ):
            return self
        counts = self.counts.copy()
        counts[arm] += 1
        return RareWins(counts, max(self.largest, -residual))

    def probes(self, records: Records, scale: LossScale) -> Floats | float:
        # Equal wins differ a little as the level moves, which the tenth allows for.
        to_come = WINS_TO_COME * (self.largest - 1.1 * scale.lower_tail)
        if to_come <= 0 or scale.lower_tail <= RARE * scale.deviation:
            return 0.0
        behind = records.excess() * (records.arms.counts + 1) * (1 + self.counts / WINS_TO_KNOW)
        probes: Floats = np.where(behind < to_come, SHARE / len(self.counts), 0.0)
        return probes

    def carried(self, origin: Positions) -> "RareWins":
        return RareWins(carry(self.counts, origin), self.largest)
