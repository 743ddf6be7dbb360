"""A problem as an OpenFeature flag: one arm for one unit."""

import json
from typing import Any, Literal

from msgspec import Struct

from regretless.core import limits
from regretless.core.book import Book
from regretless.core.definition import Arm
from regretless.core.errors import invalid
from regretless.core.explain import validated
from regretless.core.offer import make_offer
from regretless.core.problem import Problem, value_of
from regretless.core.requests import SelectRequest
from regretless.core.selecting import is_eligible, is_sticky, select


class Flag(Struct):
    key: str
    value: Any
    variant: str
    reason: Literal["SPLIT"]
    metadata: dict[str, str | float]


def as_select(
    problem: Problem, unit: str | None, segment: str | None, attributes: dict[str, Any]
) -> SelectRequest:
    """One context is sent to every flag, so what a problem has no use for is left out."""
    context = None
    if problem.uses_context:
        context = {
            name: each
            for name, each in attributes.items()
            if isinstance(each, int | float)
            or (isinstance(each, str) and len(each) <= limits.LABEL)
        }
    fields = {"problem": problem.name, "unit": unit, "segment": segment, "context": context}
    return validated(SelectRequest, fields)


def evaluate(book: Book, problem: Problem, request: SelectRequest, fresh_id: str) -> Flag:
    _require_one_arm(problem)
    reply = select(book, problem, request, fresh_id)
    arm = problem.arm_by_id[problem.id_by_name[reply.arm]]
    return _flag(problem, arm, {"decision_id": reply.decision_id, "probability": reply.probability})


def peek(book: Book, problem: Problem, request: SelectRequest) -> Flag:
    """The unit's current arm, or else the leading one, without making a decision."""
    _require_one_arm(problem)
    held = book.decision_of(problem, request.unit) if request.unit else None
    if held and is_sticky(problem, held, book.tick()) and is_eligible(problem, held, None):
        choice, _ = held.read()
        assert choice.probabilities
        metadata = {"decision_id": held.id, "probability": choice.probabilities[0]}
        return _flag(problem, problem.arm_by_id[choice.arms[0]], metadata)
    offer = make_offer(problem, book.segment(problem, request.segment or ""), None, request.context)
    return _flag(problem, problem.arm_by_id[offer.ids.item(offer.played.argmax())], {})


def _require_one_arm(problem: Problem) -> None:
    if problem.kind in ("slate", "duel", "blend"):
        detail = f"{problem.name!r} chooses several arms at once, and a flag has one. Use /select."
        raise invalid("not_a_flag", detail)


def _flag(problem: Problem, arm: Arm, metadata: dict[str, Any]) -> Flag:
    value: Any = arm.name if arm.value is None else value_of(arm)
    # Typed SDKs refuse 1 where a float is asked for, so among fractions it is sent as 1.0.
    if problem.has_fractions and type(number := json.loads(arm.value or "null")) is int:
        value = float(number) if abs(number) <= 2**53 else value
    return Flag(problem.name, value, arm.name, "SPLIT", metadata)
