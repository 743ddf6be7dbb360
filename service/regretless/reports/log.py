"""The log as people read it: one record a decision, as JSON Lines or CSV."""

import csv
import io
import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import msgspec

from regretless.reports.log_records import Record, Recorder, columns_of, preface_of
from regretless.store import views
from regretless.store.archive import StoredArchive
from regretless.store.database import Database

Format = Literal["jsonl", "csv"]

_PAGE_BYTES = 1_000_000
_FIRST_PAGE_ROWS = 16
_PAGE_ROWS = 1_000
_SCANNED_ROWS = 10_000
# A spreadsheet runs a cell that starts with one of these. The apostrophe keeps escaping reversible.
_FORMULA_STARTS = ("=", "+", "-", "@", "'")
_json = msgspec.json.Encoder()


def log_chunks(
    database: Database,
    name: str,
    window: views.Window,
    file_format: Format,
    newest_first: bool,
    limit: int | None,
    with_settings: bool = False,
) -> Iterator[bytes]:
    """The first chunk is the header. No transaction is open between two chunks."""
    with database.reading() as connection:
        archive = StoredArchive(database.dialect, lambda: connection)  # Each page's own.
        problem = views.problem_row(connection, name).problem(archive)
    preface = preface_of(problem) if with_settings else {}
    columns = [*columns_of(problem), *preface]
    yield _as_csv([columns]) if file_format == "csv" else b""

    most, left = _FIRST_PAGE_ROWS, limit or math.inf
    rest: views.Window | None = window
    part, last = None, None
    while left and (part or rest):
        most = int(min(most, left))
        with database.reading() as connection:
            problem = views.refreshed(connection, problem, archive)
            if part is None and rest:
                # Search a part at a time: one page of a rare segment could span the whole log.
                part, rest = views.split_window(
                    connection, problem.id, rest, _SCANNED_ROWS, newest_first
                )
            assert part
            page = views.log_page(
                database.dialect, connection, problem.id, part, most, last, newest_first
            )
            records = list(map(Recorder(problem).record, page))
        if preface and records:
            records[0], preface = records[0] | preface, {}
        if file_format == "csv":
            chunk = _as_csv([_row(record, columns) for record in records])
        else:
            chunk = _json.encode_lines(records)
        yield chunk
        left -= len(page)
        if len(page) < most:
            part, last = None, None
        else:
            last = page[-1]
            most = max(1, min(_PAGE_ROWS, 4 * most, most * _PAGE_BYTES // len(chunk)))


def _row(record: Record, columns: list[str]) -> list[Any]:
    return [None if value is None else _cell(value) for value in map(record.get, columns)]


def _cell(value: Any) -> Any:
    if type(value) in (float, int):
        return value
    text = value if isinstance(value, str) else _json.encode(value).decode()
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def _as_csv(rows: Sequence[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    # Quoting all text keeps a cell whole where a spreadsheet splits on semicolons.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue().encode()
