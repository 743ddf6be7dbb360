"""Time is whole microseconds since 1970, in UTC."""

from datetime import UTC, datetime, timedelta

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)


def from_datetime(moment: datetime) -> int:
    return (moment - _EPOCH) // _TICK


def to_text(time: int) -> str:
    """RFC 3339."""
    return (_EPOCH + time * _TICK).isoformat(timespec="microseconds").replace("+00:00", "Z")
