"""Reading one feedback against its decision, in the terms that every feedback model shares."""

from regretless.core.decisions.records import Choice, Event
from regretless.core.errors import invalid, listed
from regretless.core.problems.problem import Problem
from regretless.core.schemas.requests import FeedbackRequest


def read_event(problem: Problem, request: FeedbackRequest, choice: Choice, now: int) -> Event:
    heard = problem.feedback_model.read(request, request.outcome_fields(), choice)
    event = Event(now, heard.arms, heard.values, heard.actual, request.event_id)
    event.metadata, event.gradient = request.metadata, heard.gradient
    # Otherwise the decision takes one outcome, and its own id is enough to recognise a retry.
    if choice.combine or request.unit:
        event.retry_id = request.retry_id
    if defaults_each_arm(problem, choice):
        event.null_arms = list(heard.null_arms)
    return event


def defaults_each_arm(problem: Problem, choice: Choice) -> bool:
    """Whether an arm that is left out was shown and met silence, rather than sat the round out."""
    return choice.default is not None and problem.feedback_model.defaults_each_arm


def require_observed(problem: Problem, choice: Choice, event: Event) -> None:
    model, names_of = problem.feedback_model, problem.arms.names_of
    if unobserved := model.unobserved_arms(choice, event.arms):
        unseen, shown = listed(names_of(unobserved)), listed(names_of(model.expected_arms(choice)))
        raise invalid("arm_not_observed", f"This decision did not show {unseen}. Report {shown}.")


def missing_arms(problem: Problem, choice: Choice, event: Event) -> list[str]:
    """The expected arms that sit this round out."""
    if event.arms is choice.arms:
        return []
    arms, expected = problem.arms, problem.feedback_model.expected_arms(choice)
    if defaults_each_arm(problem, choice):
        return arms.names_of(sorted(set(event.null_arms).intersection(expected)))
    reported = set(event.arms)
    return arms.names_of(each for each in expected if each not in reported and each in arms.by_id)
