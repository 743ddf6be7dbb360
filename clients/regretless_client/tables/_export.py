"""The service's own export, read back."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from regretless_client.tables._options import Options
from regretless_client.tables._reading import Reading, Round
from regretless_client.tables._sheet import Row, Sheet

_COLUMNS = {"decision_id", "time", "segment", "unit", "arm", "probability", "status"}
# The export puts an apostrophe before text that a spreadsheet would run as a formula.
_GUARD = re.compile(r"^'(?=\s*[-=+@'])")


def read_export(path: Path, options: Options) -> Reading | None:
    """None if the file is not an export. It is asked first, before the file is taken for CSV."""
    sheet = Sheet(path, options.format)
    if not _COLUMNS.issubset(sheet.names):
        return None
    if {"choices", "predictions"}.intersection(sheet.names):
        raise sheet.error(None, "an export of slates, duels or blends cannot be read back")
    outcome = next(name for name in ("loss", "reward", "losses", "rewards") if name in sheet.names)
    has_every_arm, has_context = outcome in ("losses", "rewards"), "context" in sheet.names
    at = sheet.column
    mark = sheet.decimal_mark([at(outcome), at("probability")])

    def outcomes(row: Row) -> dict[str, float]:
        # Importing early clicks while the decisions with no click are pending would favour an arm.
        if row.cells[at("status")] in ("pending", "held"):
            return {}
        if has_every_arm:
            return _object(sheet, row, at(outcome), int, float)
        number = sheet.number(row, at(outcome), mark)
        return {} if number is None else {_text(row, at("arm")): number}

    def rounds() -> Iterator[Round]:
        for row in sheet.rows():
            yield Round(
                row.line,
                outcomes(row),
                None if has_every_arm else sheet.number(row, at("probability"), mark),
                _text(row, at("segment")) or None,
                datetime.fromisoformat(row.cells[at("time")]),
                _text(row, at("decision_id")),
                _object(sheet, row, at("context"), int, float, str) if has_context else None,
                arm=_text(row, at("arm")) or None,
            )

    return Reading(
        path=path,
        shape="log",
        description="an export of a problem's log",
        feedback="full" if has_every_arm else "bandit",
        metric=options.metric or ("loss" if outcome.startswith("loss") else "reward"),
        rounds=rounds,
        settings={"algorithm": "contextual"} if has_context else {},
    )


def _text(row: Row, column: int) -> str:
    return _GUARD.sub("", row.unstripped[column])


def _object(sheet: Sheet, row: Row, column: int, *kinds: type) -> dict[str, Any]:
    """A cell that holds a JSON object with values of these kinds."""
    try:
        fields: dict[str, Any] = json.loads(row.cells[column] or "{}")
        if all(type(value) in kinds for value in fields.values()):
            return fields
    except (ValueError, AttributeError):
        pass
    raise sheet.cell_error(row, column, 'is not an object like {"a": 0.5}')
