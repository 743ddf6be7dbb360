"""What a user can say about a file, and the options of every command that reads one."""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from regretless_client.tables._reading import Metric, Shape
from regretless_client.tables._sheet import Format

ROLES = ("arm", "outcome", "probability", "segment", "time", "id")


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
    wants_context: bool = False
    """Take a log's other columns as its context, unless `context` names some."""


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what the file holds (default: by its content)").add_argument
    add("--kind", choices=get_args(Shape), help="the shape of the file")
    add("--metric", choices=get_args(Metric), help="whether lower or higher outcomes are better")
    add("--arm", action="append", default=[], metavar="NAME", help="a column that is an arm")
    add("--ignore", action="append", default=[], metavar="NAME", help="a column to leave out")
    for role in ROLES:
        add(f"--{role}-column", metavar="NAME")
    add("--context-column", action="append", default=[], metavar="NAME", help="may be repeated")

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
    columns = {role: getattr(arguments, f"{role}_column") for role in ROLES}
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
        wants_context=wants_context,
    )


def _zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError):
        raise argparse.ArgumentTypeError(f"{name!r} is not a zone like Europe/Paris") from None
