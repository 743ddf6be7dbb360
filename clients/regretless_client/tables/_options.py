"""What a user can say about a file, and the options of every command that reads one."""

import argparse
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import Any, Literal, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from regretless_client.tables._reading import Metric, Shape
from regretless_client.tables._sheet import Format

_ROWS_NAME_ARMS: set[Shape] = {"log", "totals"}
_ANY_SHAPE: set[Shape] = set(get_args(Shape))
# What each role's column holds, and the shapes that have one.
_ROLES: dict[str, tuple[str, set[Shape]]] = {
    "arm": ("each row's arm, in a log or totals", _ROWS_NAME_ARMS),
    "outcome": ("its outcome; in totals, the successes or their rate", _ROWS_NAME_ARMS),
    "probability": ("the chance that the arm had of being played", {"log"}),
    "eligible": ("the arms that could have been played, as a|b|c", {"log"}),
    "trials": ("in totals, what the successes are out of", {"totals"}),
    "count": ("in totals, how many times the arm had this very outcome", {"totals"}),
    "actual": ("the value that was forecast", {"forecasts"}),
    "segment": ("the row's segment", _ANY_SHAPE),
    "time": ("its date or time", _ANY_SHAPE),
    "id": ("its unique id", _ANY_SHAPE - {"totals"}),
}


@dataclass(frozen=True, kw_only=True)
class Options:
    """What is left out is worked out from the file."""

    format: Format = field(default_factory=Format)
    shape: Shape | None = None
    metric: Metric | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """The column of each role, by name. "" means that the file has none."""
    context: Sequence[str] = ()
    arms: Sequence[str] = ()
    ignore: Sequence[str] = ()
    zone: tzinfo = UTC
    time_format: str | None = None
    empty_outcome: Literal["zero", "skip"] | None = None
    error: Literal["absolute", "squared"] | None = None
    blend: bool = False
    """Keep forecasts as they are, for a blend, instead of scoring them."""
    wants_context: bool = False
    """Take a log's other columns as its context, unless `context` names some."""
    known_arms: Collection[str] = ()
    """Those of the problem that the file is meant for. They help to tell its columns apart."""
    parameters: Mapping[str, dict[str, Any]] = field(default_factory=dict)
    """Those of that problem. With any, the file is read as a list of trials."""

    def possible_shapes(self) -> set[Shape]:
        """Those that every option applies to."""
        limits = [_ROLES[role][1] for role, name in self.columns.items() if name]
        if self.shape:
            limits.append({self.shape})
        if self.context:
            limits.append({"log"})
        if self.arms:
            limits.append({"table", "forecasts"})
        if self.blend or self.error:
            limits.append({"forecasts"})
        return _ANY_SHAPE.intersection(*limits)


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what the file holds (default: by its content)").add_argument
    add("--kind", choices=get_args(Shape), help="the shape of the file")
    add("--metric", choices=get_args(Metric), help="whether lower or higher outcomes are better")
    add(
        "--empty-outcome",
        choices=["zero", "skip"],
        help="whether an empty outcome in a log or totals is 0, or not known",
    )
    add("--error", choices=["absolute", "squared"], help="of forecasts (default: absolute)")

    add = parser.add_argument_group(
        "its columns (default: by their names; '' for none)"
    ).add_argument
    for role, (meaning, _) in _ROLES.items():
        add(f"--{role}-column", metavar="NAME", help=meaning)
    for option, meaning in [
        ("--context-column", "part of a log's context"),
        ("--arm", "an arm of a table, or a forecaster"),
        ("--ignore", "a column to leave out"),
    ]:
        add(option, action="append", default=[], metavar="NAME", help=f"{meaning}; may be repeated")

    add = parser.add_argument_group("how the file is written").add_argument
    add(
        "--encoding",
        default=Format.encoding,
        help="cp1252 for Excel's plain CSV, utf-16 for its Unicode text (default: UTF-8)",
    )
    add("--delimiter", choices=[",", ";", "|", "tab"], metavar="CHAR", help="',', ';', '|' or tab")
    add("--decimal", choices=["point", "comma"], help="the decimal mark")
    add("--header-line", type=int, metavar="N", help="the line of column names")
    add("--time-format", help="such as '%%d/%%m/%%Y %%H:%%M'")
    add("--time-zone", type=_zone, default=UTC, help="of times with no offset (default: UTC)")


def options_from(arguments: argparse.Namespace, *, wants_context: bool = False) -> Options:
    delimiter = "\t" if arguments.delimiter == "tab" else arguments.delimiter
    columns = {role: getattr(arguments, f"{role}_column") for role in _ROLES}
    return Options(
        format=Format(arguments.encoding, delimiter, arguments.decimal, arguments.header_line),
        shape=arguments.kind,
        metric=arguments.metric,
        columns={role: name for role, name in columns.items() if name is not None},
        context=tuple(arguments.context_column),
        arms=tuple(arguments.arm),
        ignore=tuple(arguments.ignore),
        zone=arguments.time_zone,
        time_format=arguments.time_format,
        empty_outcome=arguments.empty_outcome,
        error=arguments.error,
        wants_context=wants_context,
    )


def _zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError):
        raise argparse.ArgumentTypeError(f"{name!r} is not a zone like Europe/Paris") from None
