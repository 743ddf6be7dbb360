"""Teaching a learner one result: the only place where one learns."""

from typing import TypeVar

from msgspec.structs import replace

from regretless.core.decisions.distribution import plan_of
from regretless.core.decisions.records import Choice, Decision, Outcome, Result, as_text
from regretless.core.decisions.results import result_of
from regretless.core.problems.problem import Problem
from regretless.core.problems.segment import Segment
from regretless.core.unit_of_work import Changeset, UnitOfWork
from regretless.learners.common.loss_scale import to_losses
from regretless.learners.interface import Round

T = TypeVar("T")


def settle(work: UnitOfWork, problem: Problem, decision: Decision) -> None:
    """Learn a decision whose time is up, from its held feedback or else its default."""
    choice, outcome = decision.read()
    segment = work.segment(problem, decision.segment)
    # Skip decisions made before a reset: learning them would undo it.
    is_forgotten = _was_reset_since(problem, segment, decision, choice)
    outcome.is_unanswered_foregone = problem.feedback_model.is_foregone(choice)
    teaches = not (is_forgotten or outcome.is_unanswered_foregone)
    work.apply(problem, learn(problem, segment, decision, choice, outcome, teaches))


def _was_reset_since(
    problem: Problem, segment: Segment, decision: Decision, choice: Choice
) -> bool:
    definition = problem.definition
    if choice.generation != definition.generation and not definition.is_relearned:
        return True
    return choice.segment_reset_at != segment.reset_at and decision.time < segment.reset_at


def learn(
    problem: Problem,
    segment: Segment,
    decision: Decision,
    choice: Choice,
    outcome: Outcome,
    teaches: bool = True,
) -> Changeset:
    """What settling the decision with this outcome changes. It completes `outcome` on the way."""
    learner, model = problem.learner, problem.feedback_model
    result = result_of(problem, choice, outcome.events)
    before = after = problem.state_of(segment)
    if teaches and (round_ := _as_round(problem, choice, result, decision.time)):
        after = learner.learn(before, round_)

    def shares_now() -> dict[int, float]:
        eligible = problem.arms.members(choice.eligible).positions
        shares = (
            plan_of(problem, before, eligible, None).probabilities if len(eligible) else eligible
        )
        return dict(zip(problem.arms.ids[eligible].tolist(), shares.tolist(), strict=True))

    changes, began = learner.changes(after)
    outcome.changed = changes > learner.changes(before)[0]
    outcome.change_began = min(began, decision.time) if outcome.changed else None
    outcome.own = model.own_outcome(choice, result, shares_now)
    status = "applied" if outcome.events else "defaulted"
    change = Changeset(replace(decision, status=status, outcome=as_text(outcome), due=None), choice)
    change.result = outcome, model.score(choice, result, outcome.own)
    if teaches:
        change.segment = Segment(
            segment.learned + choice.count, problem.arms.layout, after, segment.reset_at
        )
    return change


def _as_round(problem: Problem, choice: Choice, result: Result, time: int) -> Round | None:
    """In positions and losses. None if the arms concerned have all been removed."""
    _, eligible, places, _ = problem.arms.members(choice.eligible)
    observed, values = _surviving(problem, result.arms, result.values)
    if not observed or not len(eligible):
        return None
    logged = choice.probabilities or [0.0] * len(choice.arms)
    chosen, probabilities = _surviving(problem, choice.arms, logged)
    _, higher_is_better, bounds = problem.feedback_model.measure
    return Round(
        eligible,
        chosen,
        None if choice.probabilities is None else probabilities,
        observed,
        to_losses(values, higher_is_better, None if problem.learner.scale_free else bounds),
        choice.note(places),
        choice.context,
        result.actual,
        choice.count,
        slots=_slots(problem, choice),
        time=time,
    )


def _slots(problem: Problem, choice: Choice) -> list[tuple[int, float]]:
    if choice.slot_probabilities is None:
        return []
    return _surviving(problem, choice.arms, list(enumerate(choice.slot_probabilities)))[1]


def _surviving(problem: Problem, arms: list[int], values: list[T]) -> tuple[list[int], list[T]]:
    """The positions of those arms that are still live, and their values."""
    position = problem.arms.position_by_id
    try:
        return [position[arm] for arm in arms], values
    except KeyError:
        problem.arms.names_of(arms)  # Refuses an arm that never existed, which only damage gives.
        kept = [place for place, arm in enumerate(arms) if arm in position]
        return [position[arms[place]] for place in kept], [values[place] for place in kept]
