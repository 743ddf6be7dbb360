"""What the rules read, and the one way in which they write.

A rule first works out its whole `Changeset`, touching nothing, and applies it as its last step.
So a refusal leaves no trace. The engine's unit of work is a transaction; a test's is a few dicts.
"""

from abc import ABC, abstractmethod

from msgspec import Struct

from regretless.core.decisions.records import Choice, Decision, Outcome
from regretless.core.experiments.provisional import Revision
from regretless.core.feedback_models.scores import Score
from regretless.core.problems.definition import Definition
from regretless.core.problems.problem import Problem
from regretless.core.problems.relearning import Relearn
from regretless.core.problems.segment import Segment
from regretless.core.totals import Increments


class Changeset(Struct, gc=False):
    """All that one select, feedback or deadline does."""

    decision: Decision
    """As it is to be stored."""
    choice: Choice
    is_new: bool = False
    segment: Segment | None = None
    """The decision's learner, if that changes."""
    shared: dict[str, Segment] = {}
    """Those of the problem's shared states that change."""
    definition: Definition | None = None
    """If the problem's own changes, as at a verdict."""
    metrics: dict[str, float] = {}
    """The other metrics that count from now on."""
    provisional: Revision | None = None
    result: tuple[Outcome, Score] | None = None
    """If the decision is settled by this change."""
    answered_at: int | None = None
    """If this is a select's first feedback: its time."""
    is_first_late: bool = False
    """It is the first feedback to come after the decision's deadline."""
    answers_foregone: bool = False
    """It is feedback for a foregone decision that had been counted apart."""


class UnitOfWork(ABC):
    totals: Increments

    @abstractmethod
    def tick(self) -> int:
        """The time, a little later at each call, so that the log keeps its order."""

    @abstractmethod
    def decision(self, problem: Problem, decision_id: str) -> Decision | None: ...

    @abstractmethod
    def decision_of(self, problem: Problem, unit: str) -> Decision | None:
        """The unit's current decision."""

    @abstractmethod
    def segment(self, problem: Problem, name: str) -> Segment:
        """`problem.blank(name)` if none is stored. The name may be a shared state's."""

    @abstractmethod
    def segment_count(self, problem: Problem) -> int: ...

    def relearn(self, problem: Problem) -> Relearn:
        """The problem's latest. Only a unit of work that can begin one is ever asked."""
        raise NotImplementedError

    @abstractmethod
    def add_decision(self, decision: Decision) -> None:
        """If it is sticky, it takes its unit over from any earlier one."""

    @abstractmethod
    def update_decision(self, decision: Decision) -> None:
        """Only its status, outcome and deadline can have changed."""

    @abstractmethod
    def put_segment(self, problem: Problem, name: str, segment: Segment) -> None: ...

    @abstractmethod
    def redefine(self, problem: Problem, definition: Definition) -> None: ...

    def admitted_segment(self, problem: Problem, name: str) -> Segment:
        """The segment, unless it would be a new one past the limit."""
        segment = self.segment(problem, name)
        is_new = name and segment is problem.unlearned
        if is_new and self.segment_count(problem) >= problem.most_segments:
            raise problem.too_many_segments()
        return segment

    def apply(self, problem: Problem, change: Changeset) -> None:
        decision, choice, totals = change.decision, change.choice, self.totals
        if change.segment is not None:  # First, because only the learners' writes can refuse.
            self.put_segment(problem, decision.segment, change.segment)
        for name, state in change.shared.items():
            self.put_segment(problem, name, state)
        if change.definition is not None:
            self.redefine(problem, change.definition)
        if change.is_new:
            self.add_decision(decision)
            totals.count_decision(decision, choice)
        else:
            self.update_decision(decision)
        if change.answered_at is not None:
            totals.count_answer(decision, choice, change.answered_at)
        if change.is_first_late:
            totals.count_late(decision, choice)
        if change.answers_foregone:
            totals.count_as_learned(decision, choice)
        if change.result is not None:
            totals.count_result(decision, choice, *change.result)
        for name, value in change.metrics.items():
            totals.count_value(decision, choice, name, value)
        if change.provisional is not None:
            totals.revise_provisional(decision, choice, *change.provisional)
