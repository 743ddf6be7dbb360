"""What callers can ask the committer for. Each runs one of `core`'s rules in a transaction."""

import secrets
from collections.abc import Sized
from contextlib import suppress
from typing import Any, ClassVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from regretless.core.decisions import flags, selecting
from regretless.core.decisions.feedback import give_feedback
from regretless.core.decisions.knowledge import knowledge_of
from regretless.core.decisions.restoring import restore
from regretless.core.errors import Refusal
from regretless.core.experiments.verdicts import concluded
from regretless.core.problems import editing, relearning
from regretless.core.problems.description import (
    ProblemDescription,
    describe,
    describe_damaged,
    summarise,
)
from regretless.core.schemas.declarations import Amendment, Declaration, RelearnRequest
from regretless.core.schemas.log_records import LogRecord
from regretless.core.schemas.requests import FeedbackRequest, SelectRequest
from regretless.core.times import from_datetime
from regretless.engine import costs, ids
from regretless.engine.unit_of_work import DatabaseUnitOfWork, learner_key
from regretless.store.rows import read_settings

_encode = msgspec.json.Encoder().encode


class Command(Struct, gc=False):
    """The fields say what `run` will read, so that a whole chunk's reads are fetched at once."""

    problem: str
    decision_id: str | None = None
    unit: str | None = None
    segment: str | None = None
    occurred: int | None = None
    """When the unit had the decision that is meant, if that is not its current one."""
    in_doubt: bool = False
    """An earlier try may have committed."""

    locks: ClassVar[bool] = True
    """It may change the problem or a learner."""
    repeatable: ClassVar[bool] = True
    """Running it again after a commit that did succeed gives a true answer."""
    is_background: ClassVar[bool] = False
    """Nobody waits for it. It stops at the meter's limit, and returns the command for the rest."""

    def run(self, work: DatabaseUnitOfWork) -> Any:
        raise NotImplementedError


def _work_on(*lists: Sized | None) -> float:
    return sum(len(names) for names in lists if names) / costs.NAMES_PER_UNIT


class Select(Command, kw_only=True):
    request: SelectRequest
    fresh_id: str
    """Minted before queueing, so that a commit whose outcome is unknown can be looked up."""

    locks = False

    @classmethod
    def of(cls, request: SelectRequest) -> "Select":
        return cls(
            request.problem,
            request.decision_id,
            request.unit,
            request.segment,
            request=request,
            fresh_id=ids.decision_id(),
        )

    def run(self, work: DatabaseUnitOfWork) -> bytes:
        problem = work.problems.problem(self.problem)
        if self.request.context or self.request.eligible:
            work.meter.done += _work_on(self.request.context, self.request.eligible)
        if self.in_doubt and (stored := work.decision(problem, self.fresh_id)):
            return _encode(selecting.repeat(work, problem, self.request, stored, "new"))
        return _encode(selecting.select(work, problem, self.request, self.fresh_id))


class EvaluateFlag(Command, kw_only=True):
    attributes: dict[str, Any]
    """The rest of OpenFeature's context. Only a learner that uses context looks at it."""
    fresh_id: str | None
    """None to look without deciding."""

    locks = False

    def run(self, work: DatabaseUnitOfWork) -> bytes:
        problem = work.problems.problem(self.problem)
        work.meter.done += _work_on(self.attributes)
        request = flags.as_select(problem, self.unit, self.segment, self.attributes)
        if self.fresh_id is None:
            return _encode(flags.peek(work, problem, request))
        return _encode(flags.evaluate(work, problem, request, self.fresh_id))


class Feedback(Command, kw_only=True):
    request: FeedbackRequest

    @classmethod
    def of(cls, request: FeedbackRequest) -> "Feedback":
        decision_id = request.decision_id or request.round_id
        occurred = from_datetime(request.occurred_at) if request.occurred_at else None
        return cls(
            request.problem, decision_id, request.unit, request.segment, occurred, request=request
        )

    def run(self, work: DatabaseUnitOfWork) -> bytes:
        if self.request.eligible:
            work.meter.done += _work_on(self.request.eligible)
        return _encode(give_feedback(work, work.problems.problem(self.problem), self.request))


