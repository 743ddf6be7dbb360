"""The rules of /select. Selecting never changes what a learner has learned."""

from contextlib import suppress

import numpy as np
from msgspec.structs import replace

from regretless.core.action_spaces.interface import Drawn
from regretless.core.decisions.distribution import (
    Distribution,
    by_name,
    digest_of,
    distribution_of,
)
from regretless.core.decisions.knowledge import knowledge_for
from regretless.core.decisions.records import Choice, Decision, as_text
from regretless.core.errors import Refusal, conflict, invalid
from regretless.core.experiments.allocation import concluded_winner, join_experiment
from regretless.core.problems.arms import as_json, value_of
from regretless.core.problems.problem import Problem
from regretless.core.problems.segment import Segment
from regretless.core.schemas.replies import Assignment, SelectReply
from regretless.core.schemas.requests import SelectRequest
from regretless.core.times import SECOND
from regretless.core.unit_of_work import Changeset, UnitOfWork


def select(
    work: UnitOfWork, problem: Problem, request: SelectRequest, fresh_id: str
) -> SelectReply:
    """`fresh_id` names the decision unless the caller did."""
    problem.action_space.check_select(request)
    if request.unit is None:
        if request.decision_id and (earlier := work.decision(problem, request.decision_id)):
            _require_same_inputs(request, earlier)
            return repeat(work, problem, request, earlier)
        return _decide(work, problem, request, request.decision_id or fresh_id)

    if request.decision_id is not None:
        raise invalid("invalid_request", "Send unit or decision_id, not both.")
    earlier = work.decision_of(problem, request.unit)
    if earlier is None or not is_sticky(problem, earlier, work.tick()):
        return _decide(work, problem, request, fresh_id, earlier)
    if is_eligible(problem, earlier, request.eligible):
        return repeat(work, problem, request, earlier)
    return _decide(work, problem, request, fresh_id, earlier, "reassigned")


def is_sticky(problem: Problem, decision: Decision, now: int) -> bool:
    return now < decision.time + problem.settings.sticky_seconds * SECOND


def is_eligible(problem: Problem, decision: Decision, names: list[str] | None) -> bool:
    try:
        choice, _ = decision.read()
    except Refusal:  # It is damaged, so the unit moves on.
        return False
    if not problem.action_space.still_offers(choice):
        return False
    arms = choice.arms
    if names is None and not problem.settings.experiment_run.conclusion:
        live = problem.arms.position_by_id
        return all(each in live and not problem.arms.by_id[each].paused for each in arms)
    candidates = problem.action_space.candidates(problem.arms, names)
    winner = concluded_winner(problem, candidates)
    return set(arms) <= set(problem.arms.ids[candidates if winner is None else winner].tolist())


def _require_same_inputs(request: SelectRequest, earlier: Decision) -> None:
    choice, _ = earlier.read()
    differences = {
        "a round_id": earlier.imported is not None,
        "a select with another segment": earlier.segment != (request.segment or ""),
        "a select with other eligible arms": choice.had_other_eligible(digest_of(request.eligible)),
        "a select with another context": choice.context != (request.context or None),
    }
    for use, differs in differences.items():
        if differs:
            detail = f"decision_id {earlier.id!r} was already used for {use}. Use a new id."
            raise conflict("decision_conflict", detail)


def _shows_distribution(problem: Problem, request: SelectRequest) -> bool:
    return request.include_distribution or problem.action_space.plays_distribution


