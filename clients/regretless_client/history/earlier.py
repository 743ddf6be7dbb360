"""The rows that earlier imports stored, set beside a file's in its ledger."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from regretless_client.history.ledger import Ledger
from regretless_client.history.overlap import RUN_ROWS, Side, find_run, is_convincing

_ID = re.compile(r"import-(?P<series>\w{16}-\d*)-(?P<position>\d+)-(?P<fingerprint>[0-9a-f]{16})")

# A file is taken for an edited copy of an earlier import if at least this many rows and this share
# of them agree, or if it begins with this many of the same rows.
_ALIKE_ROWS, _ALIKE_SHARE, _ALIKE_BEGINNING = 10, 0.9, 100
_PENDING = "unsent AND id IS NULL"


class Series(NamedTuple):
    name: str
    end: int
    """The position after its last."""
    has_counts: bool

    @property
    def start(self) -> str:
        """The time of its first row, if it had one."""
        return self.name.partition("-")[2]


class Agreement(NamedTuple):
    """Of a file with a series, row by row."""

    series: Series
    compared: int
    agreeing: int
    first_changed_position: int | None
    first_changed_line: int | None

    @property
    def is_exact(self) -> bool:
        return 0 < self.compared == self.agreeing

    @property
    def is_close(self) -> bool:
        return self.agreeing >= max(1, _ALIKE_SHARE * self.compared)

    @property
    def is_alike(self) -> bool:
        mostly = self.is_close and self.agreeing >= _ALIKE_ROWS
        return mostly or min(self.first_changed_position or 0, self.agreeing) >= _ALIKE_BEGINNING


def _records(log: Iterable[dict[str, Any]]) -> Iterator[tuple[Any, ...]]:
    for decision in log:
        if match := _ID.fullmatch(decision["decision_id"]):
            yield (
                match["series"],
                int(match["position"]),
                int.from_bytes(bytes.fromhex(match["fingerprint"]), signed=True),
                datetime.fromisoformat(decision["time"]).timestamp(),
                decision.get("count") or 1,
            )


class EarlierImports:
    """Rows are equal if their values are, and their times too where both sides have them."""

    def __init__(self, ledger: Ledger, log: Iterable[dict[str, Any]]) -> None:
        self._run = ledger.database.execute
        self.is_dated = ledger.start is not None
        self._run(
            "CREATE TABLE stored (series, position, fingerprint, time, repeats, "
            "PRIMARY KEY (series, position, fingerprint)) WITHOUT ROWID"
        )
        ledger.database.executemany("REPLACE INTO stored VALUES (?, ?, ?, ?, ?)", _records(log))
        query = (
            "SELECT series, max(position) + 1, max(repeats) > 1 FROM stored "
            "GROUP BY series ORDER BY min(time)"
        )
        self.series = [Series(*row) for row in self._run(query)]
        self.rounds: int = self._one("SELECT coalesce(sum(repeats), 0) FROM stored")[0]
        self._tallied: dict[str, Side] = {}

    def _one(self, query: str, *parameters: object) -> Any:
        return self._run(query, parameters).fetchone()

    def _time(self, series: Series | None) -> str:
        """SQL for the second that takes part in comparing rows."""
        has_times = self.is_dated and (series is None or series.start)
        return "coalesce(CAST(time AS INTEGER), 0)" if has_times else "0"

    def agreement(self, series: Series, offset: int) -> Agreement:
        row = self._one(
            "SELECT count(*), coalesce(sum(agrees), 0), "
            "min(CASE WHEN NOT agrees THEN position END), min(CASE WHEN NOT agrees THEN line END) "
            "FROM (SELECT r.position, line, r.fingerprint = s.fingerprint AS agrees FROM stored s "
            "CROSS JOIN rounds r ON r.position = s.position - ? WHERE series = ?)",
            offset,
            series.name,
        )
        return Agreement(series, *row)

    def mark_aligned(self, series: Series, offset: int) -> None:
        """Mark the rows whose places the series has filled, and set its own rows there aside."""
        places = "SELECT position - ? FROM stored WHERE series = ?"
        self._run(
            f"UPDATE rounds SET unsent = 0 WHERE position IN ({places})", (offset, series.name)
        )
        self._run(
            "DELETE FROM stored WHERE series = ? AND EXISTS "
            "(SELECT 1 FROM rounds WHERE rounds.position = stored.position - ?)",
            (series.name, offset),
        )
        self._tallied.clear()

    def offset_in(self, series: Series) -> int | None:
        """The position in the series of the file's first row, if the file's top or end is there."""
        time = self._time(series)
        for order in "ASC", "DESC":
            ours = f"FROM rounds WHERE {_PENDING} ORDER BY position {order} LIMIT {RUN_ROWS}"
            theirs = f"FROM stored WHERE series = ? ORDER BY position {order}"
            run = self._run(f"SELECT fingerprint, {time} {ours}").fetchall()
            rows = self._run(f"SELECT fingerprint, {time} {theirs}", (series.name,))
            if run and (place := find_run(run, rows)) is not None:
                [there] = self._one(
                    f"SELECT position {theirs} LIMIT 1 OFFSET ?", series.name, place
                )
                offset: int = there - self._one(f"SELECT position {ours}")[0]
                return offset
        return None

    def _tally(self, series: Series | None) -> str:
        """Count both sides' equal rows, into `theirs` and the table whose name is returned.

        With no series, theirs are those of every import that is dated, or undated, as the file is.
        """
        time = self._time(series)
        ours = "ours_untimed" if time == "0" else "ours_timed"
        if ours not in self._tallied:
            self._count_into(ours, time, f"rounds WHERE {_PENDING}", "unsent")
        which = "series = ?" if series else "(series NOT LIKE '%-') = ?"
        wanted = series.name if series else self.is_dated
        self._count_into("theirs", time, f"stored WHERE {which}", "repeats", wanted)
        return ours

    def _count_into(self, table: str, time: str, rows: str, size: str, *parameters: object) -> None:
        self._run(
            f"CREATE TABLE IF NOT EXISTS {table} "
            "(second, fingerprint, n, PRIMARY KEY (second, fingerprint)) WITHOUT ROWID"
        )
        self._run(f"DELETE FROM {table}")
        counts = f"SELECT {time}, fingerprint, sum({size}) FROM {rows} GROUP BY 1, 2"
        self._run(f"INSERT INTO {table} {counts}", parameters)
        sizes = self._one(f"SELECT total(n), total(n * (n > 1)) FROM {table}")
        self._tallied[table] = Side(int(sizes[0]), int(sizes[1]), 0, 0)

    def _pairs(self, series: Series | None) -> tuple[str, int, int, int]:
        ours = self._tally(series)
        shared, ours_matched, theirs_matched = self._one(
            f"SELECT total(min(o.n, t.n)), total(o.n), total(t.n) "
            f"FROM theirs t CROSS JOIN {ours} o USING (second, fingerprint)"
        )
        return ours, int(shared), int(ours_matched), int(theirs_matched)

    def count_shared(self, series: Series) -> int:
        return self._pairs(series)[1]

    def overlaps(self, series: Series) -> bool:
        ours, shared, *matched = self._pairs(series)
        if not shared:
            return False
        sides = []
        for table, other, count in zip((ours, "theirs"), ("theirs", ours), matched, strict=True):
            period = f"(SELECT min(second) FROM {other}) AND (SELECT max(second) FROM {other})"
            [meanwhile] = self._one(
                f"SELECT total(n) FROM {table} WHERE second AND second BETWEEN {period}"
            )
            whole = self._tallied[table]
            sides.append(Side(whole.rows, whole.repeated, count, int(meanwhile)))
        return is_convincing(shared, *sides)

    def compare_counts(self) -> tuple[bool, int | None]:
        """Whether totals share a row with any import, and the first line whose count differs."""
        ours, time = self._tally(None), self._time(None)
        shared, line = self._one(
            f"SELECT count(*), min(CASE WHEN o.n != t.n THEN line END) FROM rounds r "
            f"CROSS JOIN {ours} o ON o.second = {time} AND o.fingerprint = r.fingerprint "
            "CROSS JOIN theirs t ON t.second = o.second AND t.fingerprint = o.fingerprint"
        )
        return bool(shared), line

    def mark_equal(self, series: Series | None) -> None:
        """Pair the file's rows off with equal ones, wherever they are, and mark those."""
        self._tally(series)
        time = self._time(series)
        self._run("CREATE TABLE IF NOT EXISTS remaining (position INTEGER PRIMARY KEY, n)")
        self._run("DELETE FROM remaining")
        self._run(
            "INSERT INTO remaining SELECT position, max(0, min(unsent, so_far - n)) FROM ("
            f"SELECT position, unsent, fingerprint, {time} AS second, sum(unsent) OVER "
            f"(PARTITION BY fingerprint, {time} ORDER BY position) AS so_far "
            f"FROM rounds WHERE {_PENDING}) JOIN theirs USING (second, fingerprint)"
        )
        self._run(
            "UPDATE rounds SET unsent = (SELECT n FROM remaining WHERE position = rounds.position) "
            "WHERE position IN (SELECT position FROM remaining)"
        )
        if series:
            self._run("DELETE FROM stored WHERE series = ?", (series.name,))
        self._tallied.clear()
