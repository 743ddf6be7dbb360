"""`regretless-client import`: a loss table or a log, into a problem."""

import argparse
import re
from dataclasses import replace
from pathlib import Path

from regretless_client.history.connection import add_connection_arguments, connect
from regretless_client.history.importer import Import, Options
from regretless_client.tables import Reading, add_file_arguments, options_from, read


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE.csv")
    parser.add_argument("--problem", help="created if need be (default: the file's name)")
    parser.add_argument("--segment", help="the segment of every row that names none")
    parser.add_argument("--add-arms", action="store_true", help="add arms that the problem lacks")
    parser.add_argument(
        "--treat-as",
        choices=["same", "new"],
        help="whether this is a file that was imported before (default: by its rows)",
    )
    parser.add_argument("--dry-run", action="store_true", help="check the file and change nothing")
    add_file_arguments(parser)
    add_connection_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    reading = _open(arguments)
    name = arguments.problem or re.sub(r"[^A-Za-z0-9._-]+", "-", reading.path.stem).strip("._-")
    if not name:
        raise reading.error(None, "name the problem with --problem")
    print(reading, flush=True)
    with connect(arguments) as client:
        options = Options(name, arguments.add_arms, arguments.treat_as)
        job = Import(client, reading, options)
        rounds = len(job.scan.fingerprints) - job.scan.without_outcome
        target = f"{'problem' if job.problem else 'new problem'} {name!r}"
        print(f"Checked {rounds:,} rounds of {job.metric} for {target}.", flush=True)
        if job.scan.without_outcome:
            print(f"Rows with no final outcome, which are left out: {job.scan.without_outcome:,}.")
        if arguments.dry_run:
            return 0
        statuses = job.send()
    repeated = statuses["duplicate"]
    print(f"Imported {statuses.total() - repeated:,} rounds; {repeated:,} were already there.")
    return 0


def _open(arguments: argparse.Namespace) -> Reading:
    reading = read(arguments.file, options_from(arguments))
    if not (segment := arguments.segment):
        return reading
    rounds = reading.rounds
    return replace(
        reading, rounds=lambda: (row._replace(segment=row.segment or segment) for row in rounds())
    )
