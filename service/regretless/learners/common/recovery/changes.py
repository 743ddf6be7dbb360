"""The changes that are reported: those that are beyond doubt, and have held for a while."""

import math

from msgspec.structs import replace

from regretless.learners.common.arm_changes import new_position
from regretless.learners.common.recovery.records import Records
from regretless.learners.interface import Positions, State

HOLD = 150
"""The outcomes for which a change must hold."""
PATIENCE = 3000
"""The outcomes after which one that is still in doubt is dropped."""
STANDARD_ERRORS = 4.0


class Change(State, frozen=True):
    arm: int
    former_count: float
    former_mean: float
    began: int
    """A time."""
    found: int
    """A count of outcomes."""

    def is_beyond_doubt(self, records: Records) -> bool:
        mean, deviation = records.expected(self.arm)
        variance = 1 / records.arms.counts.item(self.arm) + 1 / max(self.former_count, 1)
        return abs(mean - self.former_mean) > STANDARD_ERRORS * deviation * math.sqrt(variance)

    def carried(self, origin: Positions) -> "Change | None":
        arm = new_position(self.arm, origin)
        return None if arm is None else replace(self, arm=arm)


class Changes(State, frozen=True):
    count: int
    latest: int
    """When the last one began."""
    pending: tuple[Change, ...]
    """At most one for each arm, the oldest first."""

    def found(self, change: Change, is_return: bool) -> "Changes":
        """A fall that ends before it was reported is no change, and neither is its end."""
        others = tuple(each for each in self.pending if each.arm != change.arm)
        if is_return and len(others) < len(self.pending):
            return replace(self, pending=others)
        return replace(self, pending=(*others, change))

    def after(self, records: Records, outcomes: int) -> "Changes":
        """Settles one change at most, so that each is reported with its own time."""
        for change in self.pending:
            if outcomes < change.found + HOLD:
                break
            is_real = change.is_beyond_doubt(records)
            if is_real or outcomes >= change.found + PATIENCE:
                others = tuple(each for each in self.pending if each is not change)
                if is_real:
                    return Changes(self.count + 1, change.began, others)
                return replace(self, pending=others)
        return self

    def carried(self, origin: Positions) -> "Changes":
        carried = (change.carried(origin) for change in self.pending)
        return replace(self, pending=tuple(filter(None, carried)))
