"""Totals for each arm. They have no order and no probabilities, so little follows from them."""

import numpy as np

from regretless_client.evaluation.findings import Estimate, Evaluation, Finding, Note
from regretless_client.evaluation.log import Log
from regretless_client.evaluation.randomness import generator
from regretless_client.evaluation.weighting import Extremes
from regretless_client.sim.regret import Floats

MOST_ROWS = 10_000_000


def are_totals(log: Log) -> bool:
    """Whether rows stand for many decisions, as in a problem that has only imported totals."""
    return bool((log.repeats > 1).any() and np.isnan(log.probability).all())


def as_decisions(totals: Log) -> Log:
    """The single decisions, in a random order."""
    rows = np.repeat(np.arange(len(totals)), totals.repeats)
    return totals[generator("totals").permutation(rows)]


def observed_means(totals: Log, metric: str) -> Evaluation:
    """Each arm's plain mean, which compares the arms only if the split was random."""
    totals = totals[~np.isnan(totals.outcome)]
    rows = int(totals.repeats.sum())
    detail = (
        "These are totals, not decisions. Each arm's mean is from its own traffic, and compares "
        "with the others only if the split was random and never changed. "
    )
    if rows <= MOST_ROWS:
        detail += "If so, pass --randomised to evaluate the learners too."
    else:
        detail += f"Over {MOST_ROWS:,} decisions are too many to replay."
    evaluation = Evaluation(
        rows=rows,
        measure=metric,
        higher_is_better=metric == "reward",
        refusal=Note("totals_only", detail),
    )
    for arm in np.flatnonzero(totals.plays):
        own = totals[totals.arm == arm]
        outcomes, places = np.unique(own.outcome, return_inverse=True)
        counts = np.bincount(places, own.repeats).astype(float)
        mean = _mean(outcomes, counts, Extremes.of(totals.outcome))
        evaluation.findings.append(
            Finding(name=totals.arms[arm], role="arm", rows=int(counts.sum()), mean=mean)
        )
    return evaluation


def _mean(outcomes: Floats, counts: Floats, extremes: Extremes) -> Estimate:
    """The bootstrap of `weighting`, where a sum of exponential draws is one gamma draw."""
    rng, draws = generator("bootstrap"), max(200, 50_000 // len(counts))
    weights, imagined = rng.gamma(counts, size=(draws, len(counts))), rng.exponential(size=draws)
    low, high = (
        float(
            np.quantile(
                (weights @ outcomes + imagined * end) / (weights.sum(axis=1) + imagined), level
            )
        )
        for end, level in zip(extremes, (0.025, 0.975), strict=True)
    )
    return Estimate(float(np.average(outcomes, weights=counts)), (low, high))
