"""All that one transaction reads and changes: the rules' `UnitOfWork`.

Reads are fetched ahead in bulk, and writes wait for `flush`, so the number of statements does not
grow with the number of requests. Anything that was not fetched ahead is read when asked for.
"""

from contextlib import suppress

from msgspec.structs import replace
from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from regretless.core.decisions.knowledge import knowledge_of
from regretless.core.decisions.records import Decision
from regretless.core.errors import Refusal, damaged_learner
from regretless.core.experiments.verdicts import judged
from regretless.core.problems.definition import Definition
from regretless.core.problems.problem import Problem
from regretless.core.problems.relearning import Relearn
from regretless.core.problems.segment import Segment
from regretless.core.problems.shared import is_segment
from regretless.core.totals import Increments
from regretless.core.unit_of_work import Changeset, UnitOfWork
from regretless.engine import costs
from regretless.engine.cache import Cache, LearnerKey
from regretless.engine.decisions import Decisions
from regretless.engine.learners import Learners
from regretless.engine.problems import Problems
from regretless.engine.relearns import Relearns
from regretless.learners.codec import is_finite
from regretless.store.statements import Statements


class NeedsLock(Exception):
    """A command must write a learner, but its problem was not locked for it."""


class DatabaseUnitOfWork(UnitOfWork):
    def __init__(
        self,
        connection: Connection,
        statements: Statements,
        cache: Cache,
        problems: Problems,
        totals: Increments,
    ) -> None:
        self.dialect = statements.dialect
        self.connection = connection
        self.problems = problems
        self.meter = problems.meter
        self.decisions = Decisions(connection, statements, self.meter)
        self.learners = Learners(connection, statements, cache, self.meter)
        self.relearns = Relearns(connection, statements, self.meter)
        self.totals = totals
        self.time = totals.now
        self.checks_each_state = False
        """Check each new state for NaN. That is costly, so usually only the last one is checked."""
        self._statements = statements

    def tick(self) -> int:
        self.time += 1
        return self.time

    def decision(self, problem: Problem, decision_id: str) -> Decision | None:
        return self.decisions.get((problem.id, decision_id))

    def decision_of(self, problem: Problem, unit: str) -> Decision | None:
        return self.decisions.get_for_unit((problem.id, unit))

    def segment(self, problem: Problem, name: str) -> Segment:
        try:
            return self.learners.get(problem, learner_key(problem, name)) or problem.blank(name)
        except Refusal as refusal:
            if refusal.code == "state_damaged" and problem.definition.is_rebuilding:
                return replace(problem.blank(name))  # Until the rebuilt one takes over.
            raise

    def relearn(self, problem: Problem) -> Relearn:
        return self.relearns.get(problem)

    def segment_count(self, problem: Problem) -> int:
        return self.problems.rows[problem.name].segments

    def add_decision(self, decision: Decision) -> None:
        self.meter.writes += 1
        self.decisions.add(decision)

    def update_decision(self, decision: Decision) -> None:
        self.meter.writes += 1
        self.decisions.update(decision)

    def put_segment(self, problem: Problem, name: str, segment: Segment) -> None:
        self._require_storable(problem, name, segment)
        self.meter.writes += 1
        key = learner_key(problem, name)
        if is_segment(name) and not self.learners.exists(key):
            self.problems.count_new_segment(problem.name)
        self.learners.put(problem, key, segment)

    def put_next_segment(self, problem: Problem, name: str, segment: Segment) -> None:
        """As `put_segment`, in the generation that a relearn is building."""
        self._require_storable(problem, name, segment)
        key = next_learner_key(problem, name)
        if is_segment(name) and not self.learners.exists(key):
            if self.relearn(problem).segments >= problem.most_segments:
                raise problem.too_many_segments()
            self.relearns.to_change(problem).segments += 1
        self.meter.writes += 1
        self.learners.put(problem, key, segment)

    def redefine(self, problem: Problem, definition: Definition) -> None:
        self.problems.define(problem.name, definition)

    def judge(self, problem: Problem) -> Problem:
        """A change of settings or of learners may bring a verdict or a roll-out, as outcomes do."""
        with suppress(Refusal):  # The evidence is damaged, which GET will say.
            if definition := judged(problem, knowledge_of(self, problem), self.tick()):
                return self.problems.define(problem.name, definition)
        return problem

    def _require_storable(self, problem: Problem, name: str, segment: Segment) -> None:
        if problem.name not in self.problems.locked:
            raise NeedsLock
        if self.checks_each_state and not is_finite(*segment.states()):
            raise damaged_learner(problem.name, name, "this outcome would make it overflow")

    def apply(self, problem: Problem, change: Changeset) -> None:
        if change.result is not None:
            outcomes = len(change.result[1].observations)
            self.meter.done += costs.LEARNING + outcomes / costs.OUTCOMES_PER_UNIT
        self.meter.done += costs.of_states(problem, change)
        UnitOfWork.apply(self, problem, change)
        if problem.definition.is_rebuilding and (change.result or change.answers_foregone):
            self.relearns.enqueue(problem, change.decision, *change.decision.read())

    def can_pass_over(self, error: Exception, writes: int) -> bool:
        """Whether background work may go on without the decision that raised this error.

        `writes` is what the meter showed before it. What a newer release wrote must stay as it is,
        for a replica of that release.
        """
        is_newer = isinstance(error, Refusal) and error.code == "newer_release"
        return not (is_newer or self.meter.writes != writes or isinstance(error, SQLAlchemyError))

    def flush(self) -> None:
        self.problems.flush()
        self.decisions.flush()
        self.learners.flush()
        self.relearns.flush()
        self._statements.add_totals(self.connection, self.totals.net_rows())


class NextGeneration:
    """The learners that a relearn is building."""

    def __init__(self, work: DatabaseUnitOfWork) -> None:
        self._work = work

    def segment(self, problem: Problem, name: str) -> Segment:
        stored = self._work.learners.get(problem, next_learner_key(problem, name))
        return stored or problem.blank(name)

    def segment_count(self, problem: Problem) -> int:
        return self._work.relearn(problem).segments


def learner_key(problem: Problem, segment: str) -> LearnerKey:
    return problem.id, problem.definition.generation, segment


def next_learner_key(problem: Problem, segment: str) -> LearnerKey:
    return problem.id, problem.definition.next_generation, segment
