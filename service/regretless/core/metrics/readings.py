"""Hearing a decision's other metrics. Each comes once, with the objective or apart from it.

One counts as soon as it comes, unless it has a default. It then waits for the deadline, so that
the errors which are reported do not count before the silences between them.
"""

from msgspec.structs import replace

from regretless.core.decisions.records import Choice, Decision, Outcome, Reading
from regretless.core.errors import conflict, invalid, listed
from regretless.core.problems.problem import Problem
from regretless.core.schemas.log_records import LogRecord
from regretless.core.schemas.replies import FeedbackStatus
from regretless.core.schemas.requests import FeedbackRequest

Readings = dict[str, Reading]


def sent_metrics(request: FeedbackRequest) -> dict[str, float]:
    return {name: value for name, value in (request.metrics or {}).items() if value is not None}


def has_only_metrics(request: FeedbackRequest) -> bool:
    return bool(request.metrics and sent_metrics(request)) and not request.outcome_fields()


def new_readings(
    problem: Problem, request: FeedbackRequest, decision: Decision, choice: Choice, outcome: Outcome
) -> Readings:
    """Those that the decision does not have yet. Raises a Refusal if one contradicts it."""
    key = (request.event_id or request.retry_id) if request.unit else None
    readings = {}
    for name, value in sent_metrics(request).items():
        stored = outcome.metrics.get(name)
        if stored and stored.sent is not None:
            if stored.sent != value:
                detail = f"This decision already has another {name!r}. Send each metric once."
                raise conflict("feedback_conflict", detail)
            continue
        _require_declared(problem, name)
        counted = value if _counts_now(problem, name, decision) else None
        readings[name] = Reading(value, stored.counted if stored else counted, key)
    _require_one_round(choice, readings)
    return readings


def _require_declared(problem: Problem, name: str) -> None:
    if name not in (declared := problem.settings.metrics):
        has = f"Its metrics are {listed(declared, 16)}" if declared else "It has none"
        detail = f"{problem.name!r} has no metric {name!r}. {has}; declare more under metrics."
        raise invalid("unknown_metric", f"metrics: {detail}")


def _require_one_round(choice: Choice, readings: Readings) -> None:
    if readings and (len(choice.arms) != 1 or choice.count > 1):
        raise invalid("invalid_request", "metrics: they belong to one arm in one round.")


def _counts_now(problem: Problem, name: str, decision: Decision) -> bool:
    settings = problem.settings.metrics.get(name)
    waits = decision.due is not None and settings is not None and settings.default is not None
    return not waits and decision.status != "void"


def status_of(decision: Decision, outcome: Outcome, readings: Readings) -> FeedbackStatus:
    """Of a feedback that brought only these."""
    if newly_counted(outcome, readings):
        return "applied"
    return "late" if decision.due is None else "held"


def at_deadline(problem: Problem, outcome: Outcome) -> Readings:
    """Those that waited for it, and the defaults of those that did not come."""
    defaults = {
        name: Reading(None, settings.default)
        for name, settings in problem.settings.metrics.items()
        if settings.default is not None and name not in outcome.metrics
    }
    held = {name: at for name, at in outcome.metrics.items() if at.counted is None}
    return defaults | {name: replace(at, counted=at.sent) for name, at in held.items()}


def restored_readings(
    problem: Problem, record: LogRecord, decision: Decision, choice: Choice, outcome: Outcome
) -> Readings:
    """Those in a record of the log that add to the decision."""
    readings, late = {}, record.late_metrics or {}
    for name, value in (record.metrics or {}).items():
        stored = outcome.metrics.get(name)
        counted = value if _counts_now(problem, name, decision) else None
        if value is not None and (not stored or (stored.counted is None and counted is not None)):
            readings[name] = Reading(late.get(name, value), counted)
    _require_one_round(choice, readings)
    return readings


def newly_counted(outcome: Outcome, readings: Readings) -> dict[str, float]:
    before = outcome.counted_metrics()
    return {
        name: each.counted
        for name, each in readings.items()
        if each.counted is not None and name not in before
    }
