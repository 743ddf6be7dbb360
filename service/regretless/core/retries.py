"""Telling feedback that is sent again from feedback that is new."""

from regretless.core.book import Book
from regretless.core.decision import Choice, Decision, Event, Outcome
from regretless.core.errors import Refusal, conflict, invalid
from regretless.core.events import read_event
from regretless.core.problem import Problem
from regretless.core.requests import FeedbackRequest
from regretless.core.times import MINUTE

# Longer than anyone retries; after it, a unit's new decision may use an event_id again.
_RETRY_WINDOW = 10 * MINUTE


def is_duplicate(problem: Problem, choice: Choice, outcome: Outcome, event: Event) -> bool:
    """Refuses an event that contradicts a stored one."""
    if choice.combine is None:
        if not outcome.events:
            return False
        (earlier,) = outcome.events
        is_another = earlier.id and event.id and earlier.id != event.id
        if is_another or not earlier.agrees_with(event):
            raise _second_outcome(problem)
        return True

    if event.key is None:
        raise invalid(
            "event_id_required",
            "event_id: under deadline.combine each outcome needs its own, so that a retry "
            "is not counted twice.",
        )
    same = next((each for each in outcome.events if each.key == event.key), None)
    if same and not same.agrees_with(event):
        detail = (
            f"event_id {event.key!r} already has another value. Use a new one for each outcome."
        )
        raise conflict("feedback_conflict", detail)
    return same is not None


def _second_outcome(problem: Problem) -> Refusal:
    remedy = (
        "Only a decision that was selected under deadline.combine takes several."
        if problem.deadline and problem.deadline.combine
        else "To report several for one decision, set deadline.combine on the problem, and give "
        "each an event_id."
    )
    return conflict("feedback_conflict", f"This decision already has another outcome. {remedy}")


def reached_previous(
    book: Book, problem: Problem, decision: Decision, request: FeedbackRequest, now: int
) -> bool:
    """Whether this feedback by unit was stored just before the unit got its present decision."""
    key = request.event_id or request.retry_id
    previous = book.decision(problem, decision.previous) if key and decision.previous else None
    if previous is None:
        return False
    choice, outcome = previous.read()
    return any(
        earlier.key == key
        and now < earlier.time + _RETRY_WINDOW
        and earlier.agrees_with(read_event(problem, request, choice, now))
        for earlier in outcome.events
    )
