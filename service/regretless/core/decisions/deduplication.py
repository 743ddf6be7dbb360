"""Telling feedback that is sent again from feedback that is new."""

from regretless.core.decisions.records import Choice, Event, Outcome
from regretless.core.errors import Refusal, conflict, invalid
from regretless.core.problems.problem import Problem


def is_duplicate(problem: Problem, choice: Choice, outcome: Outcome, event: Event) -> bool:
    """Whether this event is already stored. Raises a Refusal if it contradicts a stored one."""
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
