"""A unit's earlier decisions, for feedback that names the unit and not the decision."""

from contextlib import suppress

from regretless.core.decisions.events import missing_arms, read_event
from regretless.core.decisions.records import Decision, Outcome
from regretless.core.errors import Refusal, invalid
from regretless.core.metrics.readings import has_only_metrics, sent_metrics
from regretless.core.problems.problem import Problem
from regretless.core.schemas.replies import FeedbackReply
from regretless.core.schemas.requests import FeedbackRequest
from regretless.core.times import MINUTE, SECOND
from regretless.core.unit_of_work import UnitOfWork

# Longer than anyone retries; after it, a unit's new decision may use an event_id again.
_RETRY_WINDOW = 10 * MINUTE
EARLIER_DECISIONS = 20
"""How many of a unit's earlier decisions are looked through."""


def earlier_id(decision: Decision, now: int, occurred: int | None = None) -> str | None:
    """The unit's previous decision, if feedback may be meant for it, or may have gone there."""
    is_later = occurred is not None and occurred < decision.time
    return decision.previous if is_later or now < decision.time + _RETRY_WINDOW else None


def held_at(work: UnitOfWork, problem: Problem, current: Decision, time: int) -> Decision | None:
    """The decision that the unit had at that time, if it had one and it is still kept."""
    decision: Decision | None = current
    for _ in range(EARLIER_DECISIONS + 1):
        if decision is None or decision.time <= time:
            return decision
        if decision.previous is None:
            # A time that is cut to the second can fall just before the decision that led to it.
            return decision if decision.time < time + SECOND else None
        decision = work.decision(problem, decision.previous)
    detail = f"The unit has had over {EARLIER_DECISIONS} decisions since. Send the decision_id."
    raise invalid("invalid_request", f"occurred_at: {detail}")


def sent_to_earlier(
    work: UnitOfWork, problem: Problem, current: Decision, request: FeedbackRequest, now: int
) -> FeedbackReply | None:
    """The reply, if this feedback was stored before the unit got its current decision."""
    key, later = request.event_id or request.retry_id, current
    for _ in range(EARLIER_DECISIONS if key else 0):
        decision_id = earlier_id(later, now)
        if not decision_id or not (decision := work.decision(problem, decision_id)):
            break
        # Feedback that does not fit the earlier decision is new, whatever id it carries.
        with suppress(Refusal):
            choice, outcome = decision.read()
            if has_only_metrics(request) and _has_metrics_of(outcome, request, key):
                return FeedbackReply("duplicate")
            for stored in outcome.events:
                if stored.key == key and now < stored.time + _RETRY_WINDOW:
                    event = read_event(problem, request, choice, now)
                    if stored.agrees_with(event):
                        missing = missing_arms(problem, choice, event)
                        return FeedbackReply("duplicate", missing=missing)
        later = decision
    return None


def _has_metrics_of(outcome: Outcome, request: FeedbackRequest, key: str | None) -> bool:
    stored = {name: each.sent for name, each in outcome.metrics.items() if each.key == key}
    return bool(stored) and stored.items() <= sent_metrics(request).items()
