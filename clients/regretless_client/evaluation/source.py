"""What is evaluated: a file, or a live problem's log, which is exported and read as a file."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from regretless_client import Problem, RegretlessError
from regretless_client.evaluation.findings import EvaluationError, Unsupported
from regretless_client.evaluation.learners import DEFAULT_LEARNERS
from regretless_client.history.connection import connect
from regretless_client.tables import Reading, Round, options_from, read

_NONE_WANTED = "No row is in the part that --from, --to or --segment asks for."


@dataclass(frozen=True)
class Source:
    reading: Reading
    problem: Problem | None = None


@contextmanager
def open_source(arguments: argparse.Namespace, *, wants_context: bool) -> Iterator[Source]:
    name = arguments.log
    if Path(name).is_file() or Path(name).name != name:
        options = options_from(arguments, wants_context=wants_context)
        reading = read(name, replace(options, blend=arguments.blend))
        _check_kind(reading.feedback)
        yield Source(replace(reading, rounds=lambda: _wanted(reading, arguments)))
        return
    with connect(arguments) as client, TemporaryDirectory(prefix="regretless-log-") as folder:
        try:
            problem = client.get_problem(name)
        except RegretlessError as error:
            raise EvaluationError(
                f"There is no file {name!r}. As a problem's name: {error}"
            ) from error
        _check_kind(problem.details["kind"])
        path = Path(folder, "log.jsonl")
        with path.open("wb") as file:
            file.writelines(
                client.export(
                    name, start=arguments.start, end=arguments.end, segment=arguments.segment
                )
            )
        if not path.stat().st_size:
            is_part = arguments.start or arguments.end or arguments.segment
            raise Unsupported("no_rows", _NONE_WANTED if is_part else "It has no decisions.")
        yield Source(read(path), problem)


def _check_kind(kind: str) -> None:
    if kind not in DEFAULT_LEARNERS:
        raise Unsupported(
            "unsupported_kind",
            f"It is of a {kind} problem, where a decision is not one fresh draw of an arm with "
            "only its own outcome. The problem's report has its estimates.",
        )


def _wanted(reading: Reading, arguments: argparse.Namespace) -> Iterator[Round]:
    start, end, segment = arguments.start, arguments.end, arguments.segment
    is_empty = True
    for round in reading.rounds():
        if start or end:
            if round.time is None:
                raise reading.error(round.line, "--from and --to need a time in every row")
            if (start and round.time < start) or (end and round.time >= end):
                continue
        if segment in (None, round.segment):
            is_empty = False
            yield round
    if is_empty and (start or end or segment):
        raise Unsupported("no_rows", _NONE_WANTED)
