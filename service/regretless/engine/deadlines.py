"""Learning decisions whose time is up. Every process does; the lock keeps it to once."""

import asyncio
import math
import time
from collections.abc import Sequence
from contextlib import suppress

import structlog

from regretless.core.errors import Refusal
from regretless.core.learning import settle
from regretless.engine.commands import Command
from regretless.engine.committer import PATIENCE_SECONDS, Committer
from regretless.engine.ledger import Ledger
from regretless.engine.transaction import CHUNK
from regretless.store import upkeep
from regretless.store.database import Database
from regretless.store.errors import StoreError

_POLL_SECONDS = 0.2
_RETRY_SECONDS = 5.0
_PROBLEMS_AT_ONCE = 500
# Settling joins every other transaction, so at over twice their size it outruns any arrivals.
_CHUNK = 5 * CHUNK // 2
_CHUNK_ARMS = 200_000

_log = structlog.get_logger()


class Settle(Command, kw_only=True):
    until: float = math.inf
    """A command that an outage has held up must not settle what fell due during that outage."""

    size = 20

    def run(self, ledger: Ledger) -> bool:
        """True if more may be due."""
        problem = ledger.catalogue.problem(self.problem)
        most = min(_CHUNK, _CHUNK_ARMS // len(problem.arms))
        due = ledger.due(problem, min(ledger.tally.now, self.until), most)
        for decision in due:
            settle(ledger, problem, decision)
        return len(due) == most


class Settler:
    def __init__(self, database: Database, committer: Committer, resend_seconds: float) -> None:
        self._database = database
        self._committer = committer
        self._resend_seconds = resend_seconds
        # When this process last came back to the database: by its clock, and by ours.
        self._returned: tuple[int, float] | None = None
        self._last_seen = time.monotonic()
        self._outages = committer.outages
        self._settling: set[str] = set()
        self._look_again = asyncio.Event()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                try:
                    now, names = await self._ready()
                except StoreError:
                    self._returned = None
                else:
                    # A task each, so that a problem that is locked elsewhere delays no other.
                    for name in names[: _PROBLEMS_AT_ONCE - len(self._settling)]:
                        self._settling.add(name)
                        tasks.create_task(self._settle(name, now))
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._look_again.wait(), _POLL_SECONDS)
                self._look_again.clear()

    def _overdue(self) -> tuple[int, Sequence[tuple[str, int]]]:
        with self._database.reading() as connection:
            now = self._database.now(connection)
            return now, upkeep.overdue_problems(connection, now)

    async def _ready(self) -> tuple[int, list[str]]:
        """The database's time, and the problems to start settling."""
        now, overdue = await asyncio.to_thread(self._overdue)
        clock = time.monotonic()
        was_stalled = clock - self._last_seen > PATIENCE_SECONDS
        if self._returned is None or was_stalled or self._outages != self._committer.outages:
            self._returned, self._outages = (now, clock), self._committer.outages
        self._last_seen = clock

        # Feedback that an outage turned away is being resent. Do not call it silence yet.
        returned_at, returned_clock = self._returned
        is_pausing = clock < returned_clock + self._resend_seconds
        return now, [
            name
            for name, made in overdue
            if name not in self._settling and not (is_pausing and made < returned_at)
        ]

    async def _settle(self, name: str, until: int) -> None:
        had_backlog = False
        try:
            while await self._committer.call(Settle(name, until=until)):
                had_backlog = True
            if had_backlog:  # More fell due meanwhile, and resting now would let it pile up.
                self._look_again.set()
        except Refusal as refusal:
            _log.warning("deadlines are not settling", problem=name, reason=refusal.detail)
            await asyncio.sleep(_RETRY_SECONDS)
        finally:
            self._settling.remove(name)
