"""The rules of /restore/batch: a record of the log becomes the decision that it was.

It keeps its time, its status and its feedback, so reports count it as they did, and one that was
still waiting goes on waiting. A decision that is already here only catches up with its record.
"""

import math

from msgspec.structs import replace

from regretless.core import limits
from regretless.core.decisions.events import require_observed
from regretless.core.decisions.learning import learn_now
from regretless.core.decisions.logged_choices import is_imported, logged_choice, played_in
from regretless.core.decisions.records import Choice, Decision, Event, Outcome, Result, as_text
from regretless.core.decisions.results import out_of_range, result_of, value_out_of_range
from regretless.core.decisions.voiding import make_void
from regretless.core.errors import conflict, invalid
from regretless.core.experiments.provisional import hold
from regretless.core.metrics.readings import restored_readings, status_of
from regretless.core.metrics.usage import add_readings
from regretless.core.problems.problem import Problem
from regretless.core.schemas.log_records import LoggedEvent, LogRecord
from regretless.core.schemas.replies import FeedbackReply, FeedbackStatus
from regretless.core.times import check_time, from_datetime
from regretless.core.unit_of_work import Changeset, UnitOfWork

_WAITING = ("pending", "held")
_SILENT = ("defaulted", "late")


def restore(work: UnitOfWork, problem: Problem, record: LogRecord) -> FeedbackReply:
    now, stored = work.tick(), work.decision(problem, record.decision_id)
    if stored is None:
        decision, choice = _new_decision(work, problem, record, now)
        outcome = Outcome([])
    else:
        decision, (choice, outcome) = stored, stored.read()
        _require_same_decision(problem, record, decision, choice)
    events = _events(problem, record, choice)

    status: FeedbackStatus
    if stored and not _is_behind(problem, record, stored, choice, outcome, events):
        change, status = None, "duplicate"
    else:
        change, status = _catch_up(work, problem, record, decision, choice, outcome, events)
    current = change.decision if change else decision
    if readings := restored_readings(problem, record, current, choice, outcome):
        if change is None:
            change, status = Changeset(decision, choice), status_of(decision, outcome, readings)
        add_readings(work, problem, change, outcome, readings, teaches=record.status != "void")
    if change is not None:
        change.is_new = stored is None
        work.apply(problem, change)
        if record.status == "void" and current.status != "void":
            make_void(work, problem, change.decision, choice, outcome)
    return FeedbackReply(status)


def _catch_up(
    work: UnitOfWork,
    problem: Problem,
    record: LogRecord,
    decision: Decision,
    choice: Choice,
    outcome: Outcome,
    events: list[Event],
) -> tuple[Changeset, FeedbackStatus]:
    """Give the decision and its `outcome` the record's events and status."""
    is_first_answer = bool(events) and not outcome.events and decision.imported is None
    status: FeedbackStatus = "late" if record.status == "void" else "held"
    if record.status in (*_WAITING, "void"):
        change = _keep_waiting(work, problem, decision, choice, outcome, events)
    else:
        change = _settle(work, problem, record, decision, choice, outcome, events)
        status = "applied"
    change.is_first_late = any(each.late for each in events)
    change.answered_at = events[0].time if is_first_answer else None
    return change, status


def _new_decision(
    work: UnitOfWork, problem: Problem, record: LogRecord, now: int
) -> tuple[Decision, Choice]:
    time, segment_name = from_datetime(record.time), record.segment or ""
    check_time("time", time, now)
    segment = work.admitted_segment(problem, segment_name)
    choice = logged_choice(problem, segment, record)
    _complete_deadline(problem, record, choice)
    decision = Decision(problem.id, record.decision_id, time, segment_name, "pending", "")
    if is_imported(record):
        if record.status in _WAITING + _SILENT:
            raise invalid("invalid_request", "status: a round with no select is learned at once.")
        decision.imported = now
    # Nothing would ever settle it in a problem that has no deadlines.
    is_timed = problem.deadline or problem.feedback_model.is_foregone(choice)
    if is_timed and record.deadline and record.deadline.due:
        decision.due = from_datetime(record.deadline.due)
        choice.generation, choice.segment_reset_at = problem.definition.generation, segment.reset_at
    if record.unit is not None:
        decision.unit, latest = record.unit, work.decision_of(problem, record.unit)
        if latest is None or latest.time <= time:
            decision.sticky, decision.previous = 1, latest.id if latest else None
    decision.choice = as_text(choice)
    return decision, choice


def _complete_deadline(problem: Problem, record: LogRecord, choice: Choice) -> None:
    """Release 0.1.0 did not log a decision's deadline, so its outcome has to tell."""
    if choice.default is None and record.status in _SILENT:
        choice.default = _outcome_of(problem, record, choice).values[0]
    if choice.combine is None and len(record.events or ()) > 1:
        # If that was not the rule, the events will not amount to the outcome, and it replaces them.
        choice.combine = (problem.deadline and problem.deadline.combine) or "sum"


