"""Carrying a relearn out, in portions. Every process tries; the problem's lock makes it once.

`core/problems/relearning.py` describes the stages. Each portion commits with its place, so a crash
repeats nothing and skips nothing.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import structlog
from msgspec.structs import replace

from regretless.core.decisions import voiding
from regretless.core.decisions.knowledge import knowledge_for, names_read_for
from regretless.core.decisions.learning import learn
from regretless.core.decisions.records import Choice, Decision, Outcome
from regretless.core.decisions.replaying import precedes_reset
from regretless.core.errors import Refusal
from regretless.core.metrics.usage import learn_metrics
from regretless.core.problems import editing
from regretless.core.problems.problem import Problem
from regretless.core.problems.relearning import Relearn
from regretless.engine import costs
from regretless.engine.commands import Command
from regretless.engine.committer import Committer
from regretless.engine.unit_of_work import DatabaseUnitOfWork, NextGeneration, next_learner_key
from regretless.store import upkeep
from regretless.store.database import Database
from regretless.store.errors import StoreError

_POLL_SECONDS = 2.0
_RETRY_SECONDS = 5.0
_FIRST_PORTION = 64

_log = structlog.get_logger()


class Advance(Command, kw_only=True):
    """Take a problem's relearn further."""

    most: int = _FIRST_PORTION
    """How many decisions to read. It follows how many the last transaction had room for."""

    is_background = True

    def run(self, work: DatabaseUnitOfWork) -> "Advance | None":
        problem = work.problems.problem(self.problem)
        if not problem.definition.next_generation:
            return None
        if problem.id in work.relearns.begun:
            return self  # A scan would miss the rounds that this transaction has yet to write.
        relearn = work.relearns.to_change(problem)
        work.meter.done += 3 * costs.STATEMENT
        stage = _scan if relearn.is_scanning else _replay
        count = stage(work, problem, relearn, self.most)
        if not work.meter.has_room and count:
            return replace(self, most=count + count // 4 + 1)
        if count == self.most:
            return replace(self, most=4 * count)
        if relearn.is_scanning and problem.definition.is_rebuilding:
            relearn.end_scan()
            return replace(self, most=_FIRST_PORTION)
        _finish(work, problem, relearn)
        return None


def _scan(work: DatabaseUnitOfWork, problem: Problem, relearn: Relearn, most: int) -> int:
    """Returns how many decisions it has passed. Fewer than `most`, with room left, is the end."""
    page = work.decisions.fetch_after(problem.id, relearn.place, most)
    for count, decision in enumerate(page, 1):
        relearn.place = decision.time, decision.id
        work.meter.done += costs.SCANNING
        rounds = 1
        with _skipping_faults(work, relearn):
            work.decision(problem, decision.id)  # A large one is read only now.
            choice, outcome = decision.read()
            rounds = choice.count
            if decision.status != "void":
                _void_or_enqueue(work, problem, decision, choice, outcome)
        relearn.scanned += rounds if decision.received <= relearn.started else 0
        if not work.meter.has_room:
            return count
    return len(page)


def _void_or_enqueue(
    work: DatabaseUnitOfWork, problem: Problem, decision: Decision, choice: Choice, outcome: Outcome
) -> None:
    relearn = work.relearn(problem)
    if relearn.voids:
        work.meter.done += len(relearn.voids) * len(problem.arms) / costs.ARMS_PER_UNIT
    if any(voiding.covers(void, problem, decision, choice, outcome) for void in relearn.voids):
        voiding.make_void(work, problem, decision, choice, outcome)
        work.meter.done += 1 + problem.feedback_model.outcomes_per_round / costs.OUTCOMES_PER_UNIT
        relearn.voided += choice.count
    elif decision.is_settled and problem.definition.is_rebuilding:
        work.relearns.enqueue(problem, decision, choice, outcome)


def _replay(work: DatabaseUnitOfWork, problem: Problem, relearn: Relearn, most: int) -> int:
    """Returns as `_scan` does."""
    places, decisions = work.relearns.next_in_queue(problem, most), work.decisions
    keys = [(problem.id, decision_id) for _, decision_id in places]
    decisions.fetch(keys)
    segments = {each.segment for key in keys if (each := decisions.by_id[key])}
    names = names_read_for(problem, segments, relearn.segments)
    work.learners.fetch(next_learner_key(problem, name) for name in names)
    work_of_one = (
        1
        + len(problem.arms) / costs.ARMS_PER_UNIT
        + problem.feedback_model.outcomes_per_round / costs.OUTCOMES_PER_UNIT
    )
    for count, (place, key) in enumerate(zip(places, keys, strict=True), 1):
        relearn.place = place
        work.meter.done += work_of_one
        # Feedback may have queued it before the scan came and made it void.
        if (decision := decisions.get(key)) and decision.status != "void":
            _teach(work, problem, relearn, decision)
        if not work.meter.has_room:
            return count
    return len(places)


def _teach(
    work: DatabaseUnitOfWork, problem: Problem, relearn: Relearn, decision: Decision
) -> None:
    building = NextGeneration(work)
    segment = building.segment(problem, decision.segment)
    known = knowledge_for(building, problem, decision.segment, segment)
    with _skipping_faults(work, relearn):
        choice, outcome = decision.read()
        if precedes_reset(segment, relearn, decision, choice, outcome):
            return
        change = learn(problem, known, decision, choice, outcome)
        learn_metrics(building, problem, change, outcome.counted_metrics())
        assert change.segment, "a change that teaches has a segment"
        for name, taught in ((decision.segment, change.segment), *change.shared.items()):
            work.put_next_segment(problem, name, taught)
        work.meter.done += costs.of_states(problem, change)
        relearn.learned += change.segment.learned - segment.learned


@contextmanager
def _skipping_faults(work: DatabaseUnitOfWork, relearn: Relearn) -> Iterator[None]:
    """One decision that cannot be read or learned must not hold up the rest."""
    writes = work.meter.writes
    try:
        yield
    except Exception as error:
        if not work.can_pass_over(error, writes):
            raise
        relearn.skipped += 1


def _finish(work: DatabaseUnitOfWork, problem: Problem, relearn: Relearn) -> None:
    relearn.finished = work.tick()
    finished = work.problems.define(problem.name, editing.end_relearn(problem.definition))
    if problem.definition.is_rebuilding:
        work.problems.row(problem.name).segments = relearn.segments
    work.judge(finished)


class Relearner:
    def __init__(self, database: Database, committer: Committer) -> None:
        self._database = database
        self._committer = committer
        self._under_way: set[str] = set()
        self._woken = asyncio.Event()

    def wake(self) -> None:
        """Look for work now. Other processes find it when they next look."""
        self._woken.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                self._woken.clear()
                with suppress(StoreError):
                    for name in set(await asyncio.to_thread(self._survey)) - self._under_way:
                        self._under_way.add(name)
                        tasks.create_task(self._advance(name))
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._woken.wait(), _POLL_SECONDS)

    def _survey(self) -> list[str]:
        with self._database.reading() as connection:
            return upkeep.relearning_problems(connection)

    async def _advance(self, name: str) -> None:
        try:
            await self._committer.call(Advance(name))
        except Refusal as refusal:
            if refusal.code != "unknown_problem":  # Or it was deleted meanwhile.
                _log.warning("relearning is put off", problem=name, reason=refusal.detail)
                await asyncio.sleep(_RETRY_SECONDS)
        finally:
            self._under_way.remove(name)
