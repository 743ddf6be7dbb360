"""A problem as an OpenFeature flag: one arm for one unit."""

import json
from itertools import islice
from typing import Any, Literal

from msgspec import Struct
from pydantic import TypeAdapter

from regretless.core import limits
from regretless.core.decisions.distribution import distribution_of
from regretless.core.decisions.knowledge import knowledge_for
from regretless.core.decisions.selecting import is_eligible, is_sticky, select
from regretless.core.errors import invalid
from regretless.core.problems.arms import value_of
from regretless.core.problems.definition import Arm
from regretless.core.problems.problem import Problem
from regretless.core.schemas.fields import Body, Label, LongIdentifier
from regretless.core.schemas.parameters import Point
from regretless.core.schemas.requests import ContextValue, SelectRequest
from regretless.core.schemas.validation import validated
from regretless.core.unit_of_work import UnitOfWork

# However the names are escaped, this many of this length fit in a decision's metadata.
_IGNORED_NAMES = 10
_IGNORED_NAME_LENGTH = 64
# Enough to fill both the context and the list of ignored names. A body has room for a million.
_ATTRIBUTES_EXAMINED = 4 * limits.CONTEXT_NAMES

_is_segment = TypeAdapter(LongIdentifier).validator.isinstance_python
_is_attribute = TypeAdapter(
    tuple[Label, ContextValue | bool], config=Body.model_config
).validator.isinstance_python


class Flag(Struct):
    key: str
    value: Any
    variant: str
    reason: Literal["SPLIT", "STATIC"]
    """`SPLIT` is a logged decision. `STATIC` is the leading arm, and no decision was made."""
    metadata: dict[str, str | float]


def screen(sent: dict[str, Any]) -> tuple[str | None, dict[str, Any]]:
    """The segment and the other attributes, with None as the value of those that cannot be used.

    An application sends one context to all its flags, and may not control what is in it. So an
    attribute that /select would refuse is left out here, and the flag is evaluated without it.
    """
    segment, usable, ignored = sent.get("segment"), dict[str, Any](), []
    if segment in (None, ""):
        segment = None
    elif _is_segment(segment):
        segment = str(segment)
    else:
        segment, ignored = None, ["segment"]
    others = (
        (name, value)
        for name, value in sent.items()
        if value is not None and name not in ("targetingKey", "segment")
    )
    for name, value in islice(others, _ATTRIBUTES_EXAMINED):
        if len(usable) < limits.CONTEXT_NAMES and _is_attribute((name, value)):
            usable[name] = value
        else:
            ignored.append(name)
    return segment, usable | dict.fromkeys(ignored[:_IGNORED_NAMES])


def as_select(
    problem: Problem, unit: str | None, segment: str | None, attributes: dict[str, Any]
) -> SelectRequest:
    """`attributes` are as `screen` gives them. Only a learner that uses context reads them."""
    context = {name: value for name, value in attributes.items() if value is not None}
    ignored = [
        name[:_IGNORED_NAME_LENGTH]
        for name in attributes
        if name not in context and (problem.learner.uses_context or name == "segment")
    ]
    fields = {
        "problem": problem.name,
        "unit": unit,
        "segment": segment,
        "context": context if problem.learner.uses_context else None,
        "metadata": {"ignored_attributes": ignored} if ignored else None,
    }
    return validated(SelectRequest, fields)


def evaluate(work: UnitOfWork, problem: Problem, request: SelectRequest, fresh_id: str) -> Flag:
    _require_one_arm(problem)
    reply = select(work, problem, request, fresh_id)
    # The only metadata is the list of ignored attributes. A repeat reads no attributes at all.
    if request.metadata is not None and reply.assignment != "repeated":
        work.totals.count_ignored_attributes(problem.id, work.tick())
    arm = problem.arms.by_id[problem.arms.id_by_name[reply.arm]]
    metadata = {"decision_id": reply.decision_id, "probability": reply.probability}
    return _flag(problem, arm, metadata, reply.value if isinstance(reply.value, dict) else None)


def peek(work: UnitOfWork, problem: Problem, request: SelectRequest) -> Flag:
    """The unit's current arm, or else the leading one, without making a decision."""
    _require_one_arm(problem)
    held = work.decision_of(problem, request.unit) if request.unit else None
    if held and is_sticky(problem, held, work.tick()) and is_eligible(problem, held, None):
        choice, _ = held.read()
        assert choice.probabilities
        metadata = {"decision_id": held.id, "probability": choice.probabilities[0]}
        return _flag(problem, problem.arms.by_id[choice.arms[0]], metadata, choice.value)
    name = request.segment or ""
    known = knowledge_for(work, problem, name, work.segment(problem, name))
    played = distribution_of(problem, known, None, request.context)
    leader = problem.arms.by_id[played.ids.item(played.probabilities.argmax())]
    point = problem.action_space.recommended(problem.learner, played.state)
    return _flag(problem, leader, {}, point)


def _require_one_arm(problem: Problem) -> None:
    if not problem.action_space.chooses_one_arm:
        detail = f"{problem.name!r} chooses several arms at once, and a flag has one. Use /select."
        raise invalid("not_a_flag", detail)


def _flag(problem: Problem, arm: Arm, decision: dict[str, Any], point: Point | None) -> Flag:
    value: Any = point or (arm.name if arm.value is None else value_of(arm))
    # Typed SDKs refuse 1 where a float is asked for, so among fractions it is sent as 1.0.
    if problem.arms.have_fractions and type(number := json.loads(arm.value or "null")) is int:
        value = float(number) if abs(number) <= 2**53 else value
    return Flag(problem.name, value, arm.name, "SPLIT" if decision else "STATIC", decision)
