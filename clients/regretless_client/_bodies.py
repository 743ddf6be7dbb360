"""Callers' values as bytes on the wire, with the ids that make sending them twice harmless."""

import json
import os
import time
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, SupportsFloat

from regretless_client._errors import InvalidRequestError
from regretless_client._replies import FALLBACK_ID, Decision, Json


def new_id() -> str:
    """A unique id. Ids sort by time, which keeps the service's index appending at one end."""
    # Not the `random` module: two processes that seed it alike would mint the same ids.
    return f"{time.time_ns() // 1000:014x}{os.urandom(8).hex()}"


def timestamp(moment: datetime) -> str:
    if moment.utcoffset() is None:
        raise InvalidRequestError(
            f"The time {moment} has no time zone. Add one, such as tzinfo=datetime.UTC.",
            "invalid_time",
        )
    return moment.isoformat()


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy's scalars and arrays, without importing NumPy.
        return value.tolist()
    if isinstance(value, datetime):
        return timestamp(value)
    if isinstance(value, SupportsFloat):
        return float(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes | bytearray):
        # A set's order differs between processes, and a repeated id must repeat its inputs.
        return sorted(value) if isinstance(value, set | frozenset) else list(value)
    raise TypeError(f"{type(value).__name__} is not a JSON type")


_to_json = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain
).encode
_UNENCODABLE = (TypeError, ValueError, RecursionError)


def encode(fields: Mapping[str, Any]) -> bytes:
    try:
        return _to_json(fields).encode()
    except _UNENCODABLE as error:
        culprit = next((name for name in fields if not _is_encodable(fields[name])), "request")
        raise InvalidRequestError(
            f"`{culprit}` cannot be sent as JSON: {error}.", "not_json"
        ) from error


def _is_encodable(value: Any) -> bool:
    try:
        _to_json(value).encode()
    except _UNENCODABLE:
        return False
    return True


def _given(request: Mapping[str, Any]) -> Json:
    return {name: value for name, value in request.items() if value is not None}


def select_body(request: Mapping[str, Any]) -> bytes:
    fields = _given(request)
    if "decision_id" not in fields and "unit" not in fields:
        fields["decision_id"] = new_id()
    return encode(fields)


def feedback_request(target: Decision | str, options: Mapping[str, Any]) -> Json:
    return {"problem" if isinstance(target, str) else "decision": target, **options}


def feedback_body(request: Mapping[str, Any]) -> bytes | None:
    """None when the decision was a fallback, which the service knows nothing about."""
    fields = _given(request)
    decision = fields.pop("decision", None)
    if isinstance(decision, Decision):
        fields["problem"], fields["decision_id"] = decision.problem, decision.decision_id
    elif decision is not None:
        raise InvalidRequestError(
            f"Feedback needs a Decision or a problem's name, not {type(decision).__name__}.",
            "invalid_decision",
        )
    if fields.get("decision_id") == FALLBACK_ID:
        return None
    if "event_id" not in fields and "round_id" not in fields:
        fields["retry_id"] = new_id()
    return encode(fields)


def with_round_id(request: Mapping[str, Any]) -> Json:
    return {"round_id": new_id(), **_given(request)}
