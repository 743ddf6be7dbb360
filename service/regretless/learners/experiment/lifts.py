"""How much an arm differs from the control, with intervals that hold however often one looks."""

import math
from typing import TypeAlias

from msgspec import Struct

from regretless.learners.experiment.evidence import Evidence

Interval: TypeAlias = tuple[float, float]


class Lift(Struct, frozen=True):
    """The arm's mean less the control's, in the metric's own units. None is not known yet."""

    difference: float | None = None
    interval: Interval | None = None
    relative: float | None = None
    """The difference over the size of the control's mean."""
    relative_interval: Interval | None = None
    """None while the control's mean could be 0."""


def lift(evidence: Evidence, arm: int, control: int, higher_is_better: bool) -> Lift:
    """The intervals are the verdict's own bounds, so a winner's lies beyond the tolerance."""
    pairs = evidence.pairs
    if not (pairs.own_weights[arm, control] and pairs.own_weights[control, arm]):
        return Lift()
    weight, least = pairs.weights.item(arm, control), evidence.least_advantages()
    excess = pairs.leads.item(control, arm) / weight
    ends = least.item(control, arm), -least.item(arm, control)
    base = pairs.losses.item(control, arm) / pairs.overlaps.item(control, arm)
    sign = -1.0 if higher_is_better else 1.0

    def in_metric(low: float, high: float) -> Interval | None:
        if not math.isfinite(high - low):
            return None
        return (-high, -low) if higher_is_better else (low, high)

    # If the difference is in error, this much of the error is expected to be the control's.
    blame = pairs.own_weights.item(control, arm) / weight
    doubt = math.sqrt(blame) * max(base * (end - excess) for end in ends)
    relative_interval = None
    if base**2 > doubt:
        relative_interval = in_metric(*(end / abs(base - blame * (end - excess)) for end in ends))
    relative = sign * excess / abs(base) if base else None
    return Lift(sign * excess, in_metric(*ends), relative, relative_interval)
