"""Rounds that had no select: scored forecasters, imported logs and shadow trials."""

import numpy as np
from msgspec.structs import replace

from regretless.core.decisions.distribution import check_context, digest_of, plan_of
from regretless.core.decisions.records import Choice, Decision, as_text
from regretless.core.errors import conflict, invalid, listed
from regretless.core.problems.algorithms import algorithms_that
from regretless.core.problems.arm_sets import ArmSet
from regretless.core.problems.problem import Problem
from regretless.core.problems.segment import Segment
from regretless.core.schemas.requests import FeedbackRequest
from regretless.core.times import check_time, from_datetime
from regretless.core.unit_of_work import UnitOfWork
from regretless.learners.interface import Floats


def imported_round(
    work: UnitOfWork, problem: Problem, request: FeedbackRequest, now: int
) -> tuple[Decision, Choice]:
    """The decision that such a round stands for, not yet written."""
    assert request.round_id is not None
    check_history(problem)
    if request.context:
        check_context(problem)
    check_count(problem, request.count or 1)
    time = now if request.occurred_at is None else from_datetime(request.occurred_at)
    check_time("occurred_at", time, now)

    arms, probabilities = problem.feedback_model.imported_choice(request)
    named = None if request.eligible is None else problem.arms.ids_of(request.eligible, "eligible")
    choice = Choice(
        arms,
        probabilities,
        eligible_set(problem, arms, named),
        eligible_digest=digest_of(request.eligible),
        context=request.context or None,
        count=request.count or 1,
        value=problem.action_space.tried(request.value),
    )
    segment_name = request.segment or ""
    if problem.learner.takes_notes:
        note_todays_plan(problem, work.segment(problem, segment_name), choice)

    decision = Decision(
        problem.id, request.round_id, time, segment_name, "pending", as_text(choice)
    )
    decision.imported = now
    return decision, choice


def check_history(problem: Problem) -> None:
    if not problem.learner.takes_history:
        raise invalid(
            "history_unsupported",
            f"round_id: {problem.name!r} can weigh an outcome only by the distribution that it "
            "was drawn from. Select first, and send the decision_id.",
        )


def check_count(problem: Problem, count: int) -> None:
    if count > 1 and not problem.learner.takes_counts:
        able = algorithms_that(lambda each: each.takes_counts)
        raise invalid(
            "history_unsupported",
            f"count: {problem.name!r} learns from the order of its rounds, which totals do not "
            f"have. Send each round by itself, or use bandit feedback with {able}.",
        )


def eligible_set(problem: Problem, chosen: list[int], named: list[int] | None) -> ArmSet:
    """The arms that the round names, even if they have been paused or removed since.

    By default they are the active arms, and a paused one if the round is a shadow trial of it.
    """
    arms = problem.arms
    if named is None:
        trial = [
            arms.position_by_id[at] for at in chosen if at in arms.by_id and arms.by_id[at].paused
        ]
        if trial:
            return arms.as_set(np.union1d(arms.active, trial))
        return arms.as_set(arms.active if len(arms.active) else np.arange(len(arms)))
    if left_out := set(chosen).difference(named):
        detail = f"eligible: must include {listed(arms.names_of(left_out))}, which was played."
        raise invalid("invalid_request", detail)
    if not named:
        raise invalid("invalid_request", "eligible: name at least one arm, or leave it out.")
    return arms.set_of(named)


def note_todays_plan(problem: Problem, segment: Segment, choice: Choice) -> None:
    """The round was not drawn from our plan, so the plan is noted without share limits."""
    ids, eligible, places, _ = problem.arms.members(choice.eligible)
    position = problem.arms.position_by_id
    chosen = [position[arm] for arm in choice.arms if arm in position]
    if len(chosen) < len(choice.arms) or len(eligible) < problem.action_space.size:
        return
    state = problem.state_of(segment)
    planned = plan_of(problem, state, eligible, choice.context).probabilities
    if choice.probabilities and not problem.learner.takes_history:
        # Such a learner weighs by its note, so the plan must agree with what was really played.
        planned = _pinned(planned, int(eligible.searchsorted(chosen[0])), choice.probabilities[0])
    note = problem.learner.note(state, eligible, planned, chosen, choice.context)
    if note.by_arm is not None and len(eligible) < len(ids):
        with_removed = np.zeros(len(ids))
        with_removed[places] = note.by_arm
        note = replace(note, by_arm=with_removed)
    choice.keep_note(note)


def _pinned(plan: Floats, place: int, probability: float) -> Floats:
    others = 1 - plan.item(place)
    pinned = plan * (max(0.0, 1 - probability) / others if others > 0 else 0.0)
    pinned[place] = probability
    return pinned


def require_same_round(
    problem: Problem, request: FeedbackRequest, decision: Decision, choice: Choice
) -> None:
    moment = request.occurred_at
    arms, probabilities = problem.feedback_model.imported_choice(request)
    differences = {
        "a select": decision.imported is None,
        "another segment": decision.segment != (request.segment or ""),
        "another arm": problem.arms.names_of(choice.arms) != problem.arms.names_of(arms),
        "another value": choice.value != request.value,
        "another probability": choice.probabilities != probabilities,
        "other eligible arms": choice.had_other_eligible(digest_of(request.eligible)),
        "another count": choice.count != (request.count or 1),
        "another context": choice.context != (request.context or None),
        "another occurred_at": moment is not None and from_datetime(moment) != decision.time,
    }
    for use, differs in differences.items():
        if differs:
            detail = f"round_id {decision.id!r} was already used with {use}. Use a new id."
            raise conflict("decision_conflict", detail)
