"""Logs: a row for each decision, with its arm, its outcome and perhaps its probability."""

import os
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, tzinfo
from typing import Literal

from regretless_client.tables._reading import Round
from regretless_client.tables._sheet import Format, Row, Sheet, is_blank

_LOSS_NAMES = ("loss", "losses", "cost", "error", "latency", "latency_ms")
_REWARD_NAMES = (
    "reward",
    "rewards",
    "click",
    "clicked",
    "conversion",
    "converted",
    "revenue",
    "success",
)
_USUAL_NAMES = {
    "arm": ("arm", "action", "variant", "treatment", "item_id", "item", "model", "choice"),
    "outcome": ("loss", "reward", "outcome", *_LOSS_NAMES, *_REWARD_NAMES),
    "probability": ("probability", "propensity", "propensity_score", "pscore", "prob"),
    "segment": ("segment",),
    "time": ("occurred_at", "time", "timestamp", "datetime", "date"),
    "id": ("decision_id", "round_id"),
}
_TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_SMALLEST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class LogColumns:
    """The name of each column. None is guessed from the header, and "" means that there is none."""

    arm: str | None = None
    outcome: str | None = None
    probability: str | None = None
    segment: str | None = None
    time: str | None = None
    id: str | None = None


def _guess(sheet: Sheet, role: str) -> str | None:
    spelled = {re.sub(r"[\s-]+", "_", name.lower()): name for name in sheet.names}
    return next((spelled[name] for name in _USUAL_NAMES[role] if name in spelled), None)


def looks_like_log(path: str | os.PathLike[str], format: Format | None = None) -> bool:
    """Whether a column is named like one of a log's, rather than like an arm."""
    sheet = Sheet(path, format or Format())
    return any(_guess(sheet, role) for role in ("arm", "outcome", "probability"))


class Log:
    """The rows of a log. `columns` maps each role that was found to its column's name."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        format: Format | None = None,
        columns: LogColumns | None = None,
        *,
        zone: tzinfo = UTC,
        time_format: str | None = None,
    ) -> None:
        self._sheet = sheet = Sheet(path, format or Format())
        self._zone = zone
        self._time_format = time_format
        self.columns: dict[str, str] = {}
        for role, given in asdict(columns or LogColumns()).items():
            if name := _guess(sheet, role) if given is None else given:
                self.columns[role] = name
            elif role in ("arm", "outcome"):
                raise sheet.error(
                    sheet.header_line,
                    f"cannot tell which of {sheet.names[:30]} is the {role}. "
                    f"Pass --{role}-column, or --kind table if each column is an arm",
                )
        self._at = {role: sheet.column(name) for role, name in self.columns.items()}
        numeric = [self._at[role] for role in ("outcome", "probability") if role in self._at]
        self._mark = sheet.decimal_mark(numeric)

    @property
    def metric(self) -> Literal["loss", "reward"] | None:
        """What the outcome's name says about its direction, if anything."""
        name = self.columns["outcome"].lower()
        return "loss" if name in _LOSS_NAMES else "reward" if name in _REWARD_NAMES else None

    def __iter__(self) -> Iterator[Round]:
        sheet = self._sheet
        for row in sheet.rows():
            yield Round(
                row.line,
                self._outcomes(row),
                self._probability(row),
                self._text(row, "segment"),
                self._time(row),
                self._text(row, "id"),
                arm=self._text(row, "arm"),
            )

    def _text(self, row: Row, role: str) -> str | None:
        if (column := self._at.get(role)) is None:
            return None
        return row.cells[column] or None

    def _outcomes(self, row: Row) -> dict[str, float]:
        column = self._at["outcome"]
        if (arm := self._text(row, "arm")) is None:
            raise self._sheet.error(row.line, f"column {self.columns['arm']!r} names no arm")
        outcome = _TRUTH.get(row.cells[column].lower())
        if outcome is None:
            outcome = self._sheet.number(row, column, self._mark)
        return {} if outcome is None else {arm: outcome}

    def _probability(self, row: Row) -> float | None:
        if (column := self._at.get("probability")) is None:
            return None
        probability = self._sheet.number(row, column, self._mark)
        if probability is not None and not _SMALLEST_PROBABILITY <= probability <= 1:
            raise self._sheet.cell_error(row, column, "is not a probability from 0.000001 to 1")
        return probability

    def _time(self, row: Row) -> datetime | None:
        cell = self._text(row, "time")
        if cell is None or is_blank(cell):
            return None
        try:
            if self._time_format:
                moment = datetime.strptime(cell, self._time_format)
            else:
                moment = datetime.fromisoformat(cell)
        except ValueError:
            raise self._sheet.cell_error(
                row,
                self._at["time"],
                f"is not a time like {self._time_format or '2024-03-01T14:30:00Z'}. Describe it, "
                "as in --time-format '%d/%m/%Y %H:%M', or leave it out with --time-column ''",
            ) from None
        return moment if moment.tzinfo else moment.replace(tzinfo=self._zone)
