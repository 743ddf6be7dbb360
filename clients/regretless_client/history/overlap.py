"""Evidence that a file's rows are those of an earlier import, in other places.

A log of clicks has few different rows, so equal rows alone prove nothing. What counts is a long run
of them in the same order, the same rows at the same times, or more equal rows than chance explains.
"""

import math
from collections import Counter, deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

RUN_ROWS = 2_048
_RUN_LENGTHS = (32, 64, 128, 256, 512, 1_024, RUN_ROWS)
# A run with this much information turns up by chance once in a thousand million rows.
_CONVINCING_BITS = 30
_CONVINCING_DEVIATIONS = 6
_CONVINCING_ROWS = 10


def find_run(run: Sequence[Hashable], rows: Iterable[Hashable]) -> int | None:
    """Where `run` begins among `rows`, which may end before it does. None if chance explains it."""
    is_whole = len(run) < RUN_ROWS
    # Take no more of it than tells it apart, since the rest may have been edited.
    beginnings = (run[:length] for length in _RUN_LENGTHS)
    wanted = deque(next((each for each in beginnings if _bits(each) > 2 * _CONVINCING_BITS), run))
    window, count = deque[Hashable](maxlen=len(wanted)), 0
    is_telling = _bits(wanted) >= _CONVINCING_BITS
    for count, row in enumerate(rows, 1):
        window.append(row)
        if is_telling and window == wanted:
            return count - len(wanted)
    if is_whole and len(run) > 1 and window == deque(run):  # A short file that is the other's end.
        return count - len(window)
    while window and is_telling:
        if all(ours == theirs for ours, theirs in zip(wanted, window, strict=False)):
            return count - len(window) if _bits(window) >= _CONVINCING_BITS else None
        window.popleft()
    return None


def _bits(run: Iterable[Hashable]) -> float:
    """The surprise of each row given the one before, so that arms which take turns add none."""
    steps = Counter(pairwise(run))
    starts = Counter(before for before, _ in steps.elements())
    return sum(count * math.log2(starts[before] / count) for (before, _), count in steps.items())


@dataclass
class Side:
    """The rows of the file, or of the earlier import."""

    rows: int
    repeated: int
    """Those that equal another of their own side."""
    matched: int
    """Those that equal one of the other side."""
    meanwhile: int
    """Those in the period that both sides cover, if they have times."""


def is_convincing(shared: int, ours: Side, theirs: Side) -> bool:
    """`shared` is how many rows can be paired off."""
    if ours.meanwhile and theirs.meanwhile:
        return 2 * shared >= min(ours.meanwhile, theirs.meanwhile)
    if 1 < shared == ours.rows == theirs.rows:
        return True
    small, large = sorted([ours, theirs], key=lambda side: side.rows)
    # Good and Turing: a new row equals an old one about as often as an old one equals another.
    chance = large.repeated / large.rows
    excess = small.matched - chance * small.rows
    noise = math.sqrt(small.rows * chance * (1 - chance))
    least = max(2, min(_CONVINCING_ROWS, small.rows / 2))
    return excess >= least and excess > _CONVINCING_DEVIATIONS * noise
