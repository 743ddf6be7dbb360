"""What callers can ask the committer for. Each joins one of `core`'s rules to the ledger."""

import secrets
from typing import Any, ClassVar

import msgspec
from msgspec import Struct

from regretless.core import editing, flags, selecting
from regretless.core.declarations import Amendment, Declaration
from regretless.core.description import ProblemDescription, describe
from regretless.core.feedback import give_feedback
from regretless.core.requests import FeedbackRequest, SelectRequest
from regretless.engine import ids
from regretless.engine.ledger import Ledger

_encode = msgspec.json.Encoder().encode


class Command(Struct, gc=False):
    """The fields say what `run` will read, so that a whole chunk's reads are fetched at once."""

    problem: str
    decision_id: str | None = None
    unit: str | None = None
    segment: str | None = None
    in_doubt: bool = False
    """An earlier try may have committed."""

    locks: ClassVar[bool] = True
    """It may change the problem or a learner."""
    repeatable: ClassVar[bool] = True
    """Running it again after a commit that did succeed gives a true answer."""
    size: ClassVar[int] = 1
    """Its share of a transaction, counted in selects."""

    def run(self, ledger: Ledger) -> Any:
        raise NotImplementedError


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

    def run(self, ledger: Ledger) -> bytes:
        problem = ledger.catalogue.problem(self.problem)
        if self.in_doubt and (stored := ledger.decision(problem, self.fresh_id)):
            return _encode(selecting.repeat(ledger, problem, self.request, stored, "new"))
        return _encode(selecting.select(ledger, problem, self.request, self.fresh_id))


class EvaluateFlag(Command, kw_only=True):
    attributes: dict[str, Any]
    """The rest of OpenFeature's context. Only a contextual problem looks at it."""
    fresh_id: str | None
    """None to look without deciding."""

    locks = False

    def run(self, ledger: Ledger) -> bytes:
        problem = ledger.catalogue.problem(self.problem)
        request = flags.as_select(problem, self.unit, self.segment, self.attributes)
        if self.fresh_id is None:
            return _encode(flags.peek(ledger, problem, request))
        return _encode(flags.evaluate(ledger, problem, request, self.fresh_id))


class Feedback(Command, kw_only=True):
    request: FeedbackRequest

    @classmethod
    def of(cls, request: FeedbackRequest) -> "Feedback":
        decision_id = request.decision_id or request.round_id
        return cls(request.problem, decision_id, request.unit, request.segment, request=request)

    def run(self, ledger: Ledger) -> bytes:
        return _encode(give_feedback(ledger, ledger.catalogue.problem(self.problem), self.request))


class Describe(Command):
    locks = False

    def run(self, ledger: Ledger) -> ProblemDescription:
        problem = ledger.catalogue.problem(self.problem)
        ledger.segment(problem, self.segment or "")  # A damaged learner is an error here.
        return describe(ledger, problem, self.segment)


class Declare(Command, kw_only=True):
    request: Declaration

    def run(self, ledger: Ledger) -> tuple[bool, ProblemDescription]:
        catalogue = ledger.catalogue
        is_new = self.problem not in catalogue.rows
        current = None if is_new else catalogue.problem(self.problem).definition
        definition = editing.declare(current, self.request, secrets.token_hex(32))
        return is_new, describe(ledger, catalogue.define(self.problem, definition), None)


class Amend(Command, kw_only=True):
    request: Amendment

    def run(self, ledger: Ledger) -> ProblemDescription:
        current = ledger.catalogue.problem(self.problem).definition
        problem = ledger.catalogue.define(self.problem, editing.amend(current, self.request))
        return describe(ledger, problem, None)


class Reset(Command):
    repeatable = False

    def run(self, ledger: Ledger) -> ProblemDescription:
        current = ledger.catalogue.problem(self.problem).definition
        return describe(ledger, ledger.catalogue.define(self.problem, editing.reset(current)), None)


class Delete(Command):
    repeatable = False

    def run(self, ledger: Ledger) -> None:
        ledger.catalogue.delete(self.problem, ledger.tick())
