"""A relearn as it is stored, and as GET shows it.

The problem's learners go on serving while those of its `next_generation` are built, in two stages:

1. The *scan* reads the log, marks what is void, and queues every other settled decision by the
   time when it was learned. Whatever is settled meanwhile joins the same queue.
2. The *replay* teaches the new learners from the queue. When it reaches the end, they take over.
"""

from typing import TypeAlias

from msgspec import Struct

from regretless.core import limits
from regretless.core.errors import conflict
from regretless.core.problems.problem import Problem
from regretless.core.schemas.declarations import RelearnRequest, VoidSettings
from regretless.core.times import SECOND, check_time, from_datetime, to_text

Place: TypeAlias = tuple[int, str]
"""A time and a decision's id. They order both the log and the queue."""

_BEGINNING: Place = (-(2**62), "")
# Roughly the scan's part of the whole work.
_SCAN_SHARE = 0.15


class Void(Struct, frozen=True, forbid_unknown_fields=True):
    """Decisions made from `start` up to but not including `stop`. None is no limit, or any arm."""

    start: int | None
    stop: int | None
    arm: str | None
    asked: int
    """Decisions that come in after this time are never meant."""


class Relearn(Struct, forbid_unknown_fields=True):
    started: int
    expected: int
    """How many decisions the totals had counted by then."""
    voids: list[Void]
    since: int | None
    """Decisions made before this time are not learned."""
    wait: int | None
    """The problem's deadline at the start, in microseconds."""
    is_scanning: bool = True
    place: Place = _BEGINNING
    """The last that was done: in the log while it scans, and then in the queue."""
    finished: int | None = None

    scanned: int = 0
    """Decisions that were in the log at the start, and have been read."""
    voided: int = 0
    queued: int = 0
    learned: int = 0
    skipped: int = 0
    segments: int = 0
    """How many the new generation has."""

    def end_scan(self) -> None:
        self.is_scanning, self.place, self.voids = False, _BEGINNING, []


def begin(
    problem: Problem, request: RelearnRequest, unfinished: list[Void], expected: int, now: int
) -> Relearn:
    """`unfinished` are the voids of a relearn that this one replaces. They were promised."""
    voids = unfinished + ([_void(problem, request.void, now)] if request.void else [])
    if len(voids) > limits.VOIDS:
        raise conflict(
            "too_many_voids",
            f"void: {problem.name!r} is still marking {limits.VOIDS} earlier periods. "
            "Try again when its relearning has finished.",
        )
    since = from_datetime(request.since) if request.since else None
    if since is not None:
        check_time("since", since, now)
    wait = round(problem.deadline.seconds * SECOND) if problem.deadline else None
    return Relearn(now, expected, voids, since, wait)


def _void(problem: Problem, asked: VoidSettings, now: int) -> Void:
    if asked.arm is not None:
        problem.arms.ids_of([asked.arm], "void.arm")  # Refuses an arm that never existed.
    start, stop = (from_datetime(each) if each else None for each in (asked.start, asked.stop))
    if start is not None:
        check_time("void.from", start, now)
    return Void(start, stop, asked.arm, now)


class RelearnProgress(Struct):
    started: str
    finished: str | None
    progress: float
    """From 0 to 1."""
    learned: int
    """Decisions that the new learners have been taught, over all segments."""
    voided: int
    """Decisions that this relearn has marked as void."""
    skipped: int
    """Decisions that are damaged, or whose segment is past the limit."""
    missing: int | None
    """Decisions that retention had removed. Null until the whole log has been read."""
    notes: list[str]


def progress_of(problem: Problem, relearn: Relearn) -> RelearnProgress:
    missing = None if relearn.is_scanning else max(0, relearn.expected - relearn.scanned)
    return RelearnProgress(
        to_text(relearn.started),
        None if relearn.finished is None else to_text(relearn.finished),
        1.0 if relearn.finished else min(round(_share_done(relearn), 3), 0.999),
        relearn.learned,
        relearn.voided,
        relearn.skipped,
        missing,
        _notes(problem, relearn, missing),
    )


def _share_done(relearn: Relearn) -> float:
    if relearn.is_scanning:
        return _SCAN_SHARE * min(1, relearn.scanned / max(1, relearn.expected))
    return _SCAN_SHARE + (1 - _SCAN_SHARE) * relearn.learned / max(1, relearn.queued)


def _notes(problem: Problem, relearn: Relearn, missing: int | None) -> list[str]:
    notes = []
    if missing:
        notes.append(
            f"Retention had removed {missing:,} of {relearn.expected:,} decisions from the log. "
            "They can be neither relearned nor voided, and reports still count them."
        )
    elif missing is None and (days := problem.settings.retention_days):
        notes.append(f"retention_days is {days:g}, so older decisions cannot be relearned.")
    if relearn.skipped:
        notes.append(
            f"{relearn.skipped:,} decision(s) could not be learned: they are damaged, or their "
            "segments are past the limit."
        )
    if relearn.finished is None and not problem.definition.is_rebuilding:
        notes.append("A reset has cancelled the new learners. What is void is still being marked.")
    return notes
