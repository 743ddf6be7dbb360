"""Time is whole microseconds since 1970, in UTC."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache

from regretless.core.errors import invalid

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_CLOCK_SKEW = 5 * MINUTE
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)


def from_datetime(moment: datetime) -> int:
    return (moment - _EPOCH) // _TICK


def check_time(field: str, time: int, now: int) -> None:
    if time > now + _CLOCK_SKEW:
        raise invalid("invalid_request", f"{field} is in the future. Check its time zone.")


def to_text(time: int) -> str:
    """RFC 3339."""
    return f"{_second_as_text(time // SECOND)}.{time % SECOND:06}Z"


@lru_cache(64)  # A log has many records a second.
def _second_as_text(second: int) -> str:
    return (_EPOCH + timedelta(seconds=second)).isoformat().removesuffix("+00:00")
