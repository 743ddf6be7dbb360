"""Whether limits can be met at all, for a warning that must not ring on noise."""

from collections.abc import Sequence

import numpy as np

from regretless.learners.constraints.programme import Programme
from regretless.learners.constraints.usage import Bounds, Constraint, Usage, constraints_of
from regretless.learners.interface import Floats, Positions

LEAST_VALUES = 100
ERRORS = 3.0
"""Each arm is given the benefit of this many standard errors."""


def is_infeasible(limits: Sequence[tuple[Usage, Bounds]], among: Positions) -> list[bool]:
    """For each limit, whether it is among those that no mixture of these arms meets together."""
    rows, owners = [], []
    for place, (usage, bounds) in enumerate(limits):
        if usage.tracked.scale.count >= LEAST_VALUES:
            for constraint in constraints_of(usage, bounds):
                rows.append(_least_excess(constraint)[among])
                owners.append(place)
    blamed = set()
    if rows:
        programme = Programme(np.zeros(len(among)), np.array(rows), [1.0] * len(rows))
        if programme.overdrafts().any():
            blamed = {owners[row] for row, price in enumerate(programme.prices) if price > 1e-6}
    return [place in blamed for place in range(len(limits))]


def _least_excess(constraint: Constraint) -> Floats:
    return constraint.excess(constraint.account.limit) - ERRORS * constraint.tracked.errors()
