"""The rules of /feedback."""

from msgspec.structs import replace

from regretless.core import limits
from regretless.core.decisions.deduplication import is_duplicate
from regretless.core.decisions.events import missing_arms, read_event, require_observed
from regretless.core.decisions.imported_rounds import imported_round, require_same_round
from regretless.core.decisions.learning import learn_now
from regretless.core.decisions.records import Choice, Decision, Outcome, as_text
from regretless.core.decisions.results import out_of_range, value_out_of_range
from regretless.core.decisions.units import held_at, sent_to_earlier
from regretless.core.errors import Refusal, invalid
from regretless.core.experiments.provisional import hold
from regretless.core.metrics.readings import has_only_metrics, new_readings, status_of
from regretless.core.metrics.usage import add_readings
from regretless.core.problems.problem import Problem
from regretless.core.schemas.replies import FeedbackReply, FeedbackStatus
from regretless.core.schemas.requests import FeedbackRequest
from regretless.core.times import check_time, from_datetime
from regretless.core.unit_of_work import Changeset, UnitOfWork


def give_feedback(work: UnitOfWork, problem: Problem, request: FeedbackRequest) -> FeedbackReply:
    now = work.tick()
    decision = _find(work, problem, request, now)
    is_new_round = decision is None
    if decision is None:
        decision, choice = imported_round(work, problem, request, now)
        outcome = Outcome([])
    else:
        choice, outcome = decision.read()
        if request.round_id is not None:
            require_same_round(problem, request, decision, choice)

    # Before other checks: what was once accepted is a duplicate, whatever has changed since.
    if request.unit and (again := sent_to_earlier(work, problem, decision, request, now)):
        return again
    readings = new_readings(problem, request, decision, choice, outcome) if request.metrics else {}
    if has_only_metrics(request) and not is_new_round:
        reply, change = FeedbackReply("duplicate"), None
    else:
        reply, change = _hear_objective(work, problem, request, decision, choice, outcome, now)
    if readings:
        if change is None:
            change = Changeset(decision, choice)
            reply.status = status_of(decision, outcome, readings)
        add_readings(work, problem, change, outcome, readings)
    if change is not None:
        change.is_new = is_new_round
        work.apply(problem, change)
    return reply


def _hear_objective(
    work: UnitOfWork,
    problem: Problem,
    request: FeedbackRequest,
    decision: Decision,
    choice: Choice,
    outcome: Outcome,
    now: int,
) -> tuple[FeedbackReply, Changeset | None]:
    event = read_event(problem, request, choice, now)
    missing = missing_arms(problem, choice, event)
    if is_duplicate(problem, choice, outcome, event):
        return FeedbackReply("duplicate", missing=missing), None

    outside = value_out_of_range(problem, choice, [*outcome.events, event])
    if outside is not None and not problem.settings.clip:
        raise out_of_range(problem, choice, outside)
    require_observed(problem, choice, event)
    _require_room(decision, outcome)

    outcome.events.append(event)
    status, change = _record(work, problem, decision, choice, outcome)
    if decision.imported is None and len(outcome.events) == 1:
        change.answered_at = now
    return FeedbackReply(status, outside is not None, missing), change


def _find(
    work: UnitOfWork, problem: Problem, request: FeedbackRequest, now: int
) -> Decision | None:
    if request.round_id is not None:
        return work.decision(problem, request.round_id)
    if request.unit is not None:
        decision, wanted = work.decision_of(problem, request.unit), f"for unit {request.unit!r}"
        if decision and request.occurred_at:
            time = from_datetime(request.occurred_at)
            check_time("occurred_at", time, now)
            decision, wanted = held_at(work, problem, decision, time), f"{wanted} at that time"
    else:
        assert request.decision_id is not None
        decision, wanted = work.decision(problem, request.decision_id), repr(request.decision_id)
    if decision is None:
        raise Refusal(
            404,
            "unknown_decision",
            f"{problem.name!r} has no decision {wanted}. Select first, or send round_id for a "
            "round that had no select. Decisions past retention_days are gone.",
        )
    return decision


def _require_room(decision: Decision, outcome: Outcome) -> None:
    if len(outcome.events) >= limits.EVENTS or len(decision.outcome or "") > limits.EVENT_BYTES:
        raise invalid(
            "too_many_events",
            f"A decision takes at most {limits.EVENTS:,} outcomes, and 1 MB of them. "
            "Combine them before sending.",
        )


def _record(
    work: UnitOfWork, problem: Problem, decision: Decision, choice: Choice, outcome: Outcome
) -> tuple[FeedbackStatus, Changeset]:
    """What becomes of the outcome's last event: it is learned now, held, or only logged."""
    if decision.status == "void":
        return "late", Changeset(replace(decision, outcome=as_text(outcome)), choice)
    is_settled = decision.is_settled
    # A foregone outcome is known already, so it is neither awaited nor ever late.
    is_foregone = problem.feedback_model.is_foregone(choice)
    if not is_settled and (decision.due is None or is_foregone):
        segment = work.admitted_segment(problem, decision.segment)
        return "applied", learn_now(work, problem, segment, decision, choice, outcome)

    if is_settled and not is_foregone:
        is_first = not any(event.late for event in outcome.events)
        outcome.events[-1].late = True
        logged = replace(decision, outcome=as_text(outcome))
        return "late", Changeset(logged, choice, is_first_late=is_first)

    status: FeedbackStatus = "applied" if is_settled else "held"
    was_unanswered, outcome.is_unanswered_foregone = outcome.is_unanswered_foregone, False
    provisional = hold(problem, choice, outcome)
    change = Changeset(replace(decision, status=status, outcome=as_text(outcome)), choice)
    change.provisional = provisional
    if was_unanswered:
        segment = work.admitted_segment(problem, decision.segment)
        change.segment = replace(segment, learned=segment.learned + 1)
        change.answers_foregone = True
    return status, change
