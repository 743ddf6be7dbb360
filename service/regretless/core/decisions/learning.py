"""Teaching a learner one result: the only place where one learns."""

from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from regretless.core.decisions.distribution import plan_of
from regretless.core.decisions.knowledge import Knowledge, knowledge_for
from regretless.core.decisions.pooled_segments import pooled_states, shared_rows
from regretless.core.decisions.records import Choice, Decision, Outcome, Result, as_text
from regretless.core.decisions.results import result_of
from regretless.core.experiments.allocation import evidence_after, is_look_due
from regretless.core.experiments.provisional import release
from regretless.core.experiments.verdicts import judged
from regretless.core.metrics.readings import at_deadline
from regretless.core.metrics.usage import add_readings, usages_after
from regretless.core.problems.problem import Problem
from regretless.core.problems.segment import Segment
from regretless.core.problems.shared import EXPERIMENT, METRICS
from regretless.core.unit_of_work import Changeset, UnitOfWork
from regretless.learners import pooling
from regretless.learners.common.loss_scale import to_losses
from regretless.learners.interface import Round, State
from regretless.learners.pooling import Tie

T = TypeVar("T")


def settle(work: UnitOfWork, problem: Problem, decision: Decision) -> None:
    """Learn a decision whose time is up, from its held feedback or else its default."""
    choice, outcome = decision.read()
    segment = work.segment(problem, decision.segment)
    # Skip decisions made before a reset: learning them would undo it.
    is_forgotten = _was_reset_since(problem, segment, decision, choice)
    outcome.is_unanswered_foregone = problem.feedback_model.is_foregone(choice)
    teaches = not (is_forgotten or outcome.is_unanswered_foregone)
    change = learn_now(work, problem, segment, decision, choice, outcome, teaches)
    if readings := at_deadline(problem, outcome):
        add_readings(work, problem, change, outcome, readings, teaches)
    work.apply(problem, change)


def _was_reset_since(
    problem: Problem, segment: Segment, decision: Decision, choice: Choice
) -> bool:
    definition = problem.definition
    if choice.generation != definition.generation and not definition.is_relearned:
        return True
    return choice.segment_reset_at != segment.reset_at and decision.time < segment.reset_at


def learn_now(
    work: UnitOfWork,
    problem: Problem,
    segment: Segment,
    decision: Decision,
    choice: Choice,
    outcome: Outcome,
    teaches: bool = True,
) -> Changeset:
    """`learn`, in the generation that serves, where an outcome may bring a verdict."""
    known = knowledge_for(work, problem, decision.segment, segment)
    change = learn(problem, known, decision, choice, outcome, teaches)
    if EXPERIMENT in change.shared and is_look_due(change.shared[EXPERIMENT]):
        after = Knowledge(segment, known.shared | change.shared)
        change.definition = judged(problem, after, work.tick())
    return change


def learn(
    problem: Problem,
    known: Knowledge,
    decision: Decision,
    choice: Choice,
    outcome: Outcome,
    teaches: bool = True,
) -> Changeset:
    """What settling the decision with this outcome changes. It completes `outcome` on the way."""
    model, segment = problem.feedback_model, known.segment
    result = result_of(problem, choice, outcome.events)
    round_ = _as_round(problem, choice, result, decision.time) if teaches else None
    lesson = _lesson(problem, known, round_)

    def shares_now() -> dict[int, float]:
        eligible, state = problem.arms.members(choice.eligible).positions, problem.state_of(segment)
        shares = (
            plan_of(problem, state, eligible, None).probabilities if len(eligible) else eligible
        )
        return dict(zip(problem.arms.ids[eligible].tolist(), shares.tolist(), strict=True))

    outcome.changed = lesson.change_began is not None
    outcome.change_began = lesson.change_began and min(lesson.change_began, decision.time)
    outcome.own = model.own_outcome(choice, result, shares_now)
    provisional = release(outcome)
    status = "applied" if outcome.events else "defaulted"
    change = Changeset(replace(decision, status=status, outcome=as_text(outcome), due=None), choice)
    change.result = outcome, model.score(choice, result, outcome.own)
    change.provisional = provisional
    if teaches:
        learned, layout = segment.learned + choice.count, problem.layout
        change.segment = Segment(learned, layout, lesson.state, segment.reset_at, lesson.tie)
        change.shared = lesson.shared
        if choice.experiment_run and (after := evidence_after(problem, known, choice, result)):
            change.shared[EXPERIMENT] = problem.shared_row(after)
        if known.shared and round_ and (usages := usages_after(problem, known, round_)):
            change.shared[METRICS] = problem.shared_row(usages)
    return change


class _Lesson(Struct, gc=False):
    """The states after a round."""

    state: State
    tie: Tie | None
    change_began: int | None = None
    """If the round made the learner sure of a change."""
    shared: dict[str, Segment] = {}


def _lesson(problem: Problem, known: Knowledge, round_: Round | None) -> _Lesson:
    learner, state = problem.learner, problem.state_of(known.segment)
    if round_ is None:
        return _Lesson(state, problem.tie_of(known.segment))
    if (pooled := pooled_states(problem, known)) is None:
        after = learner.learn(state, round_)
        return _Lesson(after, None, _new_change(learner.changes(state), learner.changes(after)))
    taught = pooling.learn(learner, pooled, round_)
    began = _new_change(pooling.changes(learner, pooled), pooling.changes(learner, taught))
    return _Lesson(taught.state, taught.tie, began, shared_rows(problem, taught))


def _new_change(before: tuple[int, int], after: tuple[int, int]) -> int | None:
    return after[1] if after[0] > before[0] else None


def _as_round(problem: Problem, choice: Choice, result: Result, time: int) -> Round | None:
    """In positions and losses. None if the arms concerned have all been removed."""
    _, eligible, places, _ = problem.arms.members(choice.eligible)
    observed, values = _surviving(problem, result.arms, result.values)
    if not (observed or result.gradient) or not len(eligible):
        return None
    logged = choice.probabilities or [0.0] * len(choice.arms)
    chosen, probabilities = _surviving(problem, choice.arms, logged)
    _, higher_is_better, bounds = problem.feedback_model.measure
    round_ = Round(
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
    return problem.action_space.placed(round_, choice, result)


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