class Restore(Command, kw_only=True):
    record: LogRecord

    @classmethod
    def of(cls, record: LogRecord) -> "Restore":
        return cls(record.problem, record.decision_id, record.unit, record.segment, record=record)

    def run(self, work: DatabaseUnitOfWork) -> bytes:
        work.meter.done += _work_on(self.record.eligible, self.record.events)
        return _encode(restore(work, work.problems.problem(self.problem), self.record))


class Describe(Command):
    locks = False

    def run(self, work: DatabaseUnitOfWork) -> ProblemDescription:
        try:
            problem = work.problems.problem(self.problem)
        except Refusal as damage:
            row = work.problems.row(self.problem)
            summary = summarise(row.name, read_settings(row.name, row.settings), row.segments)
            return describe_damaged(summary, damage)
        return describe(work, problem, self.segment)


class Declare(Command, kw_only=True):
    request: Declaration

    def run(self, work: DatabaseUnitOfWork) -> tuple[bool, ProblemDescription]:
        problems = work.problems
        is_new = self.problem not in problems.rows
        current = None if is_new else problems.problem(self.problem)
        definition = editing.declare(current, self.request, secrets.token_hex(32))
        return is_new, describe(work, work.judge(problems.define(self.problem, definition)), None)


class Amend(Command, kw_only=True):
    request: Amendment

    def run(self, work: DatabaseUnitOfWork) -> ProblemDescription:
        current = work.problems.problem(self.problem)
        problem = work.problems.define(self.problem, editing.amend(current, self.request))
        return describe(work, work.judge(problem), None)


class Conclude(Command, kw_only=True):
    winner: str | None

    def run(self, work: DatabaseUnitOfWork) -> ProblemDescription:
        problem = work.problems.problem(self.problem)
        definition = concluded(problem, knowledge_of(work, problem), self.winner, work.tick())
        return describe(work, work.problems.define(self.problem, definition), None)


class Reset(Command):
    repeatable = False

    def run(self, work: DatabaseUnitOfWork) -> ProblemDescription:
        """Of one segment if it names one, and otherwise of all."""
        problem = work.problems.problem(self.problem)
        if self.segment is None:
            problem = work.problems.define(self.problem, editing.reset(problem.definition))
            return describe(work, problem, None)
        blank = replace(problem.unlearned, reset_at=work.tick())
        if problem.definition.is_rebuilding:
            with suppress(Refusal):  # Past the limit on segments, the replay leaves it out anyway.
                work.put_next_segment(problem, self.segment, blank)
        if work.learners.exists(learner_key(problem, self.segment)):
            work.put_segment(problem, self.segment, blank)
        return describe(work, problem, self.segment)


class BeginRelearn(Command, kw_only=True):
    request: RelearnRequest
    expected: int
    """How many decisions the problem has ever had. Counting them is too slow for a transaction."""

    def run(self, work: DatabaseUnitOfWork) -> ProblemDescription:
        """One that is under way starts again."""
        problem, unfinished = work.problems.problem(self.problem), []
        if problem.definition.next_generation:
            with suppress(Refusal):  # Starting again is the remedy for a damaged one.
                unfinished = work.relearn(problem).voids
        relearn = relearning.begin(problem, self.request, unfinished, self.expected, work.tick())
        definition = editing.begin_relearn(problem.definition, self.request.void is not None)
        problem = work.problems.define(self.problem, definition)
        work.relearns.begin(problem, relearn)
        return describe(work, problem, None)


class Delete(Command):
    repeatable = False

    def run(self, work: DatabaseUnitOfWork) -> None:
        work.problems.delete(self.problem, work.tick())
