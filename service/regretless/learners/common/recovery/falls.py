"""The arms that became worse, and what they were before."""

import numpy as np
from msgspec.structs import replace

from regretless.learners.common.arm_changes import new_position
from regretless.learners.common.recovery.records import Records
from regretless.learners.interface import Positions, State

DOWN = 1.0
"""An arm is down while it is this many deviations worse."""
OUTAGE = 5.0
"""So many deviations are more than an ordinary change."""
OUTLYING = ((OUTAGE, 4.0), (2.5, 8.0))
"""Two ways to be far behind: in deviations, and in times the median gap between the arms. The
second is for losses of 0 or 1, which are seldom many deviations apart."""
FORGOTTEN = 0.05
"""A fall is forgotten once no more of it is left than this many deviations."""
SLIDE = 2000
"""For so many outcomes it is kept even if the arm still leads, since it may fall further."""
RETURN_HAZARD = 0.42
SHORTEST = 50
"""The outcomes for which even a new outage is expected to last."""
MILD_MEMORY = 800
"""After this many outcomes, a fall that is no outage is more and more likely to last."""


class Fall(State, frozen=True):
    arm: int
    former_mean: float
    found: int
    """A count of outcomes."""
    is_down: bool
    """If so, the arm is kept from the learner, and only probed."""

    @staticmethod
    def measured(arm: int, former_mean: float, now: int, records: Records) -> "Fall | None":
        return Fall(arm, former_mean, now, is_down=True).again(now, records)

    def again(self, now: int, records: Records) -> "Fall | None":
        """None if it is forgotten. An arm that the learner saw fall is never taken from it."""
        mean = records.arms.means.item(self.arm)
        depth = mean - max(self.former_mean, records.played)
        left = mean - self.former_mean if now < self.found + SLIDE else depth
        if left <= FORGOTTEN * records.deviation:
            return None
        return replace(self, is_down=self.is_down and depth > DOWN * records.deviation)

    def hazard(self, outcomes: int) -> float:
        """Of returning. The longer an outage has lasted, the longer it is likely to last."""
        age = outcomes - self.found
        return RETURN_HAZARD / (age + SHORTEST) / (1 if self.is_down else 1 + age / MILD_MEMORY)

    def carried(self, origin: Positions) -> "Fall | None":
        arm = new_position(self.arm, origin)
        return None if arm is None else replace(self, arm=arm)


def presumed_falls(records: Records, known: tuple[Fall, ...], outcomes: int) -> tuple[Fall, ...]:
    """For arms so far behind the rest that they must have been failing before they were watched."""
    excess = records.excess()
    usual = np.sort(excess[records.arms.counts > 0])
    gap = usual.item((len(usual) - 1) // 2)
    limit = min(max(deviations * records.deviation, gaps * gap) for deviations, gaps in OUTLYING)
    arms = set(np.flatnonzero(excess > limit).tolist()) - {fall.arm for fall in known}
    return tuple(Fall(arm, records.played, outcomes, is_down=False) for arm in sorted(arms))
