"""An export's records, checked and put in order, in a temporary database to keep memory flat."""

import pickle
import sqlite3
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from typing import Any

from regretless_client._replies import Json
from regretless_client.history.scan import CLOCK_SKEW
from regretless_client.tables import Export
from regretless_client.tables._export import (
    LEARNED,
    MALFORMED,
    evident_settings,
    malformed,
    moment_of,
    outcomes_of,
)

_STATUSES = (*LEARNED, "pending", "held", "void")
_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE records (line INTEGER PRIMARY KEY, id, time, answered, has_deadline, record);
"""
# When it was learned: at its deadline if it had one, and otherwise when its feedback came.
_IN_ORDER = """
SELECT line, record FROM records WHERE time >= :since ORDER BY
CASE WHEN has_deadline AND :wait THEN time + :wait ELSE coalesce(answered, time) END, time, line
"""
# With fewer outcomes, a full problem in which arms sat out could look like a graph by chance.
_GRAPH_EVIDENCE = 20


class ExportedLog:
    """The constructor reads the whole file, and raises for a record that is malformed."""

    def __init__(self, export: Export, segment: str | None) -> None:
        self.export, self._segment = export, segment
        self.rows = self.damaged = 0
        self.learned: Counter[str | None] = Counter()
        """How many rounds each segment had learned."""
        self.first_lines: dict[str, int] = {}
        """Each arm, with the line that first names it."""
        self.replaced: set[str] = set()
        self.parameters: set[str] = set()
        """The names in the records' values."""
        self.has_context = False
        self.extremes: list[tuple[float, int]] = []
        """The lowest and the highest loss or reward, each with its line."""
        self.logged_settings: Json | None = None
        self.concluded: str | None = None
        """The arm that its experiment was concluded with."""
        self._evident: Json = {}
        self._follows: dict[str, str | None] = {}
        self._shown: dict[str, set[str]] = {}
        self._shown_varies = False
        self._last_eligible: list[str] = []

        self._database = sqlite3.connect("")  # With no name, it is deleted when it is closed.
        self._database.executescript(_SCHEMA)
        try:
            self._database.executemany("INSERT INTO records VALUES (?,?,?,?,?,?)", self._rows())
            self._refuse_repeated_id()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._database.close()

    def in_order(self, wait: float, since: float) -> Iterator[tuple[int, bytes]]:
        """Each line and pickled record, in the order of learning under a deadline of `wait`."""
        return self._database.execute(_IN_ORDER, {"wait": wait, "since": since})

    def older_than(self, time: float) -> tuple[int, float, float]:
        """How many records are, and the times of the first and the last."""
        query = "SELECT count(*), min(time), max(time) FROM records WHERE time < ?"
        found: tuple[int, float, float] = self._database.execute(query, [time]).fetchone()
        return found

    @property
    def settings(self) -> Json:
        """The problem's own if they were exported, and otherwise as far as the records show."""
        if self.logged_settings:
            return self.logged_settings
        settings: Json = self._evident | {"arms": {arm: {} for arm in self.arms_in_order([])}}
        if self.has_context:
            settings["algorithm"] = "contextual"
        if (settings["feedback"], settings.get("metric")) == ("bandit", "reward"):
            settings["deadline"] = "never"
        if settings["feedback"] == "graph" or self._looks_like_graph():
            settings["feedback"] = "graph"
            for arm, shown in self._shown.items():
                settings["arms"][arm] = {"reveals": sorted(shown - {arm})}
        return settings

    def _looks_like_graph(self) -> bool:
        """Release 0.1.0 exported it like full feedback, but what was shown follows from the arm."""
        return (
            self._evident["feedback"] == "full"
            and self.learned.total() >= _GRAPH_EVIDENCE
            and not self._shown_varies
            and len(set(map(frozenset, self._shown.values()))) > 1
        )

    def arms_in_order(self, live: list[str]) -> list[str]:
        """The live arms, and the others in the places that the lists of eligible arms give them."""
        places = {arm: (place, 0) for place, arm in enumerate(live)}
        later = count(1)
        for arm, before in self._follows.items():
            if arm not in places or arm in self.replaced:
                places[arm] = (places[before][0] if before else -1, next(later))
        return sorted(places, key=places.__getitem__)

    def _rows(self) -> Iterator[tuple[Any, ...]]:
        latest = datetime.now(UTC) + CLOCK_SKEW
        for line, record in self.export.records():
            try:
                self.logged_settings = self.logged_settings or record.get("settings")
                self.concluded = self.concluded or record.get("concluded")
                if record["status"] == "damaged":
                    self.damaged += 1
                    continue
                if (time := moment_of(record["time"])) > latest:
                    raise self.export.error(line, f"{time} is in the future")
                self._take_in(line, record)
                answered = (
                    record.get("answered_at") and moment_of(record["answered_at"]).timestamp()
                )
                times = time.timestamp(), answered, "deadline" in record
            except MALFORMED as error:
                raise malformed(self.export.path, line, error) from error
            yield line, str(record["decision_id"]), *times, pickle.dumps(record)

    def _take_in(self, line: int, record: Json) -> None:
        if record["status"] not in _STATUSES or not record["decision_id"]:
            raise ValueError("it needs an id, and a known status")
        self.rows += 1
        self._evident = self._evident or evident_settings(record)
        record["segment"] = record["segment"] or self._segment
        self.has_context = self.has_context or bool(record.get("context"))
        self.parameters.update(record.get("value") or ())
        self.replaced.update(record.get("replaced_arms") or ())

        if (eligible := record.get("eligible") or []) != self._last_eligible:
            self._note_arms(line, eligible)
            self._last_eligible = eligible
        played = [each["arm"] for each in record.get("choices") or [record] if each["arm"]]
        outcomes = outcomes_of(record)
        self._note_arms(line, [*played, *outcomes, *(record.get("predictions") or ())])
        if record["status"] not in LEARNED:
            return
        if not outcomes and not any(map(record.get, ("winner", "tie", "predictions", "gradient"))):
            raise ValueError(f"it is {record['status']}, but has no outcome")
        # An arm's duel with itself counts as learned only if it had a vote.
        if record["status"] == "applied" or len(set(played)) == len(played):
            self.learned[record["segment"]] += record.get("count") or 1
        if outcomes:
            ends = [*self.extremes, (min(outcomes.values()), line), (max(outcomes.values()), line)]
            self.extremes = [min(ends), max(ends)]
        if played and self._evident["feedback"] != "bandit":
            shown = self._shown.setdefault(played[0], set(outcomes))
            self._shown_varies |= shown != outcomes.keys() or "distribution" in record
            shown.update(outcomes)

    def _note_arms(self, line: int, arms: list[str]) -> None:
        for place, arm in enumerate(() if self.parameters else arms):
            if arm not in self.first_lines:
                self.first_lines[arm] = line
                self._follows[arm] = arms[place - 1] if place else None

    def _refuse_repeated_id(self) -> None:
        query = "SELECT id, min(line), max(line) FROM records GROUP BY id HAVING count(*) > 1"
        if repeated := self._database.execute(query).fetchone():
            name, first, last = repeated
            raise self.export.error(last, f"the id {name!r} is also on line {first}. Remove one")
