"""Each arm's plain mean loss above the common level, since that arm last changed."""

import math
from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from regretless.learners.common.arm_changes import carry
from regretless.learners.common.arm_means import ArmMeans
from regretless.learners.interface import Floats, Positions, State

PLAYED_STEP_SIZE = 0.02
RECENT_STEP_SIZE = 0.04
FIRST_ERROR_WEIGHT = 0.05
"""An arm's first error is no sample of the noise, but losses without noise need a scale too."""
COUNT_KEPT = 600.0
"""After a change, no estimate is held more firmly than this many outcomes would hold it."""


class Records(State, frozen=True):
    arms: ArmMeans
    deviations: Floats
    played: float
    """The mean of the arms that are being played: the one to beat."""
    deviation: float
    """Of all arms' errors."""
    count: float
    recent_deviation: float

    @staticmethod
    def empty(arms: int) -> "Records":
        return Records(ArmMeans.empty(arms), np.zeros(arms), 0.0, 0.0, 0.0, 0.0)

    @staticmethod
    def of_one(arms: int, arm: int, count: float, deviation: float) -> "Records":
        means = ArmMeans.empty(arms).replaced(arm, count, 0.0)
        return Records(means, np.zeros(arms), 0.0, deviation, count, deviation)

    def expected(self, arm: int) -> tuple[float, float]:
        """The mean of the arm's next outcome, and its deviation, which is 0 if that is unknown."""
        count = self.arms.counts.item(arm)
        if not count:
            return self.played, 0.0
        deviation = max(self.deviations.item(arm), self.deviation, self.recent_deviation)
        return self.arms.means.item(arm), deviation * math.sqrt(1 + 1 / count)

    def excess(self) -> Floats:
        """How much more each arm loses than those being played; 0 for an arm with no outcome."""
        excess: Floats = (self.arms.means - self.played) * (self.arms.counts > 0)
        return excess

    def after(self, arm: int, value: float, is_noise: bool, is_played: bool) -> "Records":
        """`value` is a loss less the level. Unless `is_noise`, its error is no sample of that."""
        count, error = self.arms.counts.item(arm), value - self.expected(arm)[0]
        arms, played = self.arms.after(arm, value), self.played
        if is_played:
            played += (arms.means.item(arm) - played) * max(1 / (self.count + 1), PLAYED_STEP_SIZE)
        if not is_noise:
            return replace(self, arms=arms, played=played)
        weight = max(count / (count + 1), FIRST_ERROR_WEIGHT)
        error *= math.sqrt(weight)
        deviations, total = self.deviations.copy(), self.count + weight
        deviations[arm] = _towards(deviations.item(arm), error, 1 / (count + 1))
        pooled = _towards(self.deviation, error, weight / total)
        recent = _towards(self.recent_deviation, error, RECENT_STEP_SIZE)
        return Records(arms, deviations, played, pooled, total, recent)

    def after_shift(self, deviation: float) -> "Records":
        """Losses at another level may be noisier, so assume this deviation until they show it."""
        recent = max(self.recent_deviation, deviation)
        return replace(self, recent_deviation=recent, count=min(self.count, COUNT_KEPT))

    def revised(self, arms: ArmMeans, changed: Iterable[int]) -> "Records":
        deviations = self.deviations.copy()
        deviations[list(changed)] = self.deviation
        return replace(
            self,
            arms=arms.capped(COUNT_KEPT),
            deviations=deviations,
            played=arms.means.item(arms.surest_best(self.deviation)),
            count=min(self.count, COUNT_KEPT),
        )

    def carried(self, origin: Positions) -> "Records":
        deviations = carry(self.deviations, origin)
        return replace(self, arms=self.arms.carried(origin), deviations=deviations)


def _towards(deviation: float, error: float, step: float) -> float:
    """A step of a mean square, taken on its root so that no scale of losses can overflow."""
    return math.hypot(deviation * math.sqrt(1 - step), error * math.sqrt(step))
