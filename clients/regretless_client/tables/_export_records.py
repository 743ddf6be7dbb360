"""The records in a file that the service exported, from JSON Lines or from CSV."""

import csv
import json
import re
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from regretless_client._replies import POINT, Json
from regretless_client.tables._sheet import Format, Row, Sheet, TableError

Records = Callable[[], Iterator[tuple[int, Json]]]
"""Streams each record with its line."""

OUTCOMES = ("loss", "reward", "losses", "rewards", "winner", "predictions", "gradient")
_ALWAYS = frozenset(("decision_id", "time", "segment", "unit", "arm", "probability", "status"))
_TEXTS = (
    *(_ALWAYS - {"probability"}),
    *("winner", "value_version", "answered_at", "change_began", "concluded"),
)
_NUMBERS = ("probability", "loss", "reward", "actual", "count")
_FLAGS = ("tie", "imported")
_JSON = (
    *("losses", "rewards", "predictions", "choices", "context", "eligible", "metadata", "events"),
    *("distribution", "deadline", "replaced_arms", "note", "settings", "metrics", "late_metrics"),
    "gradient",
)
_TRUTH = {"true": True, "false": False, "1": True, "0": False}
# The export puts an apostrophe before text that a spreadsheet would run as a formula.
_GUARD = re.compile(r"^'(?=\s*[-=+@'])")
_LONGEST_CELL = 2**25


def find_records(path: Path, format: Format) -> tuple[Records, tuple[str, ...]] | None:
    """The records, and the columns that are not the export's. None for any other file."""
    if _begins_with_record(path, format):
        return partial(_json_records, path, format), ()
    # A problem's settings are one cell, which can be far longer than the usual limit.
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    sheet = Sheet(path, format)
    if not (_ALWAYS.issubset(sheet.names) and _has_outcome(sheet.names)):
        return None
    # In the export of a problem with arms, a column of this name is the user's own.
    objects = (*_JSON, "value") if _has_points(sheet) else _JSON
    known = {*_TEXTS, *_NUMBERS, *_FLAGS, *objects}
    return _csv_records(sheet, objects), tuple(
        name for name in sheet.names if name and name not in known
    )


def _has_outcome(names: Collection[str]) -> bool:
    return any(name in names for name in OUTCOMES)


def _has_points(sheet: Sheet) -> bool:
    arms = (row.cells[sheet.column("arm")] for row in sheet.rows())
    return "value" in sheet.names and next(filter(None, arms), None) == POINT


def _begins_with_record(path: Path, format: Format) -> bool:
    try:
        return path.is_file() and next(_json_records(path, format), None) is not None
    except TableError:
        return False


def _json_records(path: Path, format: Format) -> Iterator[tuple[int, Json]]:
    line = 0
    try:
        with path.open(encoding=format.encoding) as file:
            for line, text in enumerate(file, 1):
                if text.isspace():
                    continue
                record = json.loads(text)
                if not (isinstance(record, dict) and record.keys() >= _ALWAYS):
                    raise ValueError("it lacks fields that every record has")
                yield line, record
    except (OSError, LookupError, ValueError, RecursionError) as error:
        raise TableError.at(path, line, f"this is not a record of the log ({error})") from error


def _csv_records(sheet: Sheet, objects: Collection[str]) -> Records:
    numbers = [sheet.column(name) for name in _NUMBERS if name in sheet.names]
    mark = sheet.decimal_mark(numbers)

    def text(row: Row, column: int) -> str:
        cell = row.unstripped[column]
        return _GUARD.sub("", cell) if cell[0] == "'" else cell

    def flag(row: Row, column: int) -> bool:
        if (truth := _TRUTH.get(row.cells[column].lower())) is None:
            raise sheet.cell_error(row, column, "is neither true nor false")
        return truth

    def parsed(row: Row, column: int) -> Any:
        try:
            return json.loads(text(row, column))
        except (ValueError, RecursionError):
            raise sheet.cell_error(row, column, "is not the JSON that was exported") from None

    readers: dict[str, Callable[[Row, int], Any]] = {
        **dict.fromkeys(_TEXTS, text),
        **dict.fromkeys(_NUMBERS, partial(sheet.number, mark=mark)),
        **dict.fromkeys(_FLAGS, flag),
        **dict.fromkeys(objects, parsed),
    }
    cells = [(name, sheet.column(name), readers[name]) for name in sheet.names if name in readers]
    # As in JSON Lines, these are there even when they are null.
    blank = dict.fromkeys(name for name in sheet.names if name in _ALWAYS or name in OUTCOMES)

    def records() -> Iterator[tuple[int, Json]]:
        for row in sheet.rows():
            record = {name: read(row, at) for name, at, read in cells if row.unstripped[at]}
            if record.get("count"):
                record["count"] = round(record["count"])
            yield row.line, blank | record

    return records
