"""The split of traffic that reaches a verdict soonest.

A verdict waits for the leader's weakest comparison, so a rival that is z standard errors behind
weighs w = exp(−z²/2). The leader takes part in every comparison. Its weight σ·√Σ(wⱼ/σⱼ)² is the
balance of Glynn and Juneja (2004), "A large deviations perspective on ordinal optimization". With
two arms, that is Neyman's split in proportion to the deviations σ.
"""

import math

import numpy as np

from regretless.learners.experiment.evidence import Evidence
from regretless.learners.interface import Floats, Positions

EVEN_SHARE = 0.05
FAR_BEHIND = 100.0
BEATEN = 1.5
"""A rival that the leader has beaten counts as this many more standard errors behind."""


def allocation(evidence: Evidence, eligible: Positions, tolerance: float) -> Floats:
    """One positive probability for each eligible arm."""
    if len(eligible) == 1:
        return np.ones(1)
    scores = evidence.scores(tolerance)[eligible[:, None], eligible]
    leader = scores.min(axis=1).argmax()
    is_rival = eligible != eligible[leader]
    rivals = eligible[is_rival]
    behind = scores[leader, is_rival].clip(0, FAR_BEHIND) / evidence.spread.caution()[rivals]
    behind += BEATEN * (evidence.least_advantages()[eligible[leader], rivals] > -tolerance)
    weights = np.zeros(len(eligible))
    weights[is_rival] = np.exp((behind.min() ** 2 - behind**2) / 2)
    deviations = evidence.spread.relative_deviations()[eligible]
    weights[leader] = deviations[leader] * math.hypot(*weights / deviations)
    return weights * ((1 - EVEN_SHARE) / float(weights.sum())) + EVEN_SHARE / len(eligible)
