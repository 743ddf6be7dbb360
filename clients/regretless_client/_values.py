"""Values in the forms that Python, NumPy and pandas programs hold them, as plain JSON values.

NumPy and pandas are recognised by what their objects offer, and never imported. What cannot be
converted raises `TypeError` or `ValueError`, or is passed on for the service to refuse.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any, SupportsFloat
from uuid import UUID

from regretless_client._errors import InvalidRequestError

Convert = Callable[[Any], Any]

_SECOND = timedelta(seconds=1)
_SECONDS_A_DAY = 86_400
_EXACT_FLOATS = 2**53
_PANDAS_MISSING = ("NAType", "NaTType")


def plain(value: Any) -> Any:
    """Any value as JSON. A duration becomes seconds, and NaN, NaT and NA become None."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, Enum):
        return plain(value.value)
    if isinstance(value, float):
        return float(value) if value == value else None
    if isinstance(value, str | int):
        return value
    if type(value).__name__ in _PANDAS_MISSING:
        return None
    if isinstance(value, timedelta):
        return value / _SECOND
    if isinstance(value, date):
        return _timestamp(value)
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, Decimal) and value.as_tuple().exponent == 0:
        return int(value)  # It may be a long id from a database, which a float would round.
    if _has_named_entries(value):
        return mapping(value, plain)
    if hasattr(value, "tolist"):
        return _from_array(value)
    if isinstance(value, SupportsFloat):
        return plain(float(value))
    if is_collection(value):
        return listed(value, plain)
    raise TypeError(f"{type(value).__name__} is not a JSON type")


def _has_named_entries(value: Any) -> bool:
    """Whether it is a mapping, or a pandas Series that is a row and not a numbered column."""
    if isinstance(value, Mapping):
        return True
    return hasattr(value, "items") and any(isinstance(key, str) for key, _ in value.items())


def _from_array(value: Any) -> Any:
    """An array or one of its scalars. NumPy's `tolist` turns times into counts of nanoseconds."""
    kind = _array_kind(value)
    if kind not in ("m", "M"):
        unwrapped = value.tolist()
        # A long double has no Python type, and is given back as it was.
        return plain(float(value) if type(unwrapped) is type(value) else unwrapped)
    if value.ndim:
        return listed(value, plain)
    if kind == "m":
        return plain(float(value / value.dtype.type(1, "s")))
    moment = value.tolist()
    return plain(value.astype("datetime64[us]").tolist() if isinstance(moment, int) else moment)


def _array_kind(value: Any) -> str | None:
    """NumPy's letter for the type of the elements: "m" for durations, and "M" for times."""
    return getattr(getattr(value, "dtype", None), "kind", None)


def _timestamp(moment: date) -> str:
    if isinstance(moment, datetime) and moment.utcoffset() is None:
        raise InvalidRequestError(
            f"The time {moment} has no time zone. Add one, such as tzinfo=datetime.UTC.",
            "invalid_time",
        )
    return moment.isoformat()


def present(value: Any) -> Any:
    """`plain`, for a field where a NaN must not pass as None, which would drop or erase it."""
    converted = plain(value)
    if converted is None and value is not None:
        raise ValueError(f"it needs a value, not {value}")
    return converted


def number_or_missing(value: Any) -> Any:
    converted = plain(value)
    return int(converted) if type(converted) is bool else converted


def number(value: Any) -> Any:
    return number_or_missing(present(value))


def whole(value: Any) -> Any:
    """pandas holds a column of integers as floats once one of them is missing."""
    converted = plain(value)
    return int(converted) if type(converted) is float and converted.is_integer() else converted


def days(value: Any) -> Any:
    is_duration = isinstance(value, timedelta) or _array_kind(value) == "m"
    return present(value) / _SECONDS_A_DAY if is_duration else present(value)


def identifier(value: Any) -> Any:
    """An id as text. A whole number is its digits, whatever type holds it."""
    converted = plain(value)
    # pandas holds a column of integers as floats once one of them is missing.
    if type(converted) is float and converted.is_integer():
        if abs(converted) >= _EXACT_FLOATS:
            raise ValueError(f"the float {converted} may have lost digits of the id")
        converted = int(converted)
    return str(converted) if type(converted) is int else converted


def name(value: Any) -> Any:
    """A name as text. A number is written as JSON writes it, so 1 and 1.0 are two names."""
    converted = plain(value)
    return json.dumps(converted) if isinstance(converted, int | float) else converted


def is_collection(value: Any) -> bool:
    """Whether it holds several values and is no mapping. An array with no dimension holds one."""
    return (
        isinstance(value, Iterable)
        and not isinstance(value, str | bytes | bytearray | Mapping | Enum)
        and getattr(value, "ndim", 1) > 0
    )


def listed(values: Any, convert: Convert) -> Any:
    if not is_collection(values):
        return present(values)
    converted = list(map(convert, values))
    # Sort a set: its order differs between processes, and a request that reuses an id must be the
    # same as the first.
    return sorted(converted) if isinstance(values, set | frozenset) else converted


def mapping(entries: Any, convert: Convert) -> Any:
    """A mapping, a pandas Series or a named tuple, as a dictionary."""
    if hasattr(entries, "_asdict"):
        entries = entries._asdict()
    if not hasattr(entries, "items"):
        return plain(entries)
    converted = {
        key if type(key) is str else name(key): convert(value) for key, value in entries.items()
    }
    if len(converted) < len(entries.keys()):
        raise ValueError("it has the same name twice")
    return converted
