"""What a transaction's work costs, so that nobody waits long behind one.

The unit is one select on a small problem. Costs are counted rather than timed, so that the same
commands always make the same transactions.
"""

from collections.abc import Iterable, Iterator

from regretless.core.limits import KB, MB
from regretless.core.problems.problem import Problem
from regretless.core.unit_of_work import Changeset

TRANSACTION = 1_600
"""The most in one transaction: under a tenth of a second."""
COMMANDS = 1_000
"""The most commands offered to one transaction."""
BULK_READ_BYTES = 4 * MB
"""The most that one statement reads ahead. A larger row is read when a command needs it."""
UNKNOWN_BYTES = 2 * MB
"""What a row is expected to take when nothing is known of it."""

LEARNING = 0.75
"""Learning a result, on top of the command that brought it."""
LEARNER = 1
"""Using a learner for the first time in a transaction, and again for writing it."""
STATEMENT = 8
"""A statement that one command has to itself."""
DELETION = 0.25
"""Deleting one small row."""
SCANNING = 0.15
"""Reading a decision as one of many in a row."""
QUEUEING = 0.1
"""Queueing a decision for a relearn."""

BYTES_PER_UNIT = 4 * KB
"""Read from the database, written to it, or sent in a reply."""
FREED_BYTES_PER_UNIT = 32 * KB
"""Deleted, or copied in memory."""
ARMS_PER_UNIT = 200
"""Planned for, or learned about."""
NAMES_PER_UNIT = 25
"""In a context, or in a list of eligible arms."""
OUTCOMES_PER_UNIT = 4
"""Of different arms in one round: each is added to that arm's totals."""


class Meter:
    """The work that one transaction has done so far."""

    __slots__ = ("done", "limit", "writes")

    def __init__(self) -> None:
        self.done = 0.0
        self.writes = 0
        """Grows with every change, so that a command that fails part-way can be noticed."""
        self.limit = 0.0
        """Where the running command should stop, if it is one that can stop part-way."""

    @property
    def has_room(self) -> bool:
        return self.done < self.limit


def of_states(problem: Problem, change: Changeset) -> float:
    """What a change's new states took, beyond one ordinary round of learning."""
    extra = problem.learner.extra_work(change.segment.state) if change.segment else 0.0
    return LEARNING * (extra + len(change.shared))


def bytes_each(rows: int) -> int:
    """How large a row may be, and still come with a bulk read of that many."""
    return BULK_READ_BYTES // rows if rows > 1 else 2**31 - 1


def read_ahead(expected: Iterable[int | None]) -> Iterator[int]:
    """For rows of these expected sizes: how large each may be, and still come with a bulk read.

    SQLite reads a row to learn its size, so those past the budget get 0 and are not looked at.
    None stands for a row that is cached, and is read only if it has changed.
    """
    sizes = list(expected)
    room, even_share = BULK_READ_BYTES, bytes_each(len(sizes))
    for size in sizes:
        if size is None:
            yield even_share
        else:
            yield max(2 * size, even_share) if size <= room or len(sizes) == 1 else 0
            room -= size
