"""A policy's mean outcome, from rows that another policy chose.

Each row has the weight w = (the policy's probability of the logged arm) / (the logged probability),
and the mean is Σwy / Σw: self-normalised inverse propensity scoring.

The interval is a Bayesian bootstrap, which multiplies each weight by an exponential draw. Each
bound adds one imagined row, with the largest weight and the most extreme outcome on its side. On
even weights and outcomes of 0 or 1, that is exactly Clopper and Pearson's interval.

Swaminathan and Joachims (2015), "The self-normalized estimator for counterfactual learning".
Learned-Miller and Thomas (2019), "A new confidence interval for the mean of a bounded random
variable", for the imagined row.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from regretless_client.evaluation.findings import Estimate
from regretless_client.sim.regret import Floats

ROUNDING = 0.03
"""How far weights may miss their expected sum because the probabilities were rounded."""
_DRAWS = 10_000
_HEAVY_ROWS = 50
"""The most influential rows get draws of their own. The sum of the rest is close to normal."""
_TAIL_ROWS = 10


class Extremes(NamedTuple):
    """The outcomes that are imagined, and the limits that no mean passes."""

    low: float
    high: float

    @classmethod
    def of(cls, outcomes: Floats) -> Self:
        seen = outcomes[~np.isnan(outcomes)]
        if np.isin(seen, (0, 1)).all():
            return cls(0.0, 1.0)
        low, high = -_beyond_largest(-seen), _beyond_largest(seen)
        return cls(
            max(low, 0.0) if seen.min() >= 0 else low, min(high, 0.0) if seen.max() <= 0 else high
        )


def _beyond_largest(outcomes: Floats) -> float:
    """A long tail holds more than has been seen, so go on by the spread of the largest few."""
    largest = np.sort(outcomes)[-_TAIL_ROWS:]
    return float(2 * largest[-1] - largest[0])


@dataclass(frozen=True)
class WeightedMean:
    value: float
    low: float
    high: float
    effective_rows: float
    """How many rows of even weight would be as informative."""
    unseen: float
    """The share of the rounds for which no outcome stands."""
    total_weight: float
    error: float
    """The standard error, with the imagined row."""

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.value, (self.low, self.high))


def weighted_mean(
    weights: Floats, outcomes: Floats, rounds: int, extremes: Extremes
) -> WeightedMean:
    """`rounds` is what the weights should add up to. At least one must have an outcome."""
    # A shortfall beyond the weights' own noise means that part of the policy was never tried.
    noise = math.sqrt(max(float(weights @ (weights - 1)), 0))
    shortfall = max(1 - ROUNDING - (weights.sum() + 3 * noise) / rounds, 0)
    known = ~np.isnan(outcomes)
    seen = float((1 - shortfall) * weights[known].sum() / weights.sum())
    weights, outcomes = weights[known], outcomes[known]

    total, heaviest = float(weights.sum()), float(weights.max())
    mean = float(weights @ outcomes) / total
    residuals = weights * (outcomes - mean)
    order = np.argpartition(-abs(residuals), min(_HEAVY_ROWS, len(weights) - 1))
    heavy, rest = order[:_HEAVY_ROWS], order[_HEAVY_ROWS:]
    exponentials, imagined, normal = _draws()
    exponentials = exponentials[:, : len(heavy)]
    above = (
        exponentials @ residuals[heavy]
        + residuals[rest].sum()
        + normal * np.linalg.norm(residuals[rest])
    )
    below = exponentials @ weights[heavy] + weights[rest].sum() + imagined * heaviest

    def bound(extreme: float, level: float) -> float:
        shift = np.quantile((above + imagined * heaviest * (extreme - mean)) / below, level)
        return float(np.clip(seen * (mean + shift) + (1 - seen) * extreme, *extremes))

    farthest = heaviest * max(extremes.high - mean, mean - extremes.low)
    return WeightedMean(
        mean,
        min(bound(extremes.low, 0.025), mean),
        max(bound(extremes.high, 0.975), mean),
        effective_rows=total**2 / float(weights @ weights),
        unseen=1 - seen,
        total_weight=total,
        error=math.hypot(np.linalg.norm(residuals), farthest) / total,
    )


@cache
def _draws() -> tuple[Floats, Floats, Floats]:
    """Fixed, so that one log always gives the same intervals."""
    rng = np.random.default_rng(0)
    return (
        rng.exponential(size=(_DRAWS, _HEAVY_ROWS)),
        rng.exponential(size=_DRAWS),
        rng.normal(size=_DRAWS),
    )


def difference(
    policy: WeightedMean, logged: WeightedMean, weights: Floats, outcomes: Floats
) -> Estimate:
    """The policy's mean less the logged one. `weights` and `outcomes` are the policy's.

    The two share rows, so their errors partly cancel. This is the method of variance estimates
    recovery: Zou and Donner (2008), "Construction of confidence limits about effect measures".
    """
    products = np.nansum(weights * (outcomes - policy.value) * (outcomes - logged.value))
    covariance = products / (policy.total_weight * logged.total_weight)
    correlation = float(covariance) / (policy.error * logged.error)
    if policy.unseen or logged.unseen:
        correlation = 0  # What was not seen does not cancel.

    def margin(own: float, other: float) -> float:
        return math.sqrt(max(own**2 + other**2 - 2 * correlation * own * other, 0))

    value = policy.value - logged.value
    low = value - margin(policy.value - policy.low, logged.high - logged.value)
    high = value + margin(policy.high - policy.value, logged.value - logged.low)
    return Estimate(value, (low, high))
