"""Scores a policy on a log, or says why the log cannot."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from regretless_client.evaluation.findings import (
    CURVE_POINTS,
    EVEN_SPLIT,
    LOGGED_POLICY,
    Estimate,
    Finding,
    Note,
)
from regretless_client.evaluation.log import Indexes, Log
from regretless_client.evaluation.weighting import Extremes, WeightedMean, difference, weighted_mean
from regretless_client.sim.regret import Floats

FEWEST_EFFECTIVE_ROWS = 10
MOST_UNSEEN = 0.25


class Scorer:
    def __init__(self, log: Log, extremes: Extremes) -> None:
        self.log, self.extremes = log, extremes
        self._logged_mean = self._plain_mean(log.outcome)

    def logged_policy(self) -> Finding:
        blank = Finding(name=LOGGED_POLICY, role="logged", rows=len(self.log))
        return replace(self.score(blank, np.ones(len(self.log))), difference=None)

    def even_split(self) -> Finding:
        blank = Finding(name=EVEN_SPLIT, role="even", rows=len(self.log))
        weights = self.log.even_probability / self.log.probability
        finding = self.score(blank, weights)
        is_logged_policy = finding.mean and np.ptp(weights) == 0
        return replace(finding, difference=Estimate(0.0)) if is_logged_policy else finding

    def arms(self) -> Iterator[Finding]:
        """Each arm, as the policy that plays it whenever it is eligible."""
        log = self.log
        by_arm = np.split(np.argsort(log.arm, kind="stable"), log.plays.cumsum()[:-1])
        for arm, (name, rows) in enumerate(zip(log.arms, by_arm, strict=True)):
            blank = Finding(name=name, role="arm", rows=len(rows))
            yield self.score(blank, 1 / log.probability[rows], rows, arm)

    def score(
        self, blank: Finding, weights: Floats, rows: Indexes | None = None, arm: int | None = None
    ) -> Finding:
        """Fill in a finding. `weights` are for `rows`, or for all of them."""
        log = self.log
        rows = np.arange(len(log)) if rows is None else rows
        outcomes = log.outcome[rows]
        if not weights[~np.isnan(outcomes)].any():
            reason = (
                Note("no_outcomes", "no outcomes")
                if len(rows)
                else Note("never_played", "never played")
            )
            return replace(blank, refusal=reason)
        rounds = len(log) if arm is None else int(log.chances[arm])
        mean = weighted_mean(weights, outcomes, rounds, self.extremes)
        blank = replace(blank, effective_rows=mean.effective_rows)
        if round(mean.effective_rows) < FEWEST_EFFECTIVE_ROWS:
            return replace(blank, refusal=Note("too_few_rows", "too few rows"))
        if mean.unseen > MOST_UNSEEN:
            return replace(blank, refusal=Note("not_covered", "log has gaps"))
        logged = self._logged_mean
        if rounds < len(log):
            logged = self._plain_mean(log.outcome[log.offers[log.offer, arm]])
        return replace(
            blank,
            mean=mean.estimate,
            difference=difference(mean, logged, weights, outcomes),
            curve=self._running_mean(weights, rows),
        )

    def _plain_mean(self, outcomes: Floats) -> WeightedMean:
        return weighted_mean(np.ones(len(outcomes)), outcomes, len(outcomes), self.extremes)

    def _running_mean(self, weights: Floats, rows: Indexes) -> Floats:
        known = ~np.isnan(self.log.outcome[rows])
        weights, rows = weights[known], rows[known]
        step = rows * CURVE_POINTS // len(self.log)
        above, below, squares = (
            np.bincount(step, each, CURVE_POINTS).cumsum()
            for each in (weights * self.log.outcome[rows], weights, weights**2)
        )
        enough = below**2 > (FEWEST_EFFECTIVE_ROWS - 1) * squares
        curve: Floats = np.divide(above, below, out=np.full(CURVE_POINTS, np.nan), where=enough)
        return curve
