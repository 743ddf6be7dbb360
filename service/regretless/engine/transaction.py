"""One group commit: lock, read in bulk, run the rules, write in bulk."""

from collections.abc import Iterator, Sequence
from secrets import randbits
from typing import Any

import structlog
from msgspec import Struct
from sqlalchemy.exc import SQLAlchemyError

from regretless import metrics
from regretless.core import limits
from regretless.core.errors import Refusal
from regretless.core.problem import Problem
from regretless.core.totals import Tally
from regretless.engine.cache import Cache
from regretless.engine.catalogue import Catalogue
from regretless.engine.commands import Command
from regretless.engine.ledger import Ledger, learner_key
from regretless.store.database import Database
from regretless.store.statements import Statements

CHUNK = 1_000
"""The most work in one transaction, counted in selects on a small problem."""
_ARMS_PER_SELECT = 200

DEFERRED: Any = object()
"""The result of a command that must wait for a later transaction."""

_log = structlog.get_logger()


class Part(Struct):
    """One caller's commands in a transaction."""

    commands: list[Command]
    room: int
    """Bytes left for this caller's replies."""


class Transactor:
    """Not thread-safe: one thread at a time commits."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._statements = Statements(database.dialect)
        self._cache = Cache()
        self._writer = randbits(15)
        self._time = 0

    def commit(self, parts: Sequence[Part]) -> list[list[Any]]:
        """Each command's result, a Refusal, or DEFERRED. It returns only once they are on disk."""
        commands = [command for part in parts for command in part.commands]
        with self._database.writing() as connection:
            catalogue = Catalogue(connection, self._statements, self._cache)
            to_lock = {command.problem for command in commands if command.locks}
            busy = catalogue.load({command.problem for command in commands}, to_lock)
            tally = Tally(max(self._database.now(connection), self._time), self._writer)
            ledger = Ledger(connection, self._statements, self._cache, catalogue, tally)

            admitted = _admit(catalogue, commands, busy)
            _fetch_ahead(ledger, admitted)
            chosen = {id(command) for command, _ in admitted}
            results = list(_run_parts(ledger, parts, chosen))
            ledger.flush()
        self._time = ledger.time
        _record(tally, catalogue)
        return results


def _record(tally: Tally, catalogue: Catalogue) -> None:
    metrics.COMMITS.inc()
    names = {row.id: name for name, row in catalogue.rows.items()}
    for (problem_id, field), amount in tally.news.items():
        if problem_id in names:
            metrics.count(field, names[problem_id], amount)


def _admit(
    catalogue: Catalogue, commands: list[Command], busy: set[str]
) -> list[tuple[Command, Problem | None]]:
    """The first commands that fit. Many arms make a command slower and its learner larger."""
    admitted, room = [], float(CHUNK)
    problems: dict[str, Problem | None] = {}
    for command in commands:
        name = command.problem
        if command.locks and name in busy:
            continue
        if name not in problems:
            problems[name] = catalogue.usable(name)
        problem = problems[name]
        admitted.append((command, problem))
        room -= command.size * (max(1, len(problem.arms) / _ARMS_PER_SELECT) if problem else 1)
        if room <= 0:
            break
    return admitted


def _fetch_ahead(ledger: Ledger, admitted: list[tuple[Command, Problem | None]]) -> None:
    known = [(command, problem) for command, problem in admitted if problem]
    ledger.fetch_decisions(
        (problem.id, command.decision_id) for command, problem in known if command.decision_id
    )
    ledger.fetch_units((problem.id, command.unit) for command, problem in known if command.unit)
    reporting = (
        ledger.decision_of(problem, command.unit)
        for command, problem in known
        if command.locks and command.unit
    )
    ledger.fetch_decisions(
        (each.problem_id, each.previous) for each in reporting if each and each.previous
    )
    segments = set()
    for command, problem in known:
        decision = None
        if command.locks and command.decision_id:
            decision = ledger.decision(problem, command.decision_id)
        elif command.locks and command.unit:
            decision = ledger.decision_of(problem, command.unit)
        segments.add((problem, decision.segment if decision else command.segment or ""))
    ledger.fetch_segments(learner_key(problem, name) for problem, name in segments)


def _run_parts(ledger: Ledger, parts: Sequence[Part], chosen: set[int]) -> Iterator[list[Any]]:
    """A reply's size is known only once it is made, so that is when the transaction fills up."""
    replied = 0
    for part in parts:
        results, full_at = [], replied + part.room
        for command in part.commands:
            if id(command) not in chosen or replied >= limits.REPLY_BYTES:
                result = DEFERRED
            else:
                result = _run(ledger, command) if replied < full_at else _too_large()
                replied += len(result) if type(result) is bytes else 0
            results.append(result)
        yield results


def _run(ledger: Ledger, command: Command) -> Any:
    try:
        return command.run(ledger)
    except Refusal as refusal:
        return refusal.with_traceback(None)
    except SQLAlchemyError:
        raise
    except Exception:
        _log.exception("command failed", problem=command.problem)
        return internal_error()


def _too_large() -> Refusal:
    return Refusal(
        413,
        "reply_too_large",
        f"The batch's reply has reached {limits.REPLY_BYTES // limits.MB} MB, so this item was not "
        "run. Send it in another batch.",
    )


def internal_error() -> Refusal:
    return Refusal(500, "internal_error", "The service failed. Its log has the cause.")
