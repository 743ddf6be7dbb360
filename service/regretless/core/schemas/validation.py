"""Validation errors in plain words. The input is never echoed: it may be a secret, or huge."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from regretless.core import limits
from regretless.core.errors import invalid
from regretless.core.schemas.fields import NAME_PATTERN, PRINTABLE_PATTERN

M = TypeVar("M", bound=BaseModel)

_SHOWN = 4
_MOST_FIELDS = 100
_MOST_INNER_FIELDS = 10 * limits.ARMS
_PATTERNS = {
    NAME_PATTERN: "use letters, digits, '.', '_' and '-', starting with a letter or digit",
    PRINTABLE_PATTERN: "must be printable text, with no control characters",
}
_MESSAGES = {
    "extra_forbidden": "unknown field; check its spelling, or remove it",
    "missing": "this field is required",
    "model_type": "must be a JSON object",
    "dict_type": "must be a JSON object",
    "float_type": "must be a JSON number",
    "finite_number": "must be a finite number",
    "timezone_aware": "must end in Z or an offset, such as 2030-01-31T12:00:00Z",
}
# pydantic names the branch of a union that it tried; users did not write those.
_BRANCHES = frozenset(
    ("constrained-float", "constrained-int", "constrained-str", "DeadlineSettings", "[key]")
)
_NEVER = "literal['never']"


def _is_branch(part: str) -> bool:
    return part in _BRANCHES or part.startswith(("function-after[", "function-before["))


def _is_other_branch(error: Mapping[str, Any]) -> bool:
    """Whether it only says that a faulty value is not "never", or not null, either."""
    return _NEVER in error["loc"] or error["type"] == "none_required"


def _message(error: Mapping[str, Any]) -> str:
    if error["type"] == "string_pattern_mismatch":
        return _PATTERNS.get(error["ctx"]["pattern"], error["msg"])
    if error["loc"][-1:] == ("DeadlineSettings",):
        return 'must be like {"seconds": 600, "default": 0}, or "never"'
    message: str = _MESSAGES.get(error["type"], error["msg"])
    return message.removeprefix("Value error, ").replace("Input should", "must")


def explain(errors: Sequence[Mapping[str, Any]], *within: str) -> str:
    by_field: dict[str, str] = {}
    errors = [error for error in errors if not _is_other_branch(error)]
    for error in errors[:_SHOWN]:
        parts = (str(part)[:200] for part in (*within, *error["loc"]))
        field = ".".join(part for part in parts if not _is_branch(part)) or "body"
        earlier = f"{by_field[field]}, or " if field in by_field else ""
        by_field[field] = earlier + _message(error)
    more = f" {len(errors) - _SHOWN:,} more faults follow." if len(errors) > _SHOWN else ""
    return " ".join(f"{field}: {message}." for field, message in by_field.items()) + more


def _require_few_members(fields: dict[str, Any]) -> None:
    """Count members first: pydantic would validate a million before refusing them as too many."""
    if len(fields) > _MOST_FIELDS:
        raise invalid("invalid_request", f"body: {len(fields):,} fields are too many.")
    for name, members in fields.items():
        if type(members) is not dict:
            continue
        if len(members) > limits.ARMS:
            detail = f"{name[:200]}: must have at most {limits.ARMS:,} entries."
            raise invalid("invalid_request", detail)
        if sum(len(each) for each in members.values() if type(each) is dict) > _MOST_INNER_FIELDS:
            raise invalid("invalid_request", f"{name[:200]}: its entries have too many fields.")


def validated(model: type[M], fields: Any) -> M:
    if type(fields) is dict:
        _require_few_members(fields)
    try:
        body: M = model.__pydantic_validator__.validate_python(fields)
    except ValidationError as error:
        # In a local, the errors would form a cycle with this frame, and keep the body in memory.
        detail = explain(error.errors(include_url=False, include_input=False))
        raise invalid("invalid_request", detail) from None
    return body
