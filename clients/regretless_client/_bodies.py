"""Requests as bytes on the wire, with the ids that make sending them twice harmless."""

import json
import os
import time
from collections.abc import Mapping
from enum import Enum
from functools import partial
from typing import Any, NamedTuple

from regretless_client import _values
from regretless_client._errors import InvalidRequestError
from regretless_client._replies import FALLBACK_ID, Decision, Json


class Body(NamedTuple):
    """One select or feedback."""

    content: bytes
    echo: Mapping[str, Any]
    """The fields that its reply must repeat."""
    problem: str


def new_id() -> str:
    """A unique id. Ids sort by time, which keeps the service's index appending at one end."""
    # Not the `random` module: two processes that seed it alike would mint the same ids.
    return f"{time.time_ns() // 1000:014x}{os.urandom(8).hex()}"


def _settings(settings: Any) -> Any:
    return converted(settings) if hasattr(settings, "items") else _values.present(settings)


def _arms(arms: Any) -> Any:
    return _values.mapping(arms, _settings) if isinstance(arms, Mapping) else _names(arms)


def _metric(metric: Any) -> Any:
    """A problem has each metric's settings, and a feedback its value."""
    return converted(metric) if hasattr(metric, "items") else _values.number_or_missing(metric)


def _each(names: str, converter: _values.Convert) -> dict[str, _values.Convert]:
    return dict.fromkeys(names.split(), converter)


_names = partial(_values.listed, convert=_values.name)
_by_arm = partial(_values.mapping, convert=_values.number_or_missing)

# What each field holds, wherever it appears. Any other field is converted by `_values.present`.
_CONVERTERS: dict[str, _values.Convert] = {
    **_each("problem decision_id round_id event_id unit segment", _values.identifier),
    **_each("arm winner baseline control", _values.name),
    **_each("eligible fallback remove_arms reveals", _names),
    **_each("arms add_arms", _arms),
    **_each("loss reward actual default at_least at_most tolerance", _values.number),
    **_each("range features", partial(_values.listed, convert=_values.number)),
    **_each("losses rewards predictions", _by_arm),
    **_each("metadata tie probability occurred_at", _values.plain),
    "parameters": partial(_values.mapping, convert=_settings),
    "gradient": partial(_values.mapping, convert=_values.number),
    "count": _values.whole,
    "context": partial(_values.mapping, convert=_values.plain),
    **_each("deadline experiment", _settings),
    "metrics": partial(_values.mapping, convert=_metric),
    "retention_days": _values.days,
}
_UNENCODABLE = (TypeError, ValueError, OverflowError, RecursionError)
_to_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def convert(field: str, value: Any) -> Any:
    """One field's value as JSON."""
    try:
        return _CONVERTERS.get(field, _values.present)(value)
    except _UNENCODABLE as error:
        raise _unsendable(field, error) from error


def converted(fields: Mapping[str, Any]) -> Json:
    return {
        name: value if type(value) is str else convert(name, value)
        for name, value in fields.items()
    }


def given(fields: Mapping[str, Any]) -> Json:
    """The fields as JSON values, without those that are None or missing."""
    return {name: value for name, value in converted(fields).items() if value is not None}


def encode(fields: Json) -> bytes:
    try:
        return _to_json(fields).encode()
    except _UNENCODABLE as error:
        culprit = next((name for name in fields if not _is_encodable(fields[name])), "request")
        raise _unsendable(culprit, error) from error


def _is_encodable(value: Any) -> bool:
    try:
        _to_json(value).encode()
    except _UNENCODABLE:
        return False
    return True


def _unsendable(name: str, error: Exception) -> InvalidRequestError:
    return InvalidRequestError(f"`{name}` cannot be sent as JSON: {error}.", "not_json")


def as_fields(request: Any) -> Mapping[str, Any]:
    """An item of a batch: a mapping, a named tuple, or a row of a pandas table."""
    fields = request._asdict() if hasattr(request, "_asdict") else request
    if not hasattr(fields, "items"):
        raise InvalidRequestError(
            f"A batch's item is a mapping or a named tuple, not {type(request).__name__}. "
            "For a DataFrame, pass its itertuples(index=False).",
            "invalid_request",
        )
    return fields  # type: ignore[no-any-return]


def select_body(request: Mapping[str, Any]) -> Body:
    fields = given(request)
    if "decision_id" not in fields and "unit" not in fields:
        fields["decision_id"] = new_id()
    echo: Json = {name: fields[name] for name in ("problem", "decision_id") if name in fields}
    return Body(encode(fields), echo, str(fields.get("problem")))


def feedback_request(target: object, options: Mapping[str, Any]) -> Json:
    is_name = isinstance(target, str | int | Enum)
    return {"problem" if is_name else "decision": target, **options}


def feedback_body(request: Mapping[str, Any]) -> Body | None:
    """The body to send, or None for a fallback decision, which the service knows nothing about."""
    fields = dict(request)
    decision = fields.pop("decision", None)
    if isinstance(decision, Decision):
        fields["problem"], fields["decision_id"] = decision.problem, decision.decision_id
    elif decision is not None:
        raise InvalidRequestError(
            f"Feedback needs a Decision or a problem's name, not {type(decision).__name__}.",
            "invalid_decision",
        )
    fields = given(fields)
    if fields.get("decision_id") == FALLBACK_ID:
        return None
    if "event_id" not in fields and "round_id" not in fields:
        fields["retry_id"] = new_id()
    return Body(encode(fields), {}, str(fields.get("problem")))


def round_body(request: Mapping[str, Any]) -> Body:
    fields = {"round_id": new_id(), **given(request)}
    return Body(encode(fields), {}, str(fields.get("problem")))


def restore_body(problem: object, record: Mapping[str, Any]) -> Body:
    """A record is plain JSON already, and its nulls mean something."""
    fields = {**record, "problem": convert("problem", problem)}
    for about_its_problem in ("settings", "concluded"):
        fields.pop(about_its_problem, None)
    return Body(encode(fields), {}, str(fields["problem"]))


def reset_request(segment: object) -> Json | None:
    if segment is None:
        return None
    if not (fields := given({"segment": segment})):
        # Elsewhere a NaN means "no segment", but a reset with no segment would forget them all.
        raise InvalidRequestError(f"{segment} is not a segment's name.", "invalid_request")
    return fields


def relearn_request(void: Mapping[str, Any] | None, since: object) -> Json:
    """A None inside `void` is sent, to be refused: leaving it out would void more."""
    return {"void": None if void is None else with_api_names(converted(void)), "since": since}


def with_api_names(fields: Json) -> Json:
    """`from` cannot be a keyword in Python."""
    return {{"start": "from", "end": "to"}.get(name, name): each for name, each in fields.items()}


def flag_request(context: Any) -> Json:
    """OpenFeature keeps the unit and the segment among the attributes of the context."""
    attributes = convert("context", context)
    for attribute, field in (("targetingKey", "unit"), ("segment", "segment")):
        if isinstance(attributes, dict) and attribute in attributes:
            attributes[attribute] = convert(field, attributes[attribute])
    return {"context": attributes}
