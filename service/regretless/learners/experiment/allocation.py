"""The split of traffic that reaches a verdict soonest."""

import math

import numpy as np

from regretless.learners.experiment.evidence import Evidence
from regretless.learners.interface import Floats, Positions

EVEN_SHARE = 0.05


def allocation(evidence: Evidence, eligible: Positions, tolerance: float) -> Floats:
    """One positive probability for each eligible arm."""
    if len(eligible) <= 2:
        return np.full(len(eligible), 1 / len(eligible))
    scores = evidence.scores(tolerance)[eligible[:, None], eligible]
    leader = scores.min(axis=1).argmax()
    margins = np.maximum(scores[leader], 0) / evidence.spread.caution()[eligible].clip(max=1e9)
    weights: Floats = np.exp((margins.min() ** 2 - margins**2) / 2)
    weights[leader] = math.sqrt(weights @ weights)
    return weights * ((1 - EVEN_SHARE) / float(weights.sum())) + EVEN_SHARE / len(eligible)
