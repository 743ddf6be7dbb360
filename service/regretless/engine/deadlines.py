"""Learning decisions whose time is up. Every process tries; the problem's lock makes it once."""

import asyncio
import math
import time
from collections.abc import Sequence

import structlog
from msgspec.structs import replace

from regretless.core.decisions.knowledge import names_read_for
from regretless.core.decisions.learning import settle
from regretless.core.decisions.records import Decision
from regretless.core.errors import Refusal
from regretless.core.problems.problem import Problem
from regretless.core.times import MINUTE
from regretless.engine import costs
from regretless.engine.commands import Command
from regretless.engine.committer import TIMEOUT_SECONDS, Committer
from regretless.engine.unit_of_work import DatabaseUnitOfWork, learner_key
from regretless.store import upkeep
from regretless.store.database import Database
from regretless.store.errors import StoreError

_POLL_SECONDS = 0.2
_RETRY_SECONDS = 5.0
_PROBLEMS_AT_ONCE = 500
_POSTPONEMENT = MINUTE

_log = structlog.get_logger()


class Settle(Command, kw_only=True):
    until: float = math.inf
    """Settle only what was due by then: an outage may hold this command up while more falls due."""
    most: int = 64
    """How many decisions to read. It follows how many the last transaction had room for."""

    is_background = True

    def run(self, work: DatabaseUnitOfWork) -> "Settle | None":
        problem, meter = work.problems.problem(self.problem), work.meter
        due = work.decisions.fetch_due(problem.id, min(work.totals.now, self.until), self.most)
        names = names_read_for(problem, {each.segment for each in due}, work.segment_count(problem))
        work.learners.fetch(learner_key(problem, name) for name in names)
        faults, rest = [], replace(self, most=4 * self.most) if len(due) == self.most else None
        for count, decision in enumerate(due, 1):
            if fault := _settle_or_postpone(work, work.problems.problem(self.problem), decision):
                faults.append(fault)
            if not meter.has_room:
                rest = replace(self, most=count + count // 4 + 1)
                break
        meter.done += 2 * costs.STATEMENT
        if faults:
            _log.warning(
                "deadlines are put off", problem=self.problem, count=len(faults), reason=faults[0]
            )
        return rest


def _settle_or_postpone(
    work: DatabaseUnitOfWork, problem: Problem, decision: Decision
) -> str | None:
    """One that cannot be learned must not hold up the rest, nor lose its feedback. Returns why."""
    work.meter.done += 1
    work.decision(problem, decision.id)  # A large one is read only now.
    if decision.due is None:
        return None  # A command earlier in this transaction has learned it.
    writes = work.meter.writes
    try:
        settle(work, problem, decision)
    except Exception as error:
        if not work.can_pass_over(error, writes):
            raise
        work.decisions.postpone(decision, work.totals.now + _POSTPONEMENT)
        return repr(error)
    return None


class Settler:
    def __init__(self, database: Database, committer: Committer, resend_seconds: float) -> None:
        self._database = database
        self._committer = committer
        self._resend_seconds = resend_seconds
        # When this process last reached the database after a gap: by the database's clock and ours.
        self._returned: tuple[int, float] | None = None
        self._last_seen = time.monotonic()
        self._outages = committer.outages
        self._settling: set[str] = set()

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
                await asyncio.sleep(_POLL_SECONDS)

    def _overdue(self) -> tuple[int, Sequence[tuple[str, int]]]:
        with self._database.reading() as connection:
            now = self._database.now(connection)
            return now, upkeep.overdue_problems(self._database.dialect, connection, now)

    async def _ready(self) -> tuple[int, list[str]]:
        """The database's time, and the problems to start settling."""
        now, overdue = await asyncio.to_thread(self._overdue)
        clock = time.monotonic()
        was_stalled = clock - self._last_seen > TIMEOUT_SECONDS
        if self._returned is None or was_stalled or self._outages != self._committer.outages:
            self._returned, self._outages = (now, clock), self._committer.outages
        self._last_seen = clock

        # Callers are resending feedback that the outage turned away, so it must not default yet.
        returned_at, returned_clock = self._returned
        is_pausing = clock < returned_clock + self._resend_seconds
        return now, [
            name
            for name, made in overdue
            if name not in self._settling and not (is_pausing and made < returned_at)
        ]

    async def _settle(self, name: str, until: int) -> None:
        try:
            await self._committer.call(Settle(name, until=until))
        except Refusal as refusal:
            _log.warning("deadlines are not settling", problem=name, reason=refusal.detail)
            await asyncio.sleep(_RETRY_SECONDS)
        finally:
            self._settling.remove(name)
