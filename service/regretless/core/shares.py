"""Holding a distribution between each arm's least and greatest share."""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from regretless.core.errors import conflict
from regretless.learners.interface import Floats, Positions

TOLERANCE = 1e-9
# Lets arms that the learner has written off take traffic that a cap turns away from the others.
_FLOOR = 1e-15
_MOST_REPLANS = 8


def around_caps(
    plan: Floats, highest: Floats, total: int, plan_among: Callable[[Positions], Floats]
) -> Floats:
    """Hold capped arms at their caps, and have the learner share the rest out among the others.

    Its first plan gave those others only a little exploring, spread over good and bad alike.
    """
    is_capped = np.zeros(len(plan), bool)
    for _ in range(_MOST_REPLANS):
        is_over = plan > highest + TOLERANCE
        is_capped |= is_over
        free = np.flatnonzero(~is_capped)
        if not is_over.any() or len(free) < total:
            break
        plan = np.where(is_capped, highest, 0.0)
        plan[free] = plan_among(free) * (1 - plan.sum() / total)
    return plan


def limit_shares(plan: Floats, lowest: Floats, highest: Floats, total: int) -> Floats:
    """The nearest distribution in relative entropy: one common factor, then each arm's limits."""
    if (plan >= lowest).all() and (plan <= highest).all():
        return plan
    if lowest.sum() > total + TOLERANCE or highest.sum() < total - TOLERANCE:
        raise conflict(
            "shares_infeasible",
            f"The eligible arms' min_share sum to {lowest.sum():g} and their max_share to "
            f"{highest.sum():g}, which cannot make {total}. Allow more arms, or loosen the shares.",
        )
    weights = np.maximum(plan, _FLOOR)

    def scaled(factor: float) -> Floats:
        return np.minimum(np.maximum(factor * weights, lowest), highest)

    # The sum is linear in the factor between the points where some arm meets a limit.
    corners = np.sort(np.concatenate((lowest / weights, highest / weights)))
    after = bisect_left(corners, total, 1, len(corners) - 1, key=lambda at: scaled(at).sum())
    below, above = scaled(corners[after - 1]), scaled(corners[after])
    rise = float(above.sum() - below.sum())
    part = min(max(float(total - below.sum()) / rise, 0.0), 1.0) if rise else 0.0
    return below + part * (above - below)
