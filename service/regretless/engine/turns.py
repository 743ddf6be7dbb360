"""Whose commands go into the next transaction."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, TypeAlias

from regretless.core import limits
from regretless.engine.commands import Command

_SECONDS_BETWEEN_TRIALS = 0.1


class Job:
    """One caller's commands. A single request is a batch of one."""

    __slots__ = (
        "commands",
        "done",
        "failures",
        "is_locked_out",
        "progressed",
        "results",
        "room",
        "waiting",
    )

    def __init__(self, commands: Sequence[Command], done: asyncio.Future[list[Any]]) -> None:
        self.commands = commands
        self.done = done
        self.waiting = list(range(len(commands)))
        self.results: list[Any] = [None] * len(commands)
        self.room = limits.REPLY_BYTES
        self.progressed = time.monotonic()
        self.failures = 0
        self.is_locked_out = False

    @property
    def problem(self) -> str:
        return self.commands[self.waiting[0]].problem


Turn: TypeAlias = dict[Job, int]
"""How many of each job's waiting commands to run, in the queue's order."""


class Turns:
    def __init__(self) -> None:
        self._queue: deque[Job] = deque()
        self._suspects: deque[list[Job]] = deque()
        self._next_trial = 0.0

    def __bool__(self) -> bool:
        return bool(self._queue or self._suspects)

    def __iter__(self) -> Iterator[Job]:
        return chain(self._queue, *self._suspects)

    def add(self, job: Job) -> None:
        self._queue.append(job)

    def take(self, chunk: int) -> Turn:
        if self._suspects and (not self._queue or time.monotonic() > self._next_trial):
            self._queue.extendleft(reversed(group := self._suspects.popleft()))
            callers = len(group)
        else:
            callers = len(self._queue)
        return _share([self._queue.popleft() for _ in range(min(callers, chunk))], chunk)

    def put_back(self, turn: Turn) -> None:
        """Unfinished jobs keep their places, unless they would keep others out while they wait."""
        unfinished = [job for job in turn if job.waiting]
        self._queue.extendleft(job for job in reversed(unfinished) if not job.is_locked_out)
        self._queue.extend(job for job in unfinished if job.is_locked_out)

    def suspect(self, turn: Turn) -> None:
        """One of these waits for another process. Try them apart, by halves of their problems."""
        jobs = [job for job in turn if job.waiting]
        problems = sorted({job.problem for job in jobs})
        for half in (set(problems[::2]), set(problems[1::2])):
            if half:
                self._suspects.append([job for job in jobs if job.problem in half])
        self._next_trial = time.monotonic() + _SECONDS_BETWEEN_TRIALS

    def drop_finished(self) -> None:
        self._queue = deque(job for job in self._queue if job.waiting)
        groups = ([job for job in group if job.waiting] for group in self._suspects)
        self._suspects = deque(group for group in groups if group)


def _share(jobs: list[Job], chunk: int) -> Turn:
    """One command from every caller. The oldest batch may have half of the rest, so that it ends.

    Then the shortest go first: they are not kept behind long ones, and few replies are half built.
    """
    turn, spare = dict.fromkeys(jobs, 1), chunk - len(jobs)
    batches = [job for job in jobs if len(job.waiting) > 1]
    claims = [(job, spare // 2) for job in batches if not job.is_locked_out][:1]
    batches.sort(key=lambda job: (job.is_locked_out, len(job.waiting)))
    for job, most in (*claims, *((job, chunk) for job in batches)):
        extra = min(len(job.waiting) - turn[job], most, spare)
        turn[job] += extra
        spare -= extra
    return turn
