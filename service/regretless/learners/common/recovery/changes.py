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
    pending: Change | None

    def found(self, change: Change, is_return: bool) -> "Changes":
        """A fall that ends before it was reported is no change, and neither is its end."""
        if is_return and self.pending and self.pending.arm == change.arm:
            return replace(self, pending=None)
        return replace(self, pending=change)

    def after(self, records: Records, outcomes: int) -> "Changes":
        change = self.pending
        if change is None or outcomes < change.found + HOLD:
            return self
        if change.is_beyond_doubt(records):
            return Changes(self.count + 1, change.began, None)
        return self if outcomes < change.found + PATIENCE else replace(self, pending=None)

    def carried(self, origin: Positions) -> "Changes":
        return replace(self, pending=self.pending and self.pending.carried(origin))
