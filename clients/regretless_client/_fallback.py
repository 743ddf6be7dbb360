"""The decision that stands in when the service gives none."""

from collections.abc import Mapping, Set
from typing import Any

from regretless_client._bodies import convert
from regretless_client._errors import InvalidRequestError
from regretless_client._replies import FALLBACK_ID, POINT, Choice, Decision
from regretless_client._values import is_collection


def fallback_decision(problem: object, fallback: object, value: Any) -> Decision | None:
    """The decision to return in an outage, or None if the caller gave no fallback.

    It is built before the request is sent, so a mistake in it shows at once and not in an outage.
    """
    if fallback is None:
        return None
    name = convert("problem", problem)
    if isinstance(fallback, Mapping):
        if value is not None:
            raise _invalid("`fallback` has the parameters' values. Leave `fallback_value` out.")
        return (
            Decision(name, FALLBACK_ID, POINT, dict(fallback), 1.0, "fallback")
            if fallback
            else None
        )
    arms = convert("fallback", fallback) if is_collection(fallback) else convert("arm", fallback)
    if arms in ("", []):
        return None
    if isinstance(arms, str):
        return Decision(name, FALLBACK_ID, arms, value, 1.0, "fallback", {arms: 1.0})
    if not (isinstance(arms, list) and all(isinstance(arm, str) for arm in arms)):
        raise _invalid("`fallback` is an arm's name, or a list of names for a slate or a duel.")

    values = [None] * len(arms) if value is None else _one_for_each(fallback, value, len(arms))
    choices = tuple(Choice(*pair, 1.0) for pair in zip(arms, values, strict=True))
    weights = {arm: arms.count(arm) / len(arms) for arm in arms}
    return Decision(name, FALLBACK_ID, arms[0], values[0], 1.0, "fallback", weights, choices)


def _one_for_each(fallback: object, value: Any, count: int) -> list[Any]:
    is_ordered = not (isinstance(fallback, set | frozenset) or isinstance(value, Set))
    if is_ordered and is_collection(value) and len(values := list(value)) == count:
        return values
    raise _invalid(
        f"With {count} arms in `fallback`, `fallback_value` must be a list of {count} values, "
        "in the same order."
    )


def _invalid(detail: str) -> InvalidRequestError:
    return InvalidRequestError(detail, "invalid_fallback")
