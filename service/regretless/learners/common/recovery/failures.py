"""Watching each arm by itself for a sharp rise, which a few outcomes are enough to show."""

import math

import numpy as np
from msgspec.structs import replace

from regretless.learners.common.arm_changes import carry, new_position
from regretless.learners.common.recovery.evidence import likelihood_ratio
from regretless.learners.common.recovery.records import Records
from regretless.learners.interface import Floats, Positions, State

SHIFT = 1.7
"""The size of rise to look for, in deviations."""
FAILING = 20.0
"""The likelihood ratio above which an arm's outcomes are not taken as typical."""
FAILED = math.exp(14)


class Onset(State, frozen=True):
    """What was known just before an arm began to fail. Its first failures spoil these figures."""

    arm: int
    time: int
    count: float
    mean: float
    deviation: float
    level: float

    def restored(self, records: Records) -> Records:
        arms = records.arms.replaced(self.arm, self.count, self.mean)
        deviation = min(self.deviation or math.inf, records.deviation)  # Probes need a scale.
        return replace(records, arms=arms, deviation=deviation)


class Failures(State, frozen=True):
    ratios: Floats
    """Each arm's likelihood ratio of having just failed."""
    onset: Onset | None

    @staticmethod
    def none(arms: int) -> "Failures":
        return Failures(np.ones(arms), None)

    def is_failing(self, arm: int) -> bool:
        return self.ratios.item(arm) > FAILING

    def has_failed(self, arm: int) -> bool:
        return self.ratios.item(arm) > FAILED

    def onset_of(self, arm: int) -> Onset | None:
        onset = self.onset
        return onset if onset and onset.arm == arm and self.is_failing(arm) else None

    def after(
        self, arm: int, error: float, time: int, records: Records, level: float
    ) -> "Failures":
        """`error` is in deviations. The records and the level are those before the outcome."""
        before, onset = self.ratios.item(arm), self.onset
        ratio = max(1.0, before * likelihood_ratio(SHIFT, error))
        if ratio == before:
            return self
        if before <= FAILING < ratio:
            count, mean = records.arms.counts.item(arm), records.arms.means.item(arm)
            onset = Onset(arm, time, count, mean, records.deviation, level)
        ratios = self.ratios.copy()
        ratios[arm] = ratio
        return Failures(ratios, onset)

    def carried(self, origin: Positions) -> "Failures":
        onset = self.onset
        arm = new_position(onset.arm, origin) if onset else None
        onset = replace(onset, arm=arm) if onset and arm is not None else None
        return Failures(carry(self.ratios, origin, 1.0), onset)
