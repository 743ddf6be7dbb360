"""A CSV file as a header and rows of text, whatever its delimiter, title and blank lines."""

import csv
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

from regretless_client._errors import RegretlessError
from regretless_client.tables._numbers import DecimalMark, is_number, parse_number, readings

_SAMPLE_ROWS = 200
# The comma is last, so that it loses a tie: it may be the file's decimal mark instead.
_DELIMITERS = "\t;|,"
_NO_VALUE = {"", "na", "n/a", "#n/a", "null", "none", "-", "--", "–", "—"}
_TOTAL = re.compile(r"(grand |sub)?totals?(:.*)?|sum|summe|gesamt", re.I)
_SUMMARY = re.compile(rf"{_TOTAL.pattern}|average|mean", re.I)
_JSON_START = re.compile(r'\[?\s*\{\s*"|[\[{]$')
_LONGEST_FOOTER = 20
_REMOVE_SUMMARY = "marks a summary. Remove this row"


class TableError(RegretlessError):
    """A file cannot be read. The message names the line and the cause."""

    @classmethod
    def at(cls, path: Path, line: int | None, cause: str) -> Self:
        place = f"{path}, line {line}" if line else path
        return cls(f"{place}: {cause}.", "invalid_table")


@dataclass(frozen=True)
class Format:
    """How a file is written. What is None is worked out from its content."""

    encoding: str = "utf-8-sig"
    delimiter: str | None = None
    decimal: DecimalMark | None = None
    header_line: int | None = None


class Row(NamedTuple):
    line: int
    cells: list[str]
    unstripped: list[str]


def is_blank(cell: str) -> bool:
    return cell.lower() in _NO_VALUE


