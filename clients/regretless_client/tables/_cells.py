"""Reads the cells of chosen columns as numbers, times and contexts."""

import json
import re
import shlex
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

from regretless_client.tables._columns import Column, Columns
from regretless_client.tables._numbers import TRUTH, DecimalMark, currency_of
from regretless_client.tables._reading import Context
from regretless_client.tables._sheet import Row, is_blank
from regretless_client.tables._times import ISO, parse_time, styles_of

_REMEMBERED_CELLS = 2_000
_PLAIN = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?")


class Numbers:
    """The numbers of some columns, which share a decimal mark and a currency."""

    def __init__(self, columns: Columns, used: Sequence[Column], *, counts: bool = False) -> None:
        self._columns, self._used, self._counts = columns, used, counts
        self._currency: str | None = None
        self._remembered: dict[str, float | None] = {}

    @cached_property
    def _mark(self) -> DecimalMark:
        """Worked out only when a cell needs it, since that may take a pass over the file."""
        return self._columns.sheet.decimal_mark(
            [column.index for column in self._used],
            [column.index for column in self._columns.measures],
            counts=self._counts,
        )

    def read(self, row: Row, column: Column) -> float | None:
        """None for a blank cell."""
        cell = row.cells[column.index]
        if cell in self._remembered:
            return self._remembered[cell]
        if (plain := _PLAIN.fullmatch(cell)) and (not plain[1] or self._mark == "point"):
            number: float | None = float(cell)
        elif (number := TRUTH.get(cell.lower())) is None and not is_blank(cell):
            number = self._columns.sheet.number(row, column.index, self._mark)
            self._check_currency(row, column)
        if len(self._remembered) < _REMEMBERED_CELLS:
            self._remembered[cell] = number
        return number

    def _check_currency(self, row: Row, column: Column) -> None:
        currency = currency_of(row.cells[column.index])
        self._currency = self._currency or currency
        if currency not in (None, self._currency):
            cause = f"is not in {self._currency}, as earlier amounts are"
            raise self._columns.sheet.cell_error(row, column.index, cause)


class Times:
    """The time of each row, if the file has one."""

    def __init__(self, columns: Columns) -> None:
        self._sheet, self._zone, self.column = columns.sheet, columns.options.zone, columns.time
        self._style = columns.options.time_format or ISO
        if self.column and not columns.options.time_format:
            self._style = self._only_style(self.column)

    def __str__(self) -> str:
        return f", timed by {self.column}" if self.column else ""

    def read(self, row: Row) -> datetime | None:
        if self.column is None or is_blank(cell := row.cells[self.column.index]):
            return None
        if (moment := parse_time(cell, self._style)) is None:
            raise self._sheet.cell_error(
                row,
                self.column.index,
                f"is not a time in the form {self._style}. Describe it, as in "
                "--time-format '%d/%m/%Y %H:%M', or leave it out with --time-column ''",
            )
        return moment if moment.tzinfo else moment.replace(tzinfo=self._zone)

    def _only_style(self, column: Column) -> str:
        styles = styles_of(column.values) or [ISO]
        doubtful = None
        for row in self._sheet.rows() if len(styles) > 1 else ():
            moments = {style: parse_time(row.cells[column.index], style) for style in styles}
            styles = [style for style in styles if moments[style]] or styles
            if len(styles) == 1:
                return styles[0]
            if len(set(moments.values())) > 1:
                doubtful = doubtful or row
        if doubtful:
            choices = " or ".join(f"--time-format {shlex.quote(style)}" for style in styles)
            cause = f"has either the day or the month first. Pass {choices}"
            raise self._sheet.cell_error(doubtful, column.index, cause)
        return styles[0]


class Contexts:
    """Each column is one name of the context, unless it holds a whole one as a JSON object."""

    def __init__(self, columns: Columns, used: Sequence[Column]) -> None:
        self._columns = columns
        self._objects = [column for column in used if holds_objects(column)]
        self._numeric = [column for column in used if _is_quantity(column)]
        self._text = [column for column in used if column not in self._objects + self._numeric]
        self._numbers = [Numbers(columns, [column]) for column in self._numeric]

    def read(self, row: Row) -> Context:
        context: Context = {}
        for column in self._text:
            if not is_blank(cell := row.cells[column.index]):
                context[column.name] = cell
        for column, numbers in zip(self._numeric, self._numbers, strict=True):
            is_missing = row.cells[column.index].lower() == "nan"
            if not is_missing and (number := numbers.read(row, column)) is not None:
                context[column.name] = number
        for column in self._objects:
            fields = _from_json(row.cells[column.index] or "{}")
            if not isinstance(fields, dict) or any(
                type(v) in (list, dict) for v in fields.values()
            ):
                cause = 'is not an object like {"country": "de", "tokens": 120}'
                raise self._columns.sheet.cell_error(row, column.index, cause)
            context.update((name, value) for name, value in fields.items() if value is not None)
        return context


def holds_objects(column: Column) -> bool:
    return bool(column.values) and all(cell.startswith("{") for cell in column.values)


def _is_quantity(column: Column) -> bool:
    """Ids and postcodes are text, however they look."""
    is_code = column.is_identifier or any(re.match(r"0\d", cell) for cell in column.values)
    others = {cell.lower() for cell in column.values if cell not in column.numbers}
    return column.holds == "numbers" and others <= {"nan"} and not is_code


def names_in(cell: str) -> tuple[str, ...] | None:
    """A JSON list of arms, or their names with bars, semicolons or commas between them."""
    if not isinstance(names := _from_json(cell), list):
        separator = next((each for each in "|;" if each in cell), ",")
        names = [name.strip(" '") for name in cell.strip("[]").split(separator)]
    return tuple(dict.fromkeys(filter(None, map(str, names)))) or None


def _from_json(cell: str) -> Any:
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        return None
