"""The scale of the losses: where they lie, how widely they spread, and what counts as an outlier.

A learner with a published bound needs losses in [0, 1], and `to_losses` maps a declared range onto
that. Every other learner is scale-free: it measures the scale as it goes, under one rule. No value
counts for more than a few times the largest one before it, so that a single outlier does little
harm, while large values that keep coming soon count in full. The rule has three forms:

- `LossScale`, for one loss a round, clips its distance from the running level.
- `SpreadScale`, for all arms' losses at once, shrinks the whole round, which keeps the arms' order.
- `clip_errors`, for errors of prediction, clips each arm's by a limit of its own.

The first values have none before them, so each form also checks those in hindsight.
"""

import math
from typing import TypeAlias

import numpy as np

from regretless.learners.common.upgrades import renamed
from regretless.learners.interface import Floats, State, StoredFields

LIMIT_GROWTH = 4.0
"""A residual counts for at most this many times the largest one before it."""
SPREAD_LIMIT_GROWTH = 2.0
ERROR_LIMIT_GROWTH = 3.0
ERROR_LIMIT_DECAY = 0.9999
FIRST_LOSSES, TRIMMED = 32, 7
"""The first losses are checked once there are this many, without so many at either end."""
FIRST_OUTLIER_RATIO = 20.0
"""They hold an outlier if the largest residual is this many times their trimmed range."""
TAIL_AFTER_CHANGE = 6.0
"""In deviations. Larger residuals from before a change may have been part of it."""

FirstLosses: TypeAlias = tuple[float, ...]


def to_losses(
    values: list[float], is_reward: bool, bounds: tuple[float, float] | None
) -> list[float]:
    """Outcomes as losses. With `bounds`, the best outcome within them is 0 and the worst is 1."""
    if bounds is None:
        return [-value for value in values] if is_reward else values
    lowest, highest = bounds
    best = highest if is_reward else lowest
    return [abs(value - best) / (highest - lowest) for value in values]


class LossScale(State, frozen=True):
    """The running level of the losses, and the sizes of their residuals, in the losses' units."""

    level: float
    residual_norm: float
    """The root of the summed squared residuals."""
    max_residual: float
    """The largest absolute residual. It is 0 until two losses have differed."""
    count: float
    lower_tail: float
    """The typical size of a negative residual: that of a click, say, however rare clicks are."""
    lower_tail_weight: float
    """The total weight of the residuals that `lower_tail` averages."""

    @property
    def deviation(self) -> float:
        return self.residual_norm / math.sqrt(self.count or 1)

    def residual(self, loss: float, times: int = 1) -> float:
        """loss − level, clipped if it is an outlier. The limit grows each time that it comes."""
        if not self.count:
            return 0.0
        limit = (
            LIMIT_GROWTH if times == 1 else LIMIT_GROWTH ** min(times, 100)
        ) * self.max_residual or math.inf
        return max(-limit, min(limit, loss - self.level))

    def is_outlier(self, loss: float) -> bool:
        return 0 < LIMIT_GROWTH * self.max_residual < abs(loss - self.level)

    def clipped(self, loss: float, times: int = 1) -> float:
        """The loss itself, moved towards the level if it is an outlier."""
        return self.level + self.residual(loss, times) if self.count else loss

    def after(self, loss: float, step_size: float) -> "LossScale":
        """The level is a moving average of about the last 1/step_size losses."""
        if not self.count:
            return _starting_scale(loss, 0.0)
        residual, count = self.residual(loss), self.count + 1
        tail, tail_weight = self.lower_tail, self.lower_tail_weight
        if residual < 0:
            # Large residuals weigh more, and so do late ones, so that a rough start fades.
            weight = -residual * count
            tail_weight += weight
            tail += (-residual - tail) * (weight / tail_weight)
        level = self.level + residual * max(1 / count, step_size)
        norm = math.hypot(self.residual_norm, residual)
        largest = max(self.max_residual, abs(residual))
        return LossScale(level, norm, largest, count, tail, tail_weight)

    def pooled(self, loss: float, times: int) -> "LossScale":
        """As if that many equal losses had been spread evenly among the earlier ones."""
        if not self.count:
            return LossScale(loss, 0.0, 0.0, float(times), 0.0, 0.0)
        residual, count = self.residual(loss, times), self.count + times
        shift = residual * times / count
        norm = math.hypot(self.residual_norm, residual * math.sqrt(self.count * times / count))
        # Two groups can lie below the new level: the earlier tail, and the new losses. A residual
        # weighs its size times its place in the order, which on average is half the count.
        tail = self.lower_tail
        in_tail = 2 * self.lower_tail_weight / (tail * self.count) if tail else self.count
        old, new = max(0.0, tail + shift), max(0.0, shift - residual)
        mass = in_tail * old + times * new
        tail = old + (new - old) * (times * new / mass) if mass else 0.0
        largest = max(self.max_residual, abs(residual))
        return LossScale(self.level + shift, norm, largest, count, tail, mass * count / 2)

    def restarted(self, level: float, deviation: float, count: float) -> "LossScale":
        """With these estimates, held as firmly as `count` losses would hold them."""
        tail = min(self.lower_tail, TAIL_AFTER_CHANGE * deviation)
        largest = min(self.max_residual, TAIL_AFTER_CHANGE * deviation) or self.max_residual
        tail_weight = deviation * count * count / 5  # What Gaussian residuals would give it.
        return LossScale(level, deviation * math.sqrt(count), largest, count, tail, tail_weight)


