"""The distribution to play under limits."""

from collections.abc import Sequence

import numpy as np

from regretless.learners.constraints.programme import Programme
from regretless.learners.constraints.tracked_means import TrackedMeans
from regretless.learners.constraints.usage import Bounds, Constraint, Usage, constraints_of
from regretless.learners.interface import Floats, Positions

PENALTY = 100.0
LEAST_PLAN = 0.01


def constrained(
    probabilities: Floats,
    eligible: Positions,
    limits: Sequence[tuple[Usage, Bounds]],
    lowest: Floats | None = None,
    highest: Floats | None = None,
    objective: TrackedMeans | None = None,
    local: tuple[Floats, Floats] | None = None,
) -> Floats:
    constraints = [each for limit in limits for each in constraints_of(*limit)]
    if not constraints or len(eligible) == 1:
        return probabilities
    rows = np.array([each.excess(each.target)[eligible] for each in constraints])
    if (rows @ probabilities).max() <= 0:
        return probabilities
    if objective is None or not objective.scale.deviation:
        rows = np.column_stack((rows, rows @ probabilities))
        programme = Programme(np.append(1 - probabilities / 2, 0.0), rows, [PENALTY] * len(rows))
        programme.reserve(np.append(np.zeros(len(eligible)), LEAST_PLAN))
        shares = programme.shares()
        shares = shares[:-1] + shares[-1] * probabilities
    else:
        counts, scale = objective.counts, objective.scale
        losses = (objective.means - scale.level) / scale.deviation * counts / (counts + 1)
        programme = Programme(losses[eligible], rows, [PENALTY] * len(rows))
        programme.reserve(_exploration(programme, objective, constraints, eligible))
        shares = programme.shares()
    return shares / float(shares.sum())


def _exploration(
    programme: Programme,
    objective: TrackedMeans,
    constraints: list[Constraint],
    eligible: Positions,
) -> Floats:
    variances = objective.errors() ** 2
    for constraint, price in zip(constraints, programme.prices, strict=True):
        variances += (price * constraint.tracked.errors()) ** 2
    shares = 0.3 * np.exp(-0.5 * programme.gaps**2 / variances[eligible]) + 0.005 / len(eligible)
    shares[programme.support] = 0.0
    return shares / (1 + float(shares.sum()))
