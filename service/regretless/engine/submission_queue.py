"""Whose commands go into the next transaction."""

import time
from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain
from operator import attrgetter
from typing import TypeAlias

from regretless.engine.submission import Submission

_SECONDS_BETWEEN_RETRIES = 0.1
# Each takes its problem's lock, so only a few go into one transaction, in rotation.
_BACKGROUND_AT_ONCE = 32

Turn: TypeAlias = dict[Submission, int]
"""How many of each submission's waiting commands to run, in the queue's order."""


class SubmissionQueue:
    def __init__(self) -> None:
        self._queue: deque[Submission] = deque()
        self._background: deque[Submission] = deque()
        self._isolated: deque[list[Submission]] = deque()
        """Groups from a blocked transaction, which are retried apart from the rest."""
        self._next_retry = 0.0

    def __bool__(self) -> bool:
        return bool(self._queue or self._background or self._isolated)

    def __iter__(self) -> Iterator[Submission]:
        return chain(self._queue, self._background, *self._isolated)

    def add(self, submission: Submission) -> None:
        self._queue_of(submission).append(submission)

    def take(self, chunk: int) -> Turn:
        is_idle = not (self._queue or self._background)
        if self._isolated and (is_idle or time.monotonic() > self._next_retry):
            group = self._isolated.popleft()
            if len(group) > chunk:
                self._isolated.appendleft(group[chunk:])
            return _share(group[:chunk], chunk)
        most = min(_BACKGROUND_AT_ONCE, chunk // 2 if self._queue else chunk)
        background = _first(self._background, most)
        return _share(self._take_callers(chunk - len(background)) + background, chunk)

    def _take_callers(self, most: int) -> list[Submission]:
        """If not all fit: each problem's first caller, then each one's second, and so on."""
        if len(self._queue) <= most:
            return _first(self._queue, most)
        ahead: Counter[str] = Counter()
        ranks = {}
        for submission in filter(attrgetter("waiting"), self._queue):
            ranks[submission] = ahead[submission.problem] = ahead[submission.problem] + 1
        chosen = set(sorted(ranks, key=ranks.__getitem__)[:most])
        self._queue = deque(each for each in ranks if each not in chosen)
        return [each for each in ranks if each in chosen]

    def waiting_for(self, problem: str) -> int:
        """The commands of the submissions whose next command is for this problem."""
        return sum(len(each.waiting) for each in self if each.waiting and each.problem == problem)

    def put_back(self, turn: Turn) -> None:
        """Unfinished submissions keep their places, unless they would keep others out."""
        for submission in reversed(turn):
            if submission.waiting and submission.keeps_its_place:
                self._queue_of(submission).appendleft(submission)
        for submission in turn:
            if submission.waiting and not submission.keeps_its_place:
                self.add(submission)

    def _queue_of(self, submission: Submission) -> deque[Submission]:
        return self._background if submission.is_background else self._queue

    def isolate(self, turn: Turn) -> None:
        """One of these is blocked by a row that another process holds, and so blocks the rest.

        They are split in two by problem and tried apart, until the blocked one is alone.
        """
        unfinished = [each for each in turn if each.waiting]
        problems = sorted({each.problem for each in unfinished})
        for half in (set(problems[::2]), set(problems[1::2])):
            if half:
                self._isolated.append([each for each in unfinished if each.problem in half])
        self._next_retry = time.monotonic() + _SECONDS_BETWEEN_RETRIES

    def drop_finished(self) -> None:
        self._queue = deque(each for each in self._queue if each.waiting)
        self._background = deque(each for each in self._background if each.waiting)
        groups = ([each for each in group if each.waiting] for group in self._isolated)
        self._isolated = deque(group for group in groups if group)


def _first(queue: deque[Submission], most: int) -> list[Submission]:
    return [queue.popleft() for _ in range(min(len(queue), most))]


def _share(submissions: list[Submission], chunk: int) -> Turn:
    """Divide `chunk` commands among the submissions, starting with one for each.

    The oldest batch may have half of what is left, so that even a long one finishes. The rest goes
    to the shortest batches first, so that they do not wait behind long ones. While a batch
    has a large reply, `_sharing_batches` decides which of them take part.
    """
    turn, spare = dict.fromkeys(submissions, 1), chunk - len(submissions)
    batches = _sharing_batches(submissions)
    claims = [(batch, spare // 2) for batch in batches if not batch.is_locked_out][:1]
    batches.sort(key=lambda batch: (batch.is_locked_out, len(batch.waiting)))
    for submission, most in (*claims, *((batch, chunk) for batch in batches)):
        extra = min(min(len(submission.waiting), submission.pace) - turn[submission], most, spare)
        turn[submission] += extra
        spare -= extra
    return turn


def _sharing_batches(submissions: list[Submission]) -> list[Submission]:
    """The batches that may have more than one command, starting with the one to finish first.

    A reply stays in memory until its batch ends, so large ones must not grow side by side. Once a
    reply is large, the oldest such batch goes first and the other large ones are left out. So are
    its problem's other batches, whose replies would soon be as large.
    """
    batches = [each for each in submissions if len(each.waiting) > 1]
    large = [batch for batch in batches if batch.has_large_reply and not batch.is_locked_out]
    if not large:
        return batches
    small = (each for each in batches if not each.has_large_reply)
    return [large[0], *(each for each in small if each.problem != large[0].problem)]
