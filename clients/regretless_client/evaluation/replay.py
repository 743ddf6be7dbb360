"""Runs the service's learners over a log. A learner is always scored on rows it has not yet seen.

A *fresh* learner must learn only from its own choices. It is given a row with the probability
c · π / p, where π is its own probability of the row's arm and p the logged one. So it sees what it
would have seen live, on a share c of the traffic, and c can be no more than the smallest p.
A *taught* learner is given the rows as they were logged, as `import` would give them.

Li, Chu, Langford and Wang (2011), "Unbiased offline evaluation of contextual-bandit-based news
article recommendation algorithms". Dudík, Erhan, Langford and Li (2012), "Sample-efficient
nonstationary policy evaluation for contextual bandits".
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from regretless_client import Client, RoundRequest, SelectRequest
from regretless_client.evaluation.findings import Estimate, Finding, Note, Start
from regretless_client.evaluation.learners import Learner
from regretless_client.evaluation.log import Indexes, Log
from regretless_client.evaluation.policies import Scorer
from regretless_client.evaluation.randomness import generator
from regretless_client.evaluation.weighting import Extremes
from regretless_client.sim.environment import Fields
from regretless_client.sim.regret import Floats
from regretless_client.sim.scratch import ScratchProblems

FEWEST_ROUNDS = 50
UNMET_CHOICES = 0.05
"""The share of an even split's choices that may be rarer in the log than a fresh learner needs."""
SMALLEST_PROBABILITY = 1e-6
"""The least that the service takes."""
_STEPS = 200
"""The fewest updates in a long replay. Each costs two requests."""


@dataclass(frozen=True)
class Replay:
    scratch: ScratchProblems
    metric: str
    most_rounds: int
    seeds: Sequence[int]
    advance: Callable[[float], None] = lambda share: None
    """Told of progress, which adds up to 1 for each learner."""

    def findings(self, log: Log, learner: Learner) -> list[Finding]:
        extremes = Extremes.of(log.outcome)
        if learner.uses_context or _situations(log).max() * _STEPS > self.most_rounds:
            log = log.sample(self.most_rounds)  # Nearly every row needs a select of its own.
        # An arm with no rows would never get an outcome, and so would keep its traffic for ever.
        log = replace(log, offers=log.offers & (log.plays > 0))
        scorer = Scorer(log, extremes)
        most = min(self.most_rounds / len(log), 1)
        shares: dict[Start, float] = {"fresh": min(_fresh_share(log), most)}
        if shares["fresh"] < most:
            shares["taught"] = most
        return [
            self._finding(scorer, learner, start, share, 1 / len(shares))
            for start, share in shares.items()
        ]

    def _finding(
        self, scorer: Scorer, learner: Learner, start: Start, share: float, progress: float
    ) -> Finding:
        log = scorer.log
        blank = Finding(
            name=learner.label, role="learner", start=start, rows=round(share * len(log))
        )
        if blank.rows < FEWEST_ROUNDS:
            self.advance(progress)
            return replace(blank, refusal=Note("replay_too_short", "replay too short"))

        seeds = self.seeds if start == "fresh" else self.seeds[:1]
        runs = [_Run(log, learner, self._create(log, learner, seed), seed) for seed in seeds]
        mean_weights = np.zeros(len(log))
        earned, weighed = np.zeros(len(runs)), np.zeros(len(runs))
        for rows in _steps(len(log), share):
            planned = _probabilities(self.scratch.client, runs, rows)
            weights = planned / log.probability[rows]
            mean_weights[rows] = weights.mean(axis=0)
            known = ~np.isnan(log.outcome[rows])
            earned += weights[:, known] @ log.outcome[rows][known]
            weighed += weights[:, known].sum(axis=1)
            if start == "taught":
                weights = np.ones_like(weights)
            self.scratch.client.record_batch(
                request
                for run, own in zip(runs, weights, strict=True)
                for request in run.lessons(rows, np.minimum(share * own, 1), share, self.metric)
            )
            self.advance(progress * len(rows) / len(log))
        return _with_luck(
            scorer.score(blank, mean_weights),
            earned[weighed > 0] / weighed[weighed > 0],
            scorer.extremes,
        )

    def _create(self, log: Log, learner: Learner, seed: int) -> str:
        arms = [name for name, plays in zip(log.arms, log.plays, strict=True) if plays]
        settings: Fields = {"arms": arms, "metric": self.metric, "deadline": "never", "seed": seed}
        seen = float(np.nanmin(log.outcome)), float(np.nanmax(log.outcome))
        return learner.create(self.scratch, settings, seen)


