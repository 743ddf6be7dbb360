"""`regretless-client import`: a log, totals, outcomes, forecasts, trials or an export."""

import argparse
import re
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from regretless_client import Client, NotFoundError, Problem
from regretless_client.history.connection import add_connection_arguments, connect
from regretless_client.history.importer import Import, Target, uses_context
from regretless_client.history.ledger import Ledger
from regretless_client.history.restorer import restore
from regretless_client.tables import (
    Export,
    Reading,
    TableError,
    UnclearFileError,
    add_file_arguments,
    options_from,
    read,
)

_IF_TRIALS = "If its rows are trials of parameters, declare the problem with those first."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--problem", help="created if need be (default: the file's name)")
    parser.add_argument("--segment", help="the segment of every row that names none")
    parser.add_argument("--add-arms", action="store_true", help="add arms that the problem lacks")
    parser.add_argument(
        "--treat-as",
        choices=["same", "new"],
        help="whether this is a file that was imported before (default: by its rows)",
    )
    parser.add_argument("--blend", action="store_true", help="create a blend of the forecasts")
    parser.add_argument("--dry-run", action="store_true", help="check the file and change nothing")
    add_file_arguments(parser)
    add_connection_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    path: Path = arguments.file
    name = arguments.problem or re.sub(r"[^A-Za-z0-9._-]+", "-", path.stem).strip("._-")
    if not name:
        raise TableError.at(path, None, "name the problem with --problem")
    with connect(arguments) as client, closing(Ledger()) as ledger:
        problem = _find(client, name)
        reading = _open(arguments, problem)
        print(reading, flush=True)
        target = Target(name, problem, arguments.add_arms, arguments.treat_as)
        if isinstance(reading, Export):
            restore(client, reading, target, arguments.segment, arguments.dry_run)
            return 0
        job = Import(client, reading, target, ledger)
        direction = "lower" if job.metric == "loss" else "higher"
        parameters = problem.parameters if problem else None
        over = f"{len(parameters)} parameters" if parameters else f"{len(job.arms):,} arms"
        print(
            f"Checked {ledger.rounds:,} rounds of {job.metric} ({direction} is better) over "
            f"{over}, for {'problem' if problem else 'new problem'} {name!r}.",
            flush=True,
        )
        if ledger.without_outcome:
            print(f"Rows with no final outcome, which are left out: {ledger.without_outcome:,}.")
        if arguments.dry_run:
            return 0
        imported = job.send()
    print(f"Imported {imported:,} rounds; {ledger.rounds - imported:,} were already there.")
    return 0


def _find(client: Client, name: str) -> Problem | None:
    try:
        return client.get_problem(name)
    except NotFoundError:
        return None


def _open(arguments: argparse.Namespace, problem: Problem | None) -> Reading:
    options = replace(options_from(arguments), blend=arguments.blend)
    if problem:
        options = replace(
            options,
            blend=options.blend or problem.feedback == "blend",
            wants_context=uses_context(problem),
            known_arms=problem.arms,
            parameters=problem.parameters or {},
        )
    try:
        reading = read(arguments.file, options)
    except UnclearFileError as error:
        if problem:
            raise
        raise TableError(f"{error}\n\n{_IF_TRIALS}", error.code) from error
    if not (segment := arguments.segment):
        return reading
    rounds = reading.rounds
    return replace(
        reading, rounds=lambda: (row._replace(segment=row.segment or segment) for row in rounds())
    )
