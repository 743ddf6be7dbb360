"""Clean-up in portions: what users deleted, reset or let expire, and merging aged totals."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import structlog
from msgspec.structs import replace

from regretless.core.errors import Refusal
from regretless.engine import costs
from regretless.engine.commands import Command
from regretless.engine.committer import Committer
from regretless.engine.unit_of_work import DatabaseUnitOfWork
from regretless.store import upkeep
from regretless.store.database import Database
from regretless.store.errors import StoreError

_POLL_SECONDS = 2.0
# Rest this many times as long as the search for work took, however large the log has grown.
_REST = 20
_LONGEST_REST_SECONDS = 60.0
_PROBLEMS_AT_ONCE = 16
_FIRST_PORTION = 8

_log = structlog.get_logger()


def _work_of(rows: int, size: int) -> float:
    return rows * costs.DELETION + size / costs.FREED_BYTES_PER_UNIT


class Tidy(Command, kw_only=True):
    most: int = _FIRST_PORTION
    """How many rows to take at once. It grows for as long as they prove to be small."""

    is_background = True

    def run(self, work: DatabaseUnitOfWork) -> "Tidy | None":
        meter, most = work.meter, self.most
        share = meter.limit - meter.done
        while True:
            rows, done = self._portion(work, most)
            if not rows:
                return None
            meter.done += done + 4 * costs.STATEMENT
            # After a short portion comes another table, whose rows may be far larger.
            most = _FIRST_PORTION if rows < most else min(2 * most, upkeep.PORTION)
            if not meter.has_room:
                return replace(self, most=min(most, math.ceil(share / done * rows)))
            most = min(most, math.ceil((meter.limit - meter.done) / done * rows))

    def _portion(self, work: DatabaseUnitOfWork, most: int) -> tuple[int, float]:
        """The rows that were taken, and the work that it was."""
        row, dialect, connection = work.problems.row(self.problem), work.dialect, work.connection
        now = work.totals.now
        if row.deleted is not None:
            dropped = upkeep.purge(dialect, connection, row.id, row.deleted, now, most)
            return dropped.rows, _work_of(*dropped)
        dropped = upkeep.drop_leftovers(dialect, connection, row.id, row.generation, most)
        if dropped.rows:
            return dropped.rows, _work_of(*dropped)
        aged = upkeep.take_aged_totals(dialect, connection, row.id, now, most)
        for total in aged:
            work.totals.merge(total)
        return len(aged), len(aged)


class Expire(Command, kw_only=True):
    version: int
    expired: list[upkeep.Expired]

    is_background = True

    def run(self, work: DatabaseUnitOfWork) -> "Expire | bool":
        """False if the problem has changed since they were found: retention may be longer now."""
        row, meter = work.problems.row(self.problem), work.meter
        if row.version != self.version:
            return False
        meter.done += costs.STATEMENT
        ids = []
        for _, decision_id, size in self.expired:
            ids.append(decision_id)
            meter.done += _work_of(1, size)
            if not meter.has_room:
                break
        work.decisions.delete(row.id, ids)
        rest = self.expired[len(ids) :]
        return replace(self, expired=rest) if rest else True


class Cleaner:
    """Each problem's clean-up is a task, and they take turns: a flood on one delays no other."""

    def __init__(self, database: Database, committer: Committer) -> None:
        self._database = database
        self._committer = committer
        self._searching = 0.0
        self._under_way: set[tuple[str, str]] = set()
        self._reader = asyncio.Lock()
        self._tidying = asyncio.Semaphore(_PROBLEMS_AT_ONCE)
        self._expiring = asyncio.Semaphore(_PROBLEMS_AT_ONCE)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                rest, self._searching = _REST * self._searching, 0.0
                await asyncio.sleep(min(max(_POLL_SECONDS, rest), _LONGEST_REST_SECONDS))
                with suppress(StoreError):
                    for key, chore in (await asyncio.to_thread(self._survey)).items():
                        if key not in self._under_way:
                            self._under_way.add(key)
                            tasks.create_task(self._do(key, chore))

    def _survey(self) -> dict[tuple[str, str], Callable[[], Awaitable[object]]]:
        started, dialect = time.monotonic(), self._database.dialect
        with self._database.reading() as connection:
            now = self._database.now(connection)
            untidy = upkeep.untidy_problems(dialect, connection, now)
            retentions = upkeep.retentions(dialect, connection)
        self._searching += time.monotonic() - started
        return {
            **{("tidy", name): partial(self._tidy, name) for name in untidy},
            **{("expire", each.name): partial(self._expire, each, now) for each in retentions},
        }

    async def _do(self, key: tuple[str, str], chore: Callable[[], Awaitable[object]]) -> None:
        try:
            await chore()
        except (Refusal, StoreError) as error:  # Gone, or busy: the next survey will see which.
            _log.debug("clean-up is put off", problem=key[1], reason=str(error))
        finally:
            self._under_way.remove(key)

    async def _tidy(self, name: str) -> None:
        async with self._tidying:
            await self._committer.call(Tidy(name))

    async def _expire(self, retention: upkeep.Retention, now: int) -> None:
        since = None
        while True:
            async with self._expiring:
                async with self._reader:
                    expired = await asyncio.to_thread(self._find, retention, now, since)
                command = Expire(retention.name, version=retention.version, expired=expired)
                if not (expired and await self._committer.call(command)):
                    return
            since = expired[-1].time

    def _find(
        self, retention: upkeep.Retention, now: int, since: int | None
    ) -> list[upkeep.Expired]:
        started, dialect = time.monotonic(), self._database.dialect
        with self._database.reading() as connection:
            expired = upkeep.expired_decisions(dialect, connection, retention, now, since)
        if not expired:
            self._searching += time.monotonic() - started
        return expired
