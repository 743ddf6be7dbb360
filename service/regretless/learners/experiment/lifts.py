"""How much an arm differs from the control, with intervals that hold however often one looks."""

import math
from typing import TypeAlias

import numpy as np
from msgspec import Struct

from regretless.learners.experiment.boundary import ALPHA, TINY
from regretless.learners.experiment.evidence import Evidence
from regretless.learners.interface import Floats

Interval: TypeAlias = tuple[float, float]

LEAST_KEPT = 0.05
"""The share of an advantage that its interval vouches for, once the advantage is proven."""


class Lift(Struct, frozen=True):
    """The arm's mean less the control's, in the metric's own units. None is not known yet."""

    difference: float | None = None
    interval: Interval | None = None
    relative: float | None = None
    """The difference over the size of the control's mean."""
    relative_interval: Interval | None = None
    """None while the control's mean could be 0."""


def lift(evidence: Evidence, arm: int, control: int, higher_is_better: bool) -> Lift:
    """An interval leaves out 0 exactly when one of the two arms has beaten the other."""
    pairs = evidence.pairs
    if not (pairs.own_weights[arm, control] and pairs.own_weights[control, arm]):
        return Lift()
    advantages, margins = _advantages(evidence)
    priors = evidence.spread.prior_variances()
    base = pairs.losses.item(control, arm) / pairs.overlaps.item(control, arm)

    def own_share(pair: tuple[int, int]) -> float:
        prior = priors.item(pair) + TINY
        return (pairs.own_variances.item(pair) + prior / 2) / (pairs.variances.item(pair) + prior)

    def in_metric(low: float, high: float) -> Interval | None:
        if not math.isfinite(high - low):
            return None
        return (0.0 - high, 0.0 - low) if higher_is_better else (low, high)

    # The arm's excess loss is at least the control's advantage, and at most minus its own.
    behind, ahead = (control, arm), (arm, control)
    low, high = advantages.item(behind), -advantages.item(ahead)
    interval = in_metric(low - margins.item(behind), high + margins.item(ahead))
    spread = evidence.spread
    if interval and spread.is_binary and spread.has_positives != spread.has_negatives:
        interval = max(interval[0], -1.0), min(interval[1], 1.0)  # Rates differ by 1 at most.
    least, _ = _fieller(low, margins.item(behind), base, own_share(behind))
    _, most = _fieller(high, margins.item(ahead), base, 1 - own_share(ahead))
    if math.isfinite(most - least):  # A mean that cannot change its sign can fall by 100% at most.
        least = least if spread.has_negatives else max(least, -1.0)
        most = most if spread.has_positives else min(most, 1.0)
    lead = pairs.leads.item(ahead if higher_is_better else behind)
    difference = lead / pairs.weights.item(ahead)
    relative = difference / abs(base) if base else math.inf
    return Lift(
        difference, interval, relative if math.isfinite(relative) else None, in_metric(least, most)
    )


def _advantages(evidence: Evidence) -> tuple[Floats, Floats]:
    """A difference can vary with the time of day, so an earlier bound keeps only its sign."""
    advantages, kept = evidence.advantages()
    full = evidence.full_margins(ALPHA)
    proven = np.clip((1 - LEAST_KEPT) * advantages, kept, full)
    return advantages, np.where(advantages > kept, proven, full)


def _fieller(difference: float, margin: float, base: float, base_share: float) -> Interval:
    """Bounds on difference / |base|, where the base brings that share of the margin's square.

    They are the ratios R at which difference − R·|base| is as large as its own margin.
    Fieller (1954), "Some problems in interval estimation".
    """
    if not margin * math.sqrt(base_share) < abs(base):
        return -math.inf, math.inf
    ratio, width = difference / abs(base), margin / abs(base)
    doubt = base_share * width * width
    middle = ratio + math.copysign(doubt, base)
    arm_ratio = 1 + difference / base
    reach = width * math.sqrt(base_share * arm_ratio * arm_ratio + (1 - base_share) * (1 - doubt))
    return (middle - reach) / (1 - doubt), (middle + reach) / (1 - doubt)
