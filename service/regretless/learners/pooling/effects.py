"""What a learner knows of its arms, apart from the level of the losses.

This is the only part of pooling that reads the learner's monitor.
"""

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
MOST_STRETCH = 1e15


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
    if not (own.count and own.deviation and deviation):
        return 1.0
    doubt = DOUBT / math.sqrt(own.count)
    if own.deviation > unit:
        ratio, doubt = own.deviation / unit, min(doubt, MOST_DOUBT_UPWARDS)
    else:
        ratio = min(own.unit() / deviation, 1.0)
    log = math.log(min(max(ratio, 1 / MOST_STRETCH), MOST_STRETCH))
    return math.exp(log - by_chance(log, doubt))


def by_chance(value: float, limit: float) -> float:
    """The part of a value to put down to chance: all of it up to `limit`, and ever less beyond."""
    return value if abs(value) <= limit else limit * (limit / value)


def expected_loss(state: AutoBanditState, arm: int) -> float:
    if monitor := state.monitor:
        return monitor.level.now + monitor.records.expected(arm)[0]
    return state.scale.level


def suspect_of(state: AutoBanditState) -> int | None:
    """The arm whose losses have risen, while the learner finds out whether it rose alone."""
    return state.monitor.trial.suspect if state.monitor and state.monitor.trial else None


def fallen(state: AutoBanditState) -> list[int]:
    """The arms that the learner found to have got worse, and watches for their return."""
    return [fall.arm for fall in state.monitor.falls] if state.monitor else []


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
