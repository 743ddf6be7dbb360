"""Learning decisions whose time is up. Every process does; the lock keeps it to once."""

import asyncio
import time
from collections.abc import Sequence

import structlog

from regretless.core.errors import Refusal
from regretless.core.learning import settle
from regretless.engine.commands import Command
from regretless.engine.committer import Committer
from regretless.engine.ledger import Ledger
from regretless.store import upkeep
from regretless.store.database import Database
from regretless.store.errors import StoreError

_POLL_SECONDS = 0.2
_RETRY_SECONDS = 5.0
_CHUNK = 1_000
_CHUNK_ARMS = 200_000

_log = structlog.get_logger()


class Settle(Command):
    size = 20

    def run(self, ledger: Ledger) -> bool:
        """True if more may be due."""
        problem = ledger.catalogue.problem(self.problem)
        most = min(_CHUNK, _CHUNK_ARMS // len(problem.arms))
        due = ledger.due(problem, most)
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
        self._resting: dict[str, float] = {}

    async def run(self) -> None:
        while True:
            try:
                more = await self._settle_some()
            except (StoreError, Refusal):
                self._returned, more = None, False
            if not more:
                await asyncio.sleep(_POLL_SECONDS)

    def _overdue(self) -> tuple[int, Sequence[tuple[str, int]]]:
        with self._database.reading() as connection:
            now = self._database.now(connection)
            return now, upkeep.overdue_problems(connection, now)

    async def _settle_some(self) -> bool:
        now, overdue = await asyncio.to_thread(self._overdue)
        clock = time.monotonic()
        was_stalled = clock - self._last_seen > _RETRY_SECONDS
        if self._returned is None or was_stalled or self._outages != self._committer.outages:
            self._returned, self._outages = (now, clock), self._committer.outages
        self._last_seen = clock

        # Feedback that an outage turned away is being resent. Do not call it silence yet.
        returned_at, returned_clock = self._returned
        is_pausing = clock < returned_clock + self._resend_seconds
        self._resting = {name: until for name, until in self._resting.items() if until > clock}
        names = [
            name
            for name, made in overdue
            if name not in self._resting and not (is_pausing and made < returned_at)
        ]
        if not names:
            return False
        results = await self._committer.submit([Settle(name) for name in names[:_CHUNK]])
        for name, result in zip(names, results, strict=False):
            if isinstance(result, Refusal):
                _log.warning("deadlines are not settling", problem=name, reason=result.detail)
                self._resting[name] = clock + _RETRY_SECONDS
        return len(names) > _CHUNK or any(result is True for result in results)