def _require_same_decision(
    problem: Problem, record: LogRecord, decision: Decision, choice: Choice
) -> None:
    names = [each.arm for each in played_in(record)]
    differences = {
        "time": decision.time != from_datetime(record.time),
        "segment": decision.segment != (record.segment or ""),
        # An import of release 0.1.0 kept no arm under full feedback.
        "arm": bool(choice.arms) and problem.arms.names_of(choice.arms) != names,
        "value": choice.value != record.value,
    }
    for field, differs in differences.items():
        if differs:
            detail = f"{problem.name!r} has a decision {decision.id!r} with another {field}."
            raise conflict("decision_conflict", f"{detail} Restore this log to another problem.")


def _events(problem: Problem, record: LogRecord, choice: Choice) -> list[Event]:
    """The feedback as it was sent, unless it does not amount to the record's outcome.

    The outcome has the last word, since that is the cell which someone would correct.
    """
    if record.status == "pending" or (record.status == "void" and not record.outcome_fields()):
        return []
    outcome = _outcome_of(problem, record, choice)
    time = from_datetime(record.answered_at or record.time)
    whole = Event(time, outcome.arms, outcome.values, outcome.actual, gradient=outcome.gradient)
    if not choice.note_by_arm:  # Otherwise the note says what it showed, whatever has changed.
        require_observed(problem, choice, whole)
    outside = value_out_of_range(problem, choice, [whole])
    if outside is not None and not problem.settings.clip:
        raise out_of_range(problem, choice, outside)

    events = [_event(problem, each, choice) for each in record.events or ()]
    # Twice the limit, since this problem's ids may be longer than those that the events first had.
    if len(events) > 1 and len(as_text(Outcome(events[:-1]))) > 2 * limits.EVENT_BYTES:
        raise invalid("too_many_events", "events: a decision takes at most 1 MB of them.")
    if record.status in _WAITING and any(each.late for each in events):
        raise invalid("invalid_request", "events: none is late while the decision is waiting.")
    if not events and (record.answered_at or record.status in ("applied", "held")):
        return [whole]
    if _agree(result_of(problem, choice, events), outcome):
        return events
    return [whole, *(each for each in events if each.late and choice.combine)]


def _outcome_of(problem: Problem, logged: LogRecord | LoggedEvent, choice: Choice) -> Result:
    return problem.feedback_model.read(logged, logged.outcome_fields(), choice)


def _event(problem: Problem, logged: LoggedEvent, choice: Choice) -> Event:
    heard = _outcome_of(problem, logged, choice)
    return Event(
        from_datetime(logged.time),
        heard.arms,
        heard.values,
        heard.actual,
        logged.event_id,
        logged.late,
        logged.metadata,
        logged.retry_id,
        list(heard.null_arms),
        gradient=heard.gradient,
    )


def _agree(one: Result, other: Result) -> bool:
    """A spreadsheet may have rounded the numbers."""
    if one.gradient != other.gradient:
        return False
    values = other.by_arm()
    return values.keys() == set(one.arms) and all(
        math.isclose(value, values[arm], rel_tol=1e-6, abs_tol=1e-9)
        for arm, value in one.by_arm().items()
    )


def _is_behind(
    problem: Problem,
    record: LogRecord,
    stored: Decision,
    choice: Choice,
    outcome: Outcome,
    events: list[Event],
) -> bool:
    """Whether the record has more than the stored decision. Raises if it has something else."""
    gained = len(events) - len(outcome.events)
    if record.status in _WAITING:
        return stored.status in _WAITING and gained > 0
    if stored.status in _WAITING and gained >= 0:
        return True
    if "void" in (stored.status, record.status):
        return False
    if not _agree(result_of(problem, choice, outcome.events), result_of(problem, choice, events)):
        raise conflict("feedback_conflict", f"Decision {stored.id!r} already has another outcome.")
    return False


def _keep_waiting(
    work: UnitOfWork,
    problem: Problem,
    decision: Decision,
    choice: Choice,
    outcome: Outcome,
    events: list[Event],
) -> Changeset:
    outcome.events = events
    provisional = hold(problem, choice, outcome)
    if events:
        decision = replace(decision, status="held", outcome=as_text(outcome))
    change = Changeset(decision, choice, provisional=provisional)
    segment = work.segment(problem, decision.segment)
    if decision.due is not None and decision.segment and segment is problem.unlearned:
        change.segment = replace(segment)  # It takes its place in the limit, as at a select.
    return change


def _settle(
    work: UnitOfWork,
    problem: Problem,
    record: LogRecord,
    decision: Decision,
    choice: Choice,
    outcome: Outcome,
    events: list[Event],
) -> Changeset:
    outcome.events = [each for each in events if not each.late]
    outcome.is_unanswered_foregone = not events and problem.feedback_model.is_foregone(choice)
    segment = work.admitted_segment(problem, decision.segment)
    teaches = not outcome.is_unanswered_foregone
    change = learn_now(work, problem, segment, decision, choice, outcome, teaches)
    # The report shows the changes that were found at the time, whatever this learner makes of it.
    began = from_datetime(min(record.change_began, record.time)) if record.change_began else None
    if outcome.events != events or outcome.change_began != began:
        outcome.events, outcome.changed, outcome.change_began = events, began is not None, began
        change.decision.outcome = as_text(outcome)
    return change
