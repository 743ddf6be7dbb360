"""What a learner knows of its arms, apart from the level of the losses."""

import math

import numpy as np

from regretless.learners.bandit.auto import AutoBanditState
from regretless.learners.common.arm_means import ArmMeans
from regretless.learners.interface import State

NOISE_PER_GAP = 0.3
"""The least noise to assume, as a part of the usual gap between arms."""
DOUBT = 6.0
"""A deviation measured on n outcomes may be out by a factor of exp(DOUBT / √n)."""
MOST_DOUBT_UPWARDS = 0.7
"""Underrating a segment's scale does more harm than overrating it."""


class Effects(State, frozen=True):
    arms: ArmMeans
    """Only the differences between the means matter."""
    deviation: float
    """Of one loss. It is 0 until two have differed."""
    count: float

    @staticmethod
    def of(state: AutoBanditState, arms: int) -> "Effects":
        if state.monitor is None:
            means = state.history or ArmMeans.empty(arms)
            return Effects(means, state.scale.deviation, state.scale.count)
        records = state.monitor.records
        means = records.arms
        if state.history:
            means = means.merged(aligned(state.history, means))
        return Effects(means, records.deviation, float(means.counts.sum()))

    def unit(self) -> float:
        """The deviation, with a floor for losses that have little or no noise."""
        means = sorted(self.arms.means[self.arms.counts > 0].tolist())
        gap = means[len(means) // 2] - means[0] if len(means) > 1 else 0.0
        return math.hypot(self.deviation, NOISE_PER_GAP * gap)


def stretch(own: Effects, deviation: float, unit: float) -> float:
    """How many times wider a segment's losses are than the parent's. It is 1 while in doubt."""
    if not (own.deviation and deviation):
        return 1.0
    doubt = DOUBT / math.sqrt(own.count)
    wider = own.deviation / unit / math.exp(min(doubt, MOST_DOUBT_UPWARDS))
    narrower = own.deviation / deviation * math.exp(doubt)
    return max(wider, min(max(narrower, 1e-9), 1.0))


def aligned(means: ArmMeans, to: ArmMeans) -> ArmMeans:
    """Shifted to agree best with `to` on the arms that both have seen, or else overall."""
    weights = means.counts * to.counts / np.maximum(means.counts + to.counts, 1)
    if total := float(weights.sum()):
        shift = float((weights / total) @ (to.means - means.means))
    else:
        shift = _overall(to) - _overall(means)
    return ArmMeans(means.counts, means.means + shift)


def _overall(means: ArmMeans) -> float:
    return float((means.counts / (means.counts.sum() or 1)) @ means.means)
