"""Dates and times as people write them. One column keeps to one style."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache

ISO, UNIX, SPREADSHEET = "ISO 8601", "Unix time", "a spreadsheet's day number"

_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", re.I)
_CLOCK = re.compile(
    r"(?:T|,? +(?:at )?)(?P<hour>\d\d?):(?P<rest>\d\d(?::\d\d(?:[.,]\d+)?)?)\s*(?P<half>[AP]M)?"
    r"\s*(?P<utc>Z|UTC|GMT)?(?P<offset>[-+]\d\d(?::?\d\d)?)?$",
    re.I,
)
# Dates are compared with a slash for each separator, and months' names cut to three letters.
_SEPARATORS = re.compile(r"(?:(?<=\d)(?:st|nd|rd|th))?[-/., ]+")
_MONTH = re.compile(r"(?<=[A-Za-z]{3})[a-z]+")
_ANY_ORDER = ("%Y/%m/%d", "%Y/%m", "%m/%Y", "%d/%b/%Y", "%d/%b/%y", "%b/%d/%Y", "%b/%Y", "%Y/%b/%d")
_DAY_FIRST, _MONTH_FIRST = ("%d/%m/%Y", "%d/%m/%y"), ("%m/%d/%Y", "%m/%d/%y")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_LOOKS_DATED = re.compile(r"\d{1,4}([-/.])\w+\1\d{2,4}\b|\d{4}-\w|(\d+\.? )?[^\W\d]{3,}\W+.*\d{4}")


def looks_dated(cell: str) -> bool:
    return bool(_LOOKS_DATED.match(cell))


def styles_of(cells: Iterable[str]) -> list[str]:
    """The styles that read the most of these cells, if any reads one."""
    distinct = set(cells)
    # Nobody writes the month first with dots.
    month_first = () if all("." in cell[:3] for cell in distinct) else _MONTH_FIRST
    best, most = [], 0
    for style in (ISO, UNIX, SPREADSHEET, *_ANY_ORDER, *_DAY_FIRST, *month_first):
        read = sum(parse_time(cell, style) is not None for cell in distinct)
        if read == len(distinct) and style in (ISO, UNIX, SPREADSHEET):
            return [style]
        if read > most:
            best, most = [style], read
        elif read == most > 0:
            best.append(style)
    return best


def parse_time(cell: str, style: str) -> datetime | None:
    """`style` is one of those above, or any format of `strptime`."""
    try:
        if style == UNIX:
            return _from_unix(float(cell))
        if style == SPREADSHEET:
            return _from_day_number(float(cell.replace(",", ".")))
        if style == ISO:
            with suppress(ValueError):
                return datetime.fromisoformat(cell)
        if "%H" in style or "%I" in style:
            return datetime.strptime(cell, style)
        clock = _CLOCK.search(cell)
        day = _day(cell[: clock.start()] if clock else cell, style)
        return _at(day, clock) if day and clock else day
    except (ValueError, OverflowError, re.error):
        return None


def _from_unix(number: float) -> datetime | None:
    """Seconds, milliseconds, microseconds or nanoseconds, from 2001 to 2096."""
    for seconds in (number / 1000**power for power in range(4)):
        if 1e9 <= seconds < 4e9:
            return datetime.fromtimestamp(seconds, UTC)
    return None


def _from_day_number(days: float) -> datetime | None:
    is_recent = 36_526 <= days < 55_000  # From 2000 to 2050.
    return _SPREADSHEET_EPOCH + timedelta(seconds=round(days * 86_400)) if is_recent else None


@lru_cache(4096)
def _day(text: str, style: str) -> datetime | None:
    plain = _SEPARATORS.sub("/", _MONTH.sub("", _WEEKDAY.sub("", text))).strip("/")
    for spelling in (plain, text):
        with suppress(ValueError):
            if style == ISO:
                return datetime.fromisoformat(spelling.replace("/", "-"))
            return datetime.strptime(spelling, style)
    return None


def _at(day: datetime, clock: re.Match[str]) -> datetime:
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"].upper() == "PM" else 0)
    offset = clock["offset"] or ("Z" if clock["utc"] else "")
    return datetime.fromisoformat(f"{day.date()}T{hour:02}:{clock['rest']}{offset}")
