"""Past trials: a column for each of a problem's parameters, and one for the outcome."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from regretless_client._replies import POINT, Json
from regretless_client.tables import _names
from regretless_client.tables._arm_column import empty_outcome
from regretless_client.tables._cells import Numbers, Times
from regretless_client.tables._columns import Column, Columns
from regretless_client.tables._numbers import TRUTH, readings
from regretless_client.tables._options import Options
from regretless_client.tables._reading import Metric, Reading, Round
from regretless_client.tables._sheet import Row, Sheet

# Optuna, scikit-learn, MLflow and Ray Tune put these before a parameter's name.
_PREFIX = re.compile(r"^(params?[_.]|config[/.])")
# Optuna's states of a trial whose value is missing, or is only that of an early step.
_UNFINISHED = ("FAIL", "PRUNED", "RUNNING", "WAITING")


def read_trials(path: Path, options: Options) -> Reading:
    sheet = Sheet(path, options.format, has_footer=True)
    if options.possible_shapes().isdisjoint(["log"]) or options.context:
        raise sheet.error(None, "the problem has parameters, and these options are not for trials")
    columns = Columns(sheet, options)
    found = {name: _column_of(columns, name) for name in options.parameters}
    if any(
        found[name].index == 0 for name, each in options.parameters.items() if "choices" in each
    ):
        # A choice such as `sum` in the last row would pass for a grand total.
        sheet = columns.sheet = Sheet(path, options.format)
    columns.free = [each for each in columns.free if each not in found.values()]
    times, state = Times(columns), columns.exactly("state", "state")
    segment = columns.exactly("segment", "segment")
    round_id = columns.exactly("id", "decision_id", "round_id")
    outcome = _outcome_column(columns, [times.column, segment, round_id])
    numeric = [found[name] for name, each in options.parameters.items() if "choices" not in each]
    numbers, if_empty = Numbers(columns, [*numeric, outcome]), empty_outcome(columns, outcome)
    readers = {
        name: _reader(sheet, numbers, found[name], each)
        for name, each in options.parameters.items()
    }

    def rounds() -> Iterator[Round]:
        for row in sheet.rows():
            is_unfinished = state and row.cells[state.index] in _UNFINISHED
            number = None if is_unfinished else numbers.read(row, outcome)
            number = if_empty if number is None and not is_unfinished else number
            yield Round(
                row.line,
                {} if number is None else {POINT: number},
                segment=row.cells[segment.index] or None if segment else None,
                time=times.read(row),
                id=row.cells[round_id.index] or None if round_id else None,
                value=None if number is None else {n: read(row) for n, read in readers.items()},
            )

    named = ", ".join(map(str, found.values()))
    metric: Metric | None = options.metric or _names.metric_of(outcome.name)
    return Reading(
        path=path,
        shape="log",
        description=f"a list of trials of {named}, with the outcome in {outcome}{times}",
        feedback="bandit",
        metric=metric,
        rounds=rounds,
        unused=columns.unused([*found.values(), outcome, times.column, segment, round_id, state]),
        skipped_lines=tuple(sheet.footer_lines),
    )


def _column_of(columns: Columns, name: str) -> Column:
    spellings: list[Callable[[str], str]] = [
        str,
        lambda text: _PREFIX.sub("", text),
        lambda text: re.sub(r"[\s_-]+", " ", _PREFIX.sub("", _folded(text))),
    ]
    sheet = columns.sheet
    for spelt in spellings:
        found = [each for each in columns.free if spelt(each.name) == spelt(name)]
        if len(found) > 1:
            cause = f"the parameter {name!r} could be in {found[0]} or {found[1]}. Rename one"
            raise sheet.error(sheet.header_line, cause)
        if found:
            return found[0]
    names = ", ".join(map(repr, sheet.names[:30]))
    raise sheet.error(sheet.header_line, f"found no column for the parameter {name!r} in {names}")


def _outcome_column(columns: Columns, taken: list[Column | None]) -> Column:
    if given := columns.given("outcome"):
        return given[0]
    free = [each for each in columns.free if each not in taken]
    measures = [each for each in columns.measures if each not in taken]
    ranks = (
        [each for each in free if each.name.lower() in (*_names.OUTCOMES, "value")],
        [each for each in measures if _names.is_outcome(each.name)],
        measures,
    )
    found = next(filter(None, ranks), [])
    if len(found) != 1:
        which = f"could be in {' or '.join(map(str, found[:8]))}" if found else "was not found"
        cause = f"the outcome {which}. Name its column with --outcome-column"
        raise columns.sheet.error(columns.sheet.header_line, cause)
    return found[0]


def _reader(
    sheet: Sheet, numbers: Numbers, column: Column, parameter: Json
) -> Callable[[Row], Any]:
    def choice(row: Row) -> Any:
        cell, choices = row.cells[column.index], parameter["choices"]
        if cell in choices:
            return cell
        if len(alike := [each for each in choices if _could_mean(cell, each)]) == 1:
            return alike[0]
        raise sheet.cell_error(row, column.index, f"is not one of the choices {choices[:20]}")

    def number(row: Row) -> float:
        value, low, high = numbers.read(row, column), parameter["low"], parameter["high"]
        if value is None:
            raise sheet.cell_error(row, column.index, "must say what was tried")
        if parameter.get("integer") and not value.is_integer():
            raise sheet.cell_error(row, column.index, "is not an integer")
        if not low <= value <= high:
            cause = f"is outside the range {low:.15g} to {high:.15g}. Widen that, or remove the row"
            raise sheet.cell_error(row, column.index, cause)
        return int(value) if parameter.get("integer") else value

    return choice if "choices" in parameter else number


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().lower()


def _could_mean(cell: str, choice: Any) -> bool:
    if isinstance(choice, str):
        return _folded(choice) == _folded(cell)
    if isinstance(choice, bool):
        return choice in (TRUTH.get(cell.lower()), *readings(cell))
    return choice in readings(cell)