UNKNOWN_SCALE = LossScale(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


def _starting_scale(level: float, deviation: float) -> LossScale:
    return LossScale(level, deviation, deviation, 1.0, 0.0, 0.0)


def check_first_losses(
    extremes: FirstLosses, loss: float, times: int, scale: LossScale
) -> tuple[FirstLosses | None, LossScale | None]:
    """Look for outliers among the first losses, which nothing could clip when they came.

    `extremes` are the lowest and the highest losses so far, in order. The check ends as soon as
    there have been enough, and the inner two differ. Returns the new extremes, or None once it has
    ended, and the scale to start again from if there was an outlier.
    """
    ordered = sorted(extremes + (loss,) * min(times, TRIMMED + 1))
    del ordered[TRIMMED + 1 : -TRIMMED - 1]
    if len(ordered) < 2 * TRIMMED + 2 or scale.count + times < FIRST_LOSSES:
        return tuple(ordered), None
    low, high = ordered[TRIMMED : TRIMMED + 2]
    if low == high:
        return tuple(ordered), None
    if scale.max_residual <= FIRST_OUTLIER_RATIO * (high - low):
        return None, None
    return None, _starting_scale(low + (high - low) / 2, high - low)


class SpreadScale(State, frozen=True):
    """For rounds that show many losses. A round's spread is its highest less its lowest."""

    max_spread: float
    first_is_checked: bool
    """Whether the first round with a spread has been compared with the second."""

    def limit(self, losses: Floats) -> tuple[Floats, "SpreadScale", float | None]:
        """Shrink a round that spreads far wider than any before it.

        Returns the losses above the round's lowest, and the next scale. In the one round that
        checks the first, it also returns the factor by which to shrink what was learned so far.
        """
        excess = losses - losses.min()
        spread, scale, factor = float(excess.max()), self, None
        if not spread:
            return excess, self, None
        if not self.max_spread:
            return excess, SpreadScale(spread, False), None
        if not self.first_is_checked:
            factor = min(1.0, SPREAD_LIMIT_GROWTH * spread / self.max_spread)
            scale = SpreadScale(self.max_spread * factor, True)
        if spread <= scale.max_spread:
            return excess, scale, factor
        allowed = min(spread, SPREAD_LIMIT_GROWTH * scale.max_spread)
        return excess / spread * allowed, SpreadScale(allowed, True), factor


UNKNOWN_SPREAD = SpreadScale(0.0, False)


def clip_errors(errors: Floats, limits: Floats) -> tuple[Floats, Floats]:
    """Each error within its own limit, and the next limits, which slowly decay.

    A limit starts at 0. The first error thus counts as 0 and only sets the limit, so that not even
    the first can be an outlier.
    """
    clipped = np.minimum(np.maximum(errors, -limits), limits)
    sizes = abs(np.where(limits, clipped, errors))
    return clipped, np.maximum(ERROR_LIMIT_DECAY * limits, ERROR_LIMIT_GROWTH * sizes)


def loss_scale_from_v1(fields: StoredFields) -> StoredFields:
    return renamed(
        fields,
        norm="residual_norm",
        reach="max_residual",
        luck="lower_tail",
        luck_weight="lower_tail_weight",
    )