class _Run:
    """One learner on one seed."""

    def __init__(self, log: Log, learner: Learner, problem: str, seed: int) -> None:
        self.log, self.learner, self._problem = log, learner, problem
        self._rng = generator("replay", seed)

    def situation(self, row: int) -> Fields:
        log = self.log
        fields: Fields = {"problem": self._problem, "segment": log.segments[log.segment[row]]}
        if not (offer := log.offers[log.offer[row]])[log.plays > 0].all():
            fields["eligible"] = [log.arms[arm] for arm in np.flatnonzero(offer)]
        if self.learner.uses_context:
            fields["context"] = log.context_of(row) or None
        return fields

    def lessons(
        self, rows: Indexes, chances: Floats, share: float, metric: str
    ) -> Iterator[RoundRequest]:
        """Keep each row with its chance, and say how likely that made its arm."""
        log = self.log
        kept = (self._rng.random(len(rows)) < chances) & ~np.isnan(log.outcome[rows])
        played = np.clip(log.probability[rows] * chances / share, SMALLEST_PROBABILITY, 1)
        for row, probability in zip(rows[kept].tolist(), played[kept].tolist(), strict=True):
            outcome = {
                "arm": log.arms[log.arm[row]],
                "probability": probability,
                metric: log.outcome.item(row),
            }
            yield cast(RoundRequest, self.situation(row) | outcome)


def _fresh_share(log: Log) -> float:
    """The smallest probability, less the rarest few."""
    weights = log.even_probability / log.probability
    return float(
        np.quantile(log.probability, UNMET_CHOICES, weights=weights, method="inverted_cdf")
    )


def _steps(rows: int, share: float) -> Iterator[Indexes]:
    """The rows between two updates: a round at first, and later at most 2% of those so far."""
    start = 0
    while start < rows:
        end = start + math.ceil(max(1 / share, min(start / 50, rows / _STEPS)))
        yield np.arange(start, min(end, rows))
        start = end


def _situations(log: Log) -> Indexes:
    """Numbers the rows. A learner with no context treats those with the same number alike."""
    return np.unique(log.segment * len(log.offers) + log.offer, return_inverse=True)[1]


def _probabilities(client: Client, runs: Sequence[_Run], rows: Indexes) -> Floats:
    """Each run's probability of each row's arm. Selecting teaches a learner nothing."""
    log = runs[0].log
    kinds = rows if runs[0].learner.uses_context else _situations(log[rows])
    _, firsts, places = np.unique(kinds, return_index=True, return_inverse=True)
    decisions = client.select_batch(
        cast(SelectRequest, run.situation(row) | {"include_distribution": True})
        for run in runs
        for row in rows[firsts].tolist()
    )
    plans = np.array(
        [[(each.distribution or {}).get(arm, 0.0) for arm in log.arms] for each in decisions]
    )
    return plans.reshape(len(runs), len(firsts), -1)[:, places, log.arm[rows]]


def _with_luck(finding: Finding, means: Floats, extremes: Extremes) -> Finding:
    """Widen the intervals by the spread of the runs.

    The runs share one log's luck, so their average is taken to be as uncertain as a single one.
    """
    if finding.mean is None or finding.difference is None or len(means) < 2:
        return finding
    luck = 2 * float(means.std(ddof=1))

    def widened(
        estimate: Estimate, floor: float = -math.inf, ceiling: float = math.inf
    ) -> Estimate:
        value, (low, high) = estimate.value, estimate.interval or (estimate.value,) * 2
        low, high = value - math.hypot(value - low, luck), value + math.hypot(high - value, luck)
        return Estimate(value, (max(low, floor), min(high, ceiling)))

    return replace(
        finding,
        mean=widened(finding.mean, *extremes),
        difference=widened(finding.difference),
    )
