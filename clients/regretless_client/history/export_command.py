"""`regretless-client export`: a problem's log, to a file or to standard output."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from regretless_client.history.connection import add_connection_arguments, connect
from regretless_client.history.period import moment


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("problem")
    parser.add_argument(
        "-o", "--output", type=_output_file, metavar="FILE", help="default: standard output"
    )
    parser.add_argument(
        "--format", choices=["jsonl", "csv"], help="default: csv for a .csv file, otherwise jsonl"
    )
    when = "such as 2024-03-01 or 2024-03-01T14:30+01:00; UTC unless it has an offset"
    parser.add_argument("--from", dest="start", type=moment, metavar="TIME", help=when)
    parser.add_argument("--to", dest="end", type=moment, metavar="TIME", help="likewise")
    parser.add_argument("--segment")
    add_connection_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    output: Path | None = arguments.output
    is_csv = output is not None and output.suffix.lower() == ".csv"
    with connect(arguments) as client:
        chunks = client.export(
            arguments.problem,
            arguments.format or ("csv" if is_csv else "jsonl"),
            settings=True,
            start=arguments.start,
            end=arguments.end,
            segment=arguments.segment,
        )
        if output is None:
            sys.stdout.buffer.writelines(chunks)
            sys.stdout.flush()
        elif output.exists() and not output.is_file():  # A pipe or a device must not be replaced.
            _write(output, chunks)
        else:
            _replace(output.resolve(), chunks)
    return 0


def _write(path: Path, chunks: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(chunks)


def _replace(path: Path, chunks: Iterable[bytes]) -> None:
    """Write to a temporary file first, so that a failed export leaves `path` as it was."""
    with TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder:
        draft = Path(folder, path.name)
        _write(draft, chunks)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)


def _output_file(text: str) -> Path:
    if not Path(text).parent.is_dir():
        raise argparse.ArgumentTypeError(f"the folder of {text!r} does not exist")
    return Path(text)
