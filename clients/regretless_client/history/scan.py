"""A first pass over a file, to find what the service would refuse before any row is sent."""

import re
from array import array
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from regretless_client import Problem
from regretless_client.history.identity import fingerprint
from regretless_client.tables import Reading, Round

# The service's own limits.
_ANY_RANGE = (-1e15, 1e15)
_LONGEST_NAME, _LONGEST_ID = 200, 128
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_EARLIEST = datetime(1000, 1, 2, tzinfo=UTC)
_CLOCK_SKEW = timedelta(minutes=5)


@dataclass
class Scan:
    arms: dict[str, int | None] = field(default_factory=dict)
    """Each arm, with the line that first names it."""
    fingerprints: "array[int]" = field(default_factory=lambda: array("Q"))
    without_outcome: int = 0
    lacks_ids: bool = False


def scan(reading: Reading, problem: Problem | None) -> Scan:
    found = Scan(dict.fromkeys(reading.arms))
    settings = problem.details if problem else {}
    low, high = (not settings.get("clip") and settings.get("range")) or _ANY_RANGE
    latest = datetime.now(UTC) + _CLOCK_SKEW
    line_of_id: dict[str, int] = {}
    for round in reading.rounds():
        found.fingerprints.append(fingerprint(round))
        if not round.outcomes:
            found.without_outcome += 1
            continue
        for arm, outcome in round.outcomes.items():
            if arm not in found.arms:
                found.arms[arm] = round.line
            if not low <= outcome <= high:
                cause = (
                    f"{outcome:g} for {arm!r} is outside the problem's range [{low:g}, {high:g}]"
                )
                raise reading.error(round.line, cause)
        if round.time and not _EARLIEST <= round.time <= latest:
            fault = "in the future. Check --time-zone" if round.time > latest else "too long ago"
            raise reading.error(round.line, f"{round.time} is {fault}")
        _check_text(reading, round.line, "segment", round.segment, _LONGEST_NAME)
        if round.id is None:
            found.lacks_ids = True
        else:
            _check_id(reading, round, line_of_id.setdefault(round.id, round.line))
    for arm, line in found.arms.items():
        _check_text(reading, line, "arm", arm, _LONGEST_NAME)
    if found.without_outcome == len(found.fingerprints):
        raise reading.error(None, "no row has an outcome")
    return found


def _check_id(reading: Reading, round: Round, first_line: int) -> None:
    _check_text(reading, round.line, "id", round.id, _LONGEST_ID)
    if first_line != round.line:
        raise reading.error(
            round.line,
            f"the id {round.id!r} is also on line {first_line}. "
            "If these are different rounds, pass --id-column ''",
        )


def _check_text(reading: Reading, line: int | None, role: str, text: str | None, most: int) -> None:
    if text and (len(text) > most or _CONTROL_CHARACTER.search(text)):
        raise reading.error(
            line, f"the {role} {text[:60]!r} must be printable text of up to {most} characters"
        )