def _decide(
    work: UnitOfWork,
    problem: Problem,
    request: SelectRequest,
    decision_id: str,
    replacing: Decision | None = None,
    assignment: Assignment = "new",
) -> SelectReply:
    segment_name, now = request.segment or "", work.tick()
    segment = work.admitted_segment(problem, segment_name)
    known = knowledge_for(work, problem, segment_name, segment)
    played = distribution_of(problem, known, request.eligible, request.context)
    # A caller cannot fix the id of a unit's decision, so its first draw is keyed on the unit.
    subject = f"unit\n{request.unit}" if request.unit and not replacing else decision_id
    choice = _choose(problem, request, played, played.draw(segment_name, subject))
    join_experiment(problem, choice, played.probabilities)
    due = _set_deadline(problem, segment, choice, now)

    reply = _reply(problem, decision_id, choice, assignment)
    if _shows_distribution(problem, request):
        choice.distribution = played.probabilities.tobytes()
        reply.distribution = by_name(problem, played.ids, played.probabilities)

    decision = Decision(problem.id, decision_id, now, segment_name, "pending", as_text(choice))
    decision.due = due
    if request.unit is not None:
        decision.unit, decision.sticky = request.unit, 1
        decision.previous = replacing.id if replacing else None
    change = Changeset(decision, choice, is_new=True)
    if problem.deadline and segment_name and segment is problem.unlearned:
        # Nothing can be refused at the deadline, so the segment takes its place in the limit now.
        change.segment = replace(segment)
    work.apply(problem, change)
    return reply


def _choose(problem: Problem, request: SelectRequest, played: Distribution, drawn: Drawn) -> Choice:
    places, context = drawn.places, request.context or None
    choice = Choice(
        [played.ids.item(place) for place in places],
        [played.probabilities.item(place) for place in places],
        played.arm_set,
        eligible_digest=digest_of(request.eligible),
        metadata=request.metadata,
        context=context,
        slot_probabilities=drawn.slot_probabilities,
    )
    choice.value_versions = list(map(problem.values.version, choice.arms))
    problem.action_space.complete(choice, drawn)
    if problem.learner.takes_notes:
        among, probabilities = played.candidates, played.probabilities
        chosen = [among.item(place) for place in places]
        choice.keep_note(problem.learner.note(played.state, among, probabilities, chosen, context))
    return choice


def _set_deadline(problem: Problem, segment: Segment, choice: Choice, now: int) -> int | None:
    """Put in the choice what settling it will need, and return when that is due, if ever."""
    model, due = problem.feedback_model, None
    if deadline := problem.deadline:
        due = now + round(deadline.seconds * SECOND)
        choice.default, choice.combine = deadline.default, deadline.combine
    if model.has_foregone_rounds and model.is_foregone(choice):
        due = now
    if due is not None:
        choice.default = choice.default if model.silence is None else model.silence
        choice.generation, choice.segment_reset_at = problem.definition.generation, segment.reset_at
    return due


def repeat(
    work: UnitOfWork,
    problem: Problem,
    request: SelectRequest,
    decision: Decision,
    assignment: Assignment = "repeated",
) -> SelectReply:
    choice, _ = decision.read()
    reply = _reply(problem, decision.id, choice, assignment)
    # A unit keeps its arm for weeks, and must follow a change of value. A retry must not.
    if request.unit is None and choice.value is None:
        _serve_logged_values(problem, choice, reply)
    if _shows_distribution(problem, request) and choice.distribution:
        ids = problem.arms.members(choice.eligible).ids
        reply.distribution = by_name(problem, ids, np.frombuffer(choice.distribution))
    elif request.include_distribution:
        # It was not kept, so this is today's, if there is one.
        with suppress(Refusal):
            segment = work.segment(problem, decision.segment)
            known = knowledge_for(work, problem, decision.segment, segment)
            played = distribution_of(problem, known, request.eligible, choice.context)
            reply.distribution = by_name(problem, played.ids, played.probabilities)
    return reply


def _serve_logged_values(problem: Problem, choice: Choice, reply: SelectReply) -> None:
    for place, (arm, version) in enumerate(zip(choice.arms, choice.value_versions, strict=False)):
        if version != problem.values.version(arm):
            value = as_json(problem.values.value(arm, version))
            if place == 0:
                reply.value = value
            if reply.choices:
                reply.choices[place].value = value


def _reply(
    problem: Problem, decision_id: str, choice: Choice, assignment: Assignment
) -> SelectReply:
    assert choice.probabilities, "only imported rounds lack probabilities"
    first = problem.arms.with_id(choice.arms[0])
    return SelectReply(
        problem.name,
        decision_id,
        first.name,
        choice.value or value_of(first),
        choice.probabilities[0],
        assignment,
        problem.action_space.choices(problem.arms, choice),
    )