class Sheet:
    def __init__(
        self, path: str | os.PathLike[str], format: Format, *, has_footer: bool = False
    ) -> None:
        """With `has_footer`, grand totals and footnotes at the end are not rows."""
        self.path = Path(path)
        self._has_footer = has_footer
        self.footer_lines: list[int] = []
        """Known once the rows have been read to their end."""
        self._format = format
        if self.path.exists() and not self.path.is_file():
            raise self.error(None, "this must be a regular file, since it is read more than once")
        self._delimiter = format.delimiter or max(_DELIMITERS, key=self._regularity)
        self.header_line, self.names, _ = self._find_header()
        self._columns: dict[str, list[int]] = {}
        for column, name in enumerate(self.names):
            self._columns.setdefault(name, []).append(column)
        if next(self.rows(), None) is None:
            raise self.error(self.header_line, "there are no rows below this header")

    def error(self, line: int | None, cause: str) -> TableError:
        return TableError.at(self.path, line, cause)

    def cell_error(self, row: Row, column: int, cause: str) -> TableError:
        cell = row.cells[column][:60]
        return self.error(row.line, f"{cell!r} in column {self.names[column]!r} {cause}")

    def column(self, name: str) -> int:
        if len(self._columns.get(name, ())) != 1:
            fault = "more than one column" if name in self.names else "no column"
            known = ", ".join(map(repr, self.names[:30]))
            raise self.error(self.header_line, f"{fault} is named {name!r}; there are {known}")
        return self._columns[name][0]

    def rows(self) -> Iterator[Row]:
        """The rows below the header, each exactly as wide as it."""
        width = len(self.names)
        rows = (row for row in self._records(self._delimiter) if row.line > self.header_line)
        for row in self._without_footer(rows) if self._has_footer else rows:
            if len(row.cells) < width or any(row.cells[width:]):
                raise self.error(
                    row.line,
                    f"the header on line {self.header_line} has {width} cells, "
                    f"but this row has {len(row.cells)}",
                )
            if row.cells[:width] == self.names and not any(map(is_number, self.names)):
                continue  # Files that were joined repeat their header.
            yield row

    def _without_footer(self, rows: Iterator[Row]) -> Iterator[Row]:
        held: list[Row] = []
        for row in rows:
            if len(held) < _LONGEST_FOOTER and _could_be_footer(row.cells):
                held.append(row)
                continue
            if held:
                yield from held
                held.clear()
            yield row
        self.footer_lines = [row.line for row in held]

    def refuse_subtotal(self, row: Row) -> None:
        first = next(filter(None, row.cells))
        if _SUMMARY.fullmatch(first):
            raise self.cell_error(row, row.cells.index(first), _REMOVE_SUMMARY)

    def refusing_subtotals(self, rows: Iterable[Row], arm: int) -> Iterator[Row]:
        """Refuses `Total` as an arm, and the `A Total` that a spreadsheet puts below A's rows."""
        above = ""
        for row in rows:
            self.refuse_subtotal(row)
            name = row.cells[arm].casefold()
            if _TOTAL.fullmatch(name) or name == f"{above} total":
                raise self.cell_error(row, arm, f"{_REMOVE_SUMMARY}, or rename it if it is an arm")
            above = name
            yield row

    def decimal_mark(
        self, columns: Sequence[int], others: Sequence[int] = (), *, counts: bool = False
    ) -> DecimalMark:
        """The mark shown by the first number that can be read only one way.

        `others` are asked if these columns leave it open. After that, `counts` have thousands.
        """
        if self._format.decimal:
            return self._format.decimal
        doubtful = None
        for row in self.rows():
            for column in columns:
                cell = row.cells[column]
                if "." not in cell and "," not in cell:
                    continue
                if mark := _only_mark(cell):
                    return mark
                if is_number(cell) and ("," in cell or self._delimiter != "," or counts):
                    doubtful = doubtful or (row, column)
        if not doubtful:
            return "point"
        row, column = doubtful
        if counts and not row.cells[column].endswith(".000"):
            return "point" if "," in row.cells[column] else "comma"
        top = islice(self.rows(), _SAMPLE_ROWS)
        marks = {_only_mark(each.cells[other]) for each in top for other in others} - {None}
        if len(marks) == 1 and (mark := marks.pop()):
            return mark
        raise self.cell_error(
            row, column, "has either decimals or thousands. Pass --decimal point or comma"
        )

    def number(self, row: Row, column: int, mark: DecimalMark) -> float | None:
        """None for a blank cell."""
        cell = row.cells[column]
        number = parse_number(cell, mark)
        if number is not None or is_blank(cell):
            return number
        if is_number(cell):
            raise self.cell_error(row, column, f"does not use the file's decimal {mark}")
        raise self.cell_error(row, column, "is not a finite number")

    def _records(self, delimiter: str, *, strict: bool = True) -> Iterator[Row]:
        """Every row that is not empty, with the line that it starts on."""
        line = 1
        try:
            with self.path.open(encoding=self._format.encoding, newline="") as file:
                reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=strict)
                for record in reader:
                    cells = [cell.strip() for cell in record]
                    if any(cells):
                        yield Row(line, cells, record)
                    line = reader.line_num + 1
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):  # Decoding runs ahead of the rows.
                line += error.object.count(b"\n", 0, error.start)
            raise self.error(
                line,
                f"this is not {self._format.encoding.removesuffix('-sig')} text. Save it as "
                "CSV UTF-8, or pass --encoding: cp1252 for Excel's plain CSV in western "
                "languages, utf-16 for its Unicode text",
            ) from error
        except csv.Error as error:
            raise self.error(line, f"check the quotation marks of this row ({error})") from error
        except OSError as error:
            raise self.error(None, error.strerror or str(error)) from error
        except LookupError as error:
            raise self.error(None, str(error)) from error

    def _top(self, delimiter: str) -> list[Row]:
        return list(islice(self._records(delimiter, strict=False), _SAMPLE_ROWS))

    def _regularity(self, delimiter: str) -> int:
        """How many of the first rows this delimiter splits into the same number of cells."""
        try:
            widths = Counter(len(row.cells) for row in self._top(delimiter) if len(row.cells) > 1)
        except TableError:  # A wrong delimiter can make a long row one cell that is too long.
            return 0
        return max(widths.values(), default=0)

    def _find_header(self) -> Row:
        if wanted := self._format.header_line:
            rows = (row for row in self._records(self._delimiter) if row.line == wanted)
        else:
            top = self._top(self._delimiter)
            if top and _JSON_START.match(top[0].cells[0]):
                raise self.error(None, "this is JSON, and not the service's export. Save it as CSV")
            filled = Counter(n for row in top for n, cell in enumerate(row.cells) if cell)
            # The header is the first row that fills the usual columns, which a title does not. It
            # may leave the first one empty, above an index.
            usual = sorted(n for n, count in filled.items() if 2 * count > len(top))
            rows = (row for row in top if _spans(row, usual[1:]))
        header = next(rows, None)
        if header is None:
            raise self.error(wanted, "found no header that names two or more columns")
        line, names, _ = header
        if any("\0" in name for name in names):
            raise self.error(line, "this is not CSV text. If it is UTF-16, pass --encoding utf-16")
        if not wanted and 2 * sum(map(is_number, names)) >= sum(map(bool, names)):
            raise self.error(
                line,
                "expected a header with a name for each column, but found numbers. "
                f"Add one, or pass --header-line {line} if these are the names",
            )
        while not names[-1]:
            names.pop()
        return header


def _only_mark(cell: str) -> DecimalMark | None:
    with_point, with_comma = readings(cell)
    if (with_point is None) == (with_comma is None):
        return None
    return "comma" if with_point is None else "point"


def _could_be_footer(cells: list[str]) -> bool:
    """A row of totals, or a sentence by itself."""
    first = cells[0] or next(filter(None, cells))
    if _TOTAL.fullmatch(first):
        return True
    return " " in first and not any(cells[1:]) and not is_number(first)


def _spans(row: Row, columns: Sequence[int]) -> bool:
    filled = {n for n, cell in enumerate(row.cells) if cell}
    return len(filled) > 1 and filled.issuperset(columns) and not row.cells[0].startswith("# ")
