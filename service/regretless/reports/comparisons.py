"""The service against its rivals: an even split, one arm, and the best arms in hindsight.

An arm is a rival only in the rounds in which it was eligible, so being added late, paused or seldom
offered counts neither for it nor against it. An interval allows for the error in the rival's mean,
and for the luck in the service's own outcomes.
"""

from statistics import NormalDist

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from regretless.core.problems.problem import Problem
from regretless.learners.interface import Floats, Positions
from regretless.reports.estimates import (
    Scale,
    Z,
    arm_means,
    bounds,
    imagined_margin,
    mixed,
    plain_variances,
    ratio,
    scale_of,
)
from regretless.reports.sums import Sums

FEWEST_OUTCOMES = 5
FEWEST_ROUNDS = 20
_MOST_UNSEEN = 0.5
_MOST_HEAVY_SHARE = 0.5
"""Beyond this, the weights are so uneven that the outcomes are worth fewer than two."""
_CORRELATION = 0.5
"""Assumed between the errors of arms that one round reveals together. No total measures it."""


class Advantage(Struct):
    """How far the service is ahead of a rival, in total, after each step. Negative is behind."""

    total: Floats
    low: Floats
    high: Floats
    rounds: Floats
    known: Floats
    """Nonzero where there is enough data."""


def observed(sums: Sums, count: str) -> Floats:
    """A count of outcomes, less the foregone ones that had no feedback.

    Those stay in the means, which would be biased without them, but they are no evidence.
    """
    return sums[count] - sums["foregone"]


class Comparer:
    """Works on running sums, so that every figure comes with its history."""

    def __init__(self, problem: Problem, sums: Sums) -> None:
        self.sums = sums
        model = problem.feedback_model
        self.exact = model.is_exact
        self.higher_is_better = model.reported_measure.higher_is_better
        self.scale: Scale = scale_of(sums, model.reported_measure.range)
        self._places = problem.action_space.size
        self._plays = np.minimum(sums["picks"], sums["weighted"])
        self._variances = plain_variances(sums)
        self._chooses_one_arm = problem.action_space.chooses_one_arm
        self._has_luck = not model.own_outcome_is_constant
        self._arms = arm_means(sums, self.scale, problem, of_these_rounds=True)
        has_scale = bool(self.scale.deviation) and observed(sums, "n")[-1].sum() >= FEWEST_ROUNDS
        has_outcomes = observed(sums, "weighted") >= FEWEST_OUTCOMES
        self.has_interval = has_outcomes & (self._arms.heavy_share < _MOST_HEAVY_SHARE) & has_scale

    def over_even_split(self) -> Advantage:
        sums = self.sums
        places = sums["rounds_even"].sum(axis=1)
        # Rounds with fewer eligible arms weigh more in an even split.
        arms = replace(self._arms, mean=ratio(sums["vy"], sums["v"], self.scale.mean))
        even = mixed(arms, ratio(sums["rounds_even"], places[:, None]))
        if self._chooses_one_arm:  # Then all that a round shows hangs on one draw.
            together = ratio(sums["weighted"].sum(axis=1), sums["learned"].sum(axis=1), 1.0)
            even.variance *= 1 + _CORRELATION * np.maximum(together - 1, 0)
        known = self.has_interval.any(axis=1) & (even.unseen < _MOST_UNSEEN)
        # Up to an arm's even share, the luck of its plays is on both sides, and cancels.
        beyond = np.maximum(self._plays - sums["rounds_even"], 0)
        part = ratio(beyond, self._plays)
        luck = self._luck((part * beyond * self._variances).sum(axis=1), part.max(axis=1), Z)
        own = sums["own"].sum(axis=1)
        advantage = self._lead(own, luck, places, even.mean, bounds(even, self.scale), known)
        return replace(advantage, rounds=places / self._places)

    def over_arm(self, arm: int) -> Advantage:
        """Where a decision has several places: as if each had done as well as this arm."""
        each = self._over_each_arm()
        total, low, high = (self._places * of[:, arm] for of in (each.total, each.low, each.high))
        return Advantage(total, low, high, each.rounds[:, arm], each.known[:, arm])

    def over_best_arms(self) -> tuple[Advantage, Positions]:
        """Regret with its sign reversed, and the arms that were best over the whole range."""
        each = self._over_each_arm()
        rivals = each.rounds > 0
        # Among many noisy estimates the best-looking is mostly luck. So the best arms are those
        # that are most surely ahead, by bounds that hold for all arms at once.
        tail = (1 - NormalDist().cdf(Z)) / max(1, int(rivals[-1].sum()))
        at_once = self._over_each_arm(NormalDist().inv_cdf(1 - tail))
        best = self._lowest(at_once.high, each.known > 0)
        possibly_best = self._lowest(each.low, rivals)

        def of(values: Floats, arms: Positions) -> Floats:
            return np.take_along_axis(values, arms, axis=1)

        advantage = Advantage(
            of(each.total, best).sum(axis=1),
            of(each.low, possibly_best).sum(axis=1),
            of(at_once.high, best).sum(axis=1),
            of(each.rounds, best).max(axis=1),
            of(each.known, best).min(axis=1),
        )
        return advantage, best[-1]

    def _lowest(self, values: Floats, among: np.ndarray) -> Positions:
        return np.where(among, values, np.inf).argsort(axis=1, kind="stable")[:, : self._places]

    def _over_each_arm(self, z: float = Z) -> Advantage:
        sums, arms = self.sums, self._arms
        limits = bounds(arms, self.scale, z)
        # The luck of the other arms' plays, in the rounds in which this one was eligible.
        noise, rounds = self._plays * self._variances, sums["rounds"]
        part = ratio(rounds, self._plays.sum(axis=1, keepdims=True) * self._places)
        others = np.maximum(noise.sum(axis=1, keepdims=True) - noise, 0) * part
        has_others = self._plays.sum(axis=1, keepdims=True) > self._plays
        luck = self._luck(others, has_others / self._places, z)
        return self._lead(sums["rounds_own"], luck, rounds, arms.mean, limits, self.has_interval)

    def _luck(self, variance: Floats, weight: Floats, z: float) -> tuple[Floats, Floats]:
        """How far below, and above, the service's own total its expected value may lie."""
        scale = self.scale
        below, above = (
            self._has_luck * imagined_margin(variance, weight, max(room, scale.deviation), z)
            for room in (scale.mean - scale.low, scale.high - scale.mean)
        )
        return below, above

    def _lead(
        self,
        own: Floats,
        luck: tuple[Floats, Floats],
        rounds: Floats,
        rival: Floats,
        limits: tuple[Floats, Floats],
        known: np.ndarray,
    ) -> Advantage:
        sign = 1 if self.higher_is_better else -1
        total = sign * (own - rounds * rival)
        if self.exact:
            return Advantage(total, total, total, rounds, rounds)
        below = np.hypot(luck[0], rounds * (limits[1] - rival))
        above = np.hypot(luck[1], rounds * (rival - limits[0]))
        low, high = np.sort([total - sign * below, total + sign * above], axis=0)
        return Advantage(total, low, high, rounds, known * (rounds >= FEWEST_ROUNDS) * 1.0)
