"""Making decisions void: never to be learned or reported.

A decision is void as a whole, and whether or not its outcome has come. Voiding only those that had
feedback would leave a period's silences to be learned without its successes.
"""

from msgspec.structs import replace

from regretless.core.decisions.records import Choice, Decision, Outcome
from regretless.core.decisions.results import result_of
from regretless.core.problems.problem import Problem
from regretless.core.problems.relearning import Void
from regretless.core.unit_of_work import UnitOfWork


def covers(
    void: Void, problem: Problem, decision: Decision, choice: Choice, outcome: Outcome
) -> bool:
    if decision.received > void.asked:
        return False
    if void.start is not None and decision.time < void.start:
        return False
    if void.stop is not None and decision.time >= void.stop:
        return False
    if void.arm is None:
        return True
    shown = set(problem.feedback_model.expected_arms(choice))
    shown.update(*(event.arms for event in outcome.events))
    # By name, because an arm that was removed and added again has had two ids.
    return void.arm in problem.arms.names_of(shown)


def make_void(
    work: UnitOfWork, problem: Problem, decision: Decision, choice: Choice, outcome: Outcome
) -> None:
    """Its feedback stays in the log, and leaves the totals."""
    if decision.is_settled:
        result = result_of(problem, choice, outcome.events)
        score = problem.feedback_model.score(choice, result, outcome.own)
        work.totals.withdrawn.count_result(decision, choice, outcome, score)
    work.totals.withdrawn.count_other_series(decision, choice, outcome)
    work.totals.count_void(decision, choice)
    work.update_decision(replace(decision, status="void", due=None))
