"""A file's checked rounds, in a temporary database, so that memory does not grow with the file."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from datetime import datetime
from hashlib import blake2b
from typing import Any, NamedTuple

from regretless_client.tables import Round

_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE rounds (
    position INTEGER PRIMARY KEY, line, fingerprint, time, id, repeats, unsent, request
);
"""


class Entry(NamedTuple):
    position: int
    line: int
    fingerprint: int
    id: str | None
    unsent: int
    """How many of the round's repeats the service lacks."""
    request: dict[str, Any]


def fingerprint(round: Round) -> int:
    """A hash of a row that survives a spreadsheet's new column order, date format and rounding."""
    outcomes = sorted([(arm, f"{outcome + 0.0:.6g}") for arm, outcome in round.outcomes.items()])
    content = ascii((outcomes, f"{round.probability or 0:.6g}", round.segment))
    for name, value in sorted((round.value or {}).items()):
        content += ascii((name, f"{value:.6g}" if isinstance(value, float) else value))
    return int.from_bytes(blake2b(content.encode(), digest_size=8).digest(), signed=True)


class Ledger:
    def __init__(self) -> None:
        self.database = sqlite3.connect("")  # With no name, it is deleted when it is closed.
        self.database.executescript(_SCHEMA)
        self.digest = blake2b(digest_size=8)
        """Of the whole file's values."""
        self.start: datetime | None = None
        self.rows = self.rounds = self.without_outcome = 0
        self.lacks_ids = False
        self._is_in_order = True

    def close(self) -> None:
        self.database.close()

    def fill(self, rounds: Iterable[tuple[Round, dict[str, Any] | None]]) -> None:
        """Each round comes with its request, or with None if it has no outcome."""
        insert = "INSERT INTO rounds VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6, ?7)"
        self.database.executemany(insert, self._records(rounds))

    def _records(
        self, rounds: Iterable[tuple[Round, dict[str, Any] | None]]
    ) -> Iterator[tuple[Any, ...]]:
        latest = float("-inf")
        for position, (round, request) in enumerate(rounds):
            self.start = self.start if position else round.time
            values = fingerprint(round)
            self.digest.update(values.to_bytes(8, "little", signed=True))
            if round.repeats != 1:
                self.digest.update(b"%d" % round.repeats)
            if request is None:
                self.without_outcome += 1
                continue
            self.rows += 1
            self.rounds += round.repeats
            self.lacks_ids = self.lacks_ids or round.id is None
            time = round.time.timestamp() if round.time else None
            if time is not None:
                self._is_in_order, latest = self._is_in_order and latest <= time, time
            yield position, round.line, values, time, round.id, round.repeats, pickle.dumps(request)

    def repeated_id(self) -> tuple[str, int, int] | None:
        """An id that several rows have, with the first and the last of their lines."""
        found: tuple[str, int, int] | None = self.database.execute(
            "SELECT id, min(line), max(line) FROM rounds WHERE id IS NOT NULL "
            "GROUP BY id HAVING count(*) > 1 ORDER BY 3 LIMIT 1"
        ).fetchone()
        return found

    def count_unsent(self) -> tuple[int, int]:
        """In rows, and in rounds."""
        query = "SELECT count(*), coalesce(sum(unsent), 0) FROM rounds WHERE unsent"
        counts: tuple[int, int] = self.database.execute(query).fetchone()
        return counts

    def unsent(self) -> Iterator[Entry]:
        """Oldest first, whatever the file's order, since learners take the last for the present."""
        order = "position" if self._is_in_order else "time IS NULL, time, position"
        query = "SELECT position, line, fingerprint, id, unsent, request FROM rounds WHERE unsent"
        for position, line, values, id, unsent, request in self.database.execute(
            f"{query} ORDER BY {order}"
        ):
            yield Entry(position, line, values, id, unsent, pickle.loads(request))
