"""The command-line options of every command that reads a table."""

import argparse

from regretless_client.tables._sheet import Format


def add_format_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("how the CSV file is written")
    group.add_argument(
        "--encoding",
        default=Format.encoding,
        help="cp1252 for Excel's plain CSV, utf-16 for its Unicode text (default: UTF-8)",
    )
    group.add_argument(
        "--delimiter", choices=[",", ";", "|", "tab"], metavar="CHAR", help="',', ';', '|' or tab"
    )
    group.add_argument("--decimal", choices=["point", "comma"], help="the decimal mark")
    group.add_argument("--header-line", type=int, metavar="N", help="the line of column names")


def format_from(arguments: argparse.Namespace) -> Format:
    delimiter = "\t" if arguments.delimiter == "tab" else arguments.delimiter
    return Format(arguments.encoding, delimiter, arguments.decimal, arguments.header_line)
