"""Chunked clean-up: what users deleted, reset or let expire, and merging aged totals."""

import asyncio
import time
from collections.abc import Sequence

import structlog

from regretless.core.errors import Refusal
from regretless.core.times import DAY, SECOND
from regretless.engine.commands import Command
from regretless.engine.committer import Committer
from regretless.engine.ledger import Ledger
from regretless.store import upkeep, views
from regretless.store.database import Database
from regretless.store.errors import StoreError

_POLL_SECONDS = 2.0
# Rest this many times as long as the search for work took, however large the log has grown.
_REST = 20

_log = structlog.get_logger()


class Tidy(Command):
    size = upkeep.CHUNK

    def run(self, ledger: Ledger) -> bool:
        """True if there may be more to do."""
        row, connection, now = (
            ledger.catalogue.row(self.problem),
            ledger.connection,
            ledger.tally.now,
        )
        if row.deleted is not None:
            return upkeep.purge(connection, row.id, row.deleted, now) > 0
        if upkeep.drop_forgotten_learners(connection, row.id, row.generation):
            return True
        aged = upkeep.take_aged_totals(connection, row.id, now)
        for total in aged:
            ledger.tally.merge(total)
        return len(aged) >= upkeep.CHUNK


class Expire(Command, kw_only=True):
    version: int
    ids: list[str]

    size = upkeep.CHUNK

    def run(self, ledger: Ledger) -> bool:
        """False if the problem has changed since the ids were found: retention may be longer."""
        row = ledger.catalogue.row(self.problem)
        if row.version != self.version:
            return False
        upkeep.drop_decisions(ledger.connection, row.id, self.ids)
        return True


class Janitor:
    def __init__(self, database: Database, committer: Committer) -> None:
        self._database = database
        self._committer = committer
        self._searching = 0.0

    async def run(self) -> None:
        while True:
            await asyncio.sleep(max(_POLL_SECONDS, _REST * self._searching))
            self._searching = 0.0
            try:
                now, untidy, problems = await asyncio.to_thread(self._survey)
                for name in untidy:
                    while await self._attempt(Tidy(name)):
                        pass
                for problem in problems:
                    await self._apply_retention(problem, now)
            except StoreError as error:
                _log.debug("clean-up is waiting for the database", reason=str(error))

    def _survey(self) -> tuple[int, Sequence[str], list[views.Listed]]:
        started = time.monotonic()
        with self._database.reading() as connection:
            now = self._database.now(connection)
            found = now, upkeep.untidy_problems(connection, now), views.list_problems(connection)
        self._searching += time.monotonic() - started
        return found

    async def _attempt(self, command: Command) -> bool:
        try:
            return bool(await self._committer.call(command))
        except Refusal:
            return False  # Gone, or busy: the next round will see which.

    async def _apply_retention(self, problem: views.Listed, now: int) -> None:
        if problem.settings.retention_days is None:
            return
        kept_from = now - round(problem.settings.retention_days * DAY)
        sticky_from = now - round(problem.settings.sticky_seconds * SECOND)

        def find(since: int | None) -> Sequence[tuple[str, int]]:
            with self._database.reading() as connection:
                return upkeep.expired_decisions(
                    connection, problem.id, kept_from, sticky_from, since
                )

        since = None
        while True:
            started = time.monotonic()
            expired = await asyncio.to_thread(find, since)
            if not expired:
                self._searching += time.monotonic() - started
                return
            ids = [decision_id for decision_id, _ in expired]
            if not await self._attempt(Expire(problem.name, version=problem.version, ids=ids)):
                return
            since = expired[-1][1]
