"""The distribution that is played.

Over the candidates, each step adjusts the one before: the learner's plan, an experiment's
allocation, the limits on metrics, and the limits on shares. A concluded experiment overrides all.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from hashlib import blake2b

from msgspec.structs import replace

from regretless.core.action_spaces.interface import Draw
from regretless.core.decisions.knowledge import Knowledge
from regretless.core.decisions.pooled_segments import pooled_states
from regretless.core.decisions.share_limits import limit_shares
from regretless.core.errors import damaged_learner, invalid
from regretless.core.experiments.allocation import allocated, concluded_winner
from regretless.core.metrics.usage import within_limits
from regretless.core.problems.algorithms import algorithms_that
from regretless.core.problems.problem import Problem
from regretless.learners import pooling
from regretless.learners.interface import Context, Floats, Plan, Positions, State

_REMEMBERED = 4


class Distribution:
    """It does not refer to its problem, so that a cached one keeps no old version alive."""

    def __init__(self, problem: Problem, state: State, candidates: Positions, plan: Plan) -> None:
        self.state = state
        self.candidates = candidates
        self.ids: Positions = problem.arms.ids[candidates]
        self.arm_set = problem.arms.as_set(candidates)
        self.probabilities = plan.probabilities
        self._plan, self._space, self._randomness = plan, problem.action_space, problem.randomness

    @cached_property
    def draw(self) -> Draw:
        return self._space.drawing(self._plan, self.ids, self._randomness)


def distribution_of(
    problem: Problem,
    known: Knowledge,
    eligible: Sequence[str] | None = None,
    context: Context | None = None,
) -> Distribution:
    """One with no context is remembered, so that selects between two feedbacks solve it once."""
    if context:
        check_context(problem)
        return _solve(problem, known, eligible, context)
    key = (problem.version, digest_of(eligible), known.stamps() if known.shared else None)
    remembered = known.segment.distributions
    found: Distribution | None = remembered.get(key)
    if found is None:
        if len(remembered) >= _REMEMBERED:
            remembered.clear()
        found = remembered[key] = _solve(problem, known, eligible, None)
    return found


def _solve(
    problem: Problem, known: Knowledge, eligible: Sequence[str] | None, context: Context | None
) -> Distribution:
    state, pooled = problem.state_of(known.segment), pooled_states(problem, known)
    candidates = problem.action_space.candidates(problem.arms, eligible)
    if (winner := concluded_winner(problem, candidates)) is not None:
        return Distribution(problem, state, candidates, Plan((candidates == winner).astype(float)))

    def plan_among(among: Positions) -> Plan:
        if pooled:
            plan = pooling.plan(problem.learner, pooled, among, context)
        else:
            plan = problem.learner.plan(state, among, context)
        if known.shared:
            plan = allocated(problem, known, among, plan)
            plan = within_limits(problem, known, among, context, plan)
        return _finite(problem, plan)

    plan = plan_among(candidates)
    if problem.arms.have_share_limits:
        plan = _within_share_limits(problem, candidates, plan, plan_among)
    return Distribution(problem, state, candidates, plan)


def plan_of(problem: Problem, state: State, among: Positions, context: Context | None) -> Plan:
    """The learner's own."""
    return _finite(problem, problem.learner.plan(state, among, context))


def _finite(problem: Problem, plan: Plan) -> Plan:
    if not math.isfinite(plan.probabilities.dot(plan.probabilities)):
        raise damaged_learner(problem.name, "", "its plan is not finite")
    return plan


def _within_share_limits(
    problem: Problem, candidates: Positions, plan: Plan, plan_among: Callable[[Positions], Plan]
) -> Plan:
    def replan(places: Positions) -> Floats:
        return plan_among(candidates[places]).probabilities

    arms, total = problem.arms, problem.action_space.size
    lowest, highest = arms.min_shares[candidates], arms.max_shares[candidates]
    limited = limit_shares(plan.probabilities, lowest, highest, total, replan)
    return replace(plan, probabilities=limited)


def digest_of(names: Sequence[str] | None) -> str | None:
    if names is None:
        return None
    return blake2b("\n".join(sorted(set(names))).encode(), digest_size=12).hexdigest()


def check_context(problem: Problem) -> None:
    if not problem.learner.uses_context:
        needed = algorithms_that(lambda each: each.uses_context)
        raise invalid(
            "unexpected_context",
            f"context would be ignored: {problem.name!r} does not have {needed}. "
            "Use segment to learn apart, or metadata to log it.",
        )


def by_name(problem: Problem, ids: Positions, probabilities: Floats) -> dict[str, float]:
    """Every arm's probability, with 0 for those that are not eligible."""
    named = zip(problem.arms.names_of(ids.tolist()), probabilities.tolist(), strict=True)
    return dict.fromkeys(problem.arms.id_by_name, 0.0) | dict(named)
