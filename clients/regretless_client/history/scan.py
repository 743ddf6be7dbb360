"""A pass over a file, to find what the service would refuse before any row is sent."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from regretless_client import Problem
from regretless_client.tables import Reading, Round

# The service's own limits.
_ANY_RANGE = (-1e15, 1e15)
_LONGEST_NAME, _LONGEST_ID = 200, 128
_MOST_ARMS, _MOST_CONTEXT_NAMES, _LARGEST_FEATURE = 10_000, 256, 1e30
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_EARLIEST = datetime(1000, 1, 2, tzinfo=UTC)
CLOCK_SKEW = timedelta(minutes=5)


class Scan:
    def __init__(self, reading: Reading, problem: Problem | None) -> None:
        self._reading = reading
        self.arms: dict[str, int | None] = {}
        """Each arm met so far, with the line that first names it."""
        settings = problem.details if problem else {}
        self._range = (not settings.get("clip") and settings.get("range")) or _ANY_RANGE
        self._latest = datetime.now(UTC) + CLOCK_SKEW

    def __iter__(self) -> Iterator[Round]:
        for arm in self._reading.arms:
            self._add_arm(arm, None)
        for round in self._reading.rounds():
            if round.outcomes:
                self._check(round)
            yield round

    def _check(self, round: Round) -> None:
        line, (low, high), error = round.line, self._range, self._reading.error
        for arm, outcome in round.outcomes.items():
            if arm not in self.arms and not round.value:
                self._add_arm(arm, line)
            if not low <= outcome <= high:
                raise error(
                    line,
                    f"{outcome:g} for {arm!r} is outside the problem's range [{low:g}, {high:g}]",
                )
        for arm in round.eligible or ():
            if arm not in self.arms:
                self._add_arm(arm, line)
        if round.time and not _EARLIEST <= round.time <= self._latest:
            fault = "in the future" if round.time > self._latest else "too long ago"
            raise error(
                line,
                f"{round.time} is {fault}. Check --time-zone, "
                "or leave the times out with --time-column ''",
            )
        if round.segment:
            self._check_text(line, "segment", round.segment, _LONGEST_NAME)
        if round.id:
            self._check_text(line, "id", round.id, _LONGEST_ID)
        if round.context:
            self._check_context(line, round.context)

    def _add_arm(self, arm: str, line: int | None) -> None:
        self._check_text(line, "arm", arm, _LONGEST_NAME)
        if len(self.arms) == _MOST_ARMS:
            raise self._reading.error(line, f"a problem has at most {_MOST_ARMS:,} arms")
        self.arms[arm] = line

    def _check_context(self, line: int, context: dict[str, float | str]) -> None:
        if len(context) > _MOST_CONTEXT_NAMES:
            raise self._reading.error(line, f"a context has at most {_MOST_CONTEXT_NAMES} names")
        for name, value in context.items():
            self._check_text(line, "context's name", name, _LONGEST_NAME)
            if isinstance(value, str):
                self._check_text(line, f"context's {name!r},", value, _LONGEST_NAME)
            elif not abs(value) <= _LARGEST_FEATURE:
                cause = f"the context's {name!r} must be a number within ±{_LARGEST_FEATURE:g}"
                raise self._reading.error(line, cause)

    def _check_text(self, line: int | None, role: str, text: str, most: int) -> None:
        if len(text) > most or _CONTROL_CHARACTER.search(text):
            raise self._reading.error(
                line, f"the {role} {text[:60]!r} must be printable text of up to {most} characters"
            )
