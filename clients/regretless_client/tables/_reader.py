"""Settles how a file is read: each shape proposes readings, and one must be beyond doubt."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from regretless_client.tables import _forecasts, _log, _table, _totals
from regretless_client.tables._columns import Columns
from regretless_client.tables._export import read_export
from regretless_client.tables._options import Options
from regretless_client.tables._proposal import Proposal
from regretless_client.tables._reading import Reading, Shape
from regretless_client.tables._sheet import Sheet, TableError
from regretless_client.tables._trials import read_trials

_SHAPES: dict[Shape, Callable[[Columns], Iterator[Proposal]]] = {
    "totals": _totals.proposals,
    "log": _log.proposals,
    "forecasts": _forecasts.proposals,
    "table": _table.proposals,
}
_NEEDS: dict[Shape, str] = {
    "totals": "totals need --arm-column, --trials-column, and successes in --outcome-column",
    "log": "a log needs --arm-column, and numbers in --outcome-column",
    "forecasts": "forecasts need --actual-column, and a column each for two or more forecasters",
    "table": "a table needs two or more columns of numbers, one for each arm",
}
_MOST_SHOWN = 8


class UnclearFileError(TableError):
    """A file has several readings, or only doubtful ones. The message lists them."""

    shapes: frozenset[Shape]
    """Those of its likeliest readings."""


def read(path: str | os.PathLike[str], options: Options | None = None) -> Reading:
    """The file's one sensible reading. If it has none or several, raises `TableError`."""
    path, options = Path(path), options or Options()
    if export := read_export(path, options):
        return export
    if options.parameters:
        return read_trials(path, options)
    sheet = Sheet(path, options.format, has_footer=True)
    shapes = options.possible_shapes()
    if not shapes:
        raise sheet.error(None, "these options belong to different kinds of file")
    columns = Columns(sheet, options)
    proposals = [each for shape in _SHAPES if shape in shapes for each in _SHAPES[shape](columns)]
    likely = [each for each in proposals if not each.doubt]
    if len(likely) == 1:
        reading = likely[0].open()
        return replace(reading, skipped_lines=(*reading.skipped_lines, *sheet.footer_lines))
    if proposals:
        raise _unclear(sheet, likely or proposals, is_likely=bool(likely))
    found = ", ".join(f"{column} ({column.holds})" for column in columns.all[:30])
    needs = "; ".join(need for shape, need in _NEEDS.items() if shape in shapes)
    raise sheet.error(
        sheet.header_line, f"found no arms and outcomes in the columns {found}. To be read, {needs}"
    )


def _unclear(sheet: Sheet, proposals: Sequence[Proposal], *, is_likely: bool) -> UnclearFileError:
    trouble = "can be read in more than one way" if is_likely else "has no certain reading"
    lines = [f"{sheet.path} {trouble}. Add the options of the one that is right:"]
    # Every shape gets a place in the list, however many readings another has.
    places = [
        sum(other.shape == each.shape for other in proposals[:n])
        for n, each in enumerate(proposals[:200])
    ]
    shown = sorted(sorted(range(len(places)), key=places.__getitem__)[:_MOST_SHOWN])
    lines += [str(proposals[n]) for n in shown]
    if len(proposals) > len(shown):
        lines.append(
            f"  or name other columns in the same way: {', '.join(map(repr, sheet.names[:40]))}"
        )
    error = UnclearFileError("\n\n".join(lines), "invalid_table")
    error.shapes = frozenset(each.shape for each in proposals)
    return error
