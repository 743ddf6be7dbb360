"""What was known before the leader began to fail now and then, to go back to and try it again.

Scattered failures, such as a timeout on one request in ten, pass for noise. The learner leaves the
arm, but no fall is found, so nothing would probe it. What gives this away is that the noise has
grown, or that the leader seemed to come back from a fall, and that it has now lost its traffic.
The retries back off exponentially.
"""

from msgspec.structs import replace

from regretless.learners.common.arm_changes import new_position
from regretless.learners.common.recovery.falls import presumed_falls
from regretless.learners.common.recovery.records import Records
from regretless.learners.interface import NEW_ARM, Positions, Round, State

LEAST_LEAD = 400.0
"""The outcomes that a leader must have had. Fewer can look quiet although it has always stalled."""
QUIET, NOISY = 1.1, 1.6
"""Times the deviation at the checkpoint."""
BEHIND = 0.25
"""In deviations."""
NEGLECTED = 0.5
"""Of an even share, or of the leader's usual one if that is less, as it may be with a context."""
SHARE_STEP_SIZE = 1 / 32
FIRST_RETRY, BACKOFF, LAST_RETRY = 300, 1.5, 5000
"""The first and the last are in outcomes since the checkpoint."""


class Checkpoint(State, frozen=True):
    leader: int
    records: Records
    level: float
    taken: int
    retried: int
    """Both are counts of outcomes. The latter is 0 before the first retry."""
    has_returned: bool
    """Whether the leader has since fallen, and been taken back."""
    share: float
    usual_share: float
    """The leader's share of the latest rounds in which it was eligible: now, and when taken."""

    @staticmethod
    def of(
        records: Records, level: float, outcomes: int, last: "Checkpoint | None"
    ) -> "Checkpoint | None":
        leader = records.arms.surest_best(records.deviation)
        if records.arms.counts.item(leader) < LEAST_LEAD:
            return None
        share = last.share if last and last.leader == leader else 1.0
        return Checkpoint(leader, records, level, outcomes, 0, False, share, share)

    def is_needed(self, records: Records, outcomes: int, has_fallen: bool) -> bool:
        """Whether the trouble may still be on, so that a newer checkpoint would be spoilt."""
        is_noisier = records.deviation > QUIET * self.records.deviation
        is_troubled = has_fallen or is_noisier or self.has_returned or self.retried > 0
        return is_troubled and outcomes < self.taken + LAST_RETRY

    def is_due(self, records: Records, level: float, outcomes: int) -> bool:
        usual, leader = self.records.deviation, self.leader
        wait = max(FIRST_RETRY, BACKOFF * (self.retried - self.taken))
        if not wait <= outcomes - self.taken < LAST_RETRY:
            return False
        if level + records.played < self.level + self.records.played - BEHIND * usual:
            return False  # The arms being played now do better than the leader did.
        excess, former = records.excess(), self.records.excess()
        outliers = [fall.arm for fall in presumed_falls(self.records, (), outcomes)]
        if (excess[outliers] < former[outliers] / 2).any():
            return False  # Going back would forget that a failing arm has recovered.
        rise = records.arms.means.item(leader) - self.records.arms.means.item(leader)
        is_behind = excess.item(leader) > BEHIND * usual
        is_neglected = self.share < NEGLECTED * min(1 / len(excess), self.usual_share)
        if records.deviation > NOISY * usual:
            return is_behind or is_neglected
        # One that is behind without having risen was overtaken, which is no relapse.
        return self.has_returned and (rise > BEHIND * usual if is_behind else is_neglected)

    def after(self, round: Round) -> "Checkpoint":
        is_chosen = self.leader in round.chosen
        if not (is_chosen or self.leader in round.eligible):
            return self
        return replace(self, share=self.share + (is_chosen - self.share) * SHARE_STEP_SIZE)

    def after_return(self, arm: int) -> "Checkpoint":
        return replace(self, has_returned=True, share=1.0) if arm == self.leader else self

    def carried(self, origin: Positions) -> "Checkpoint | None":
        """None if arms were added, since going back would forget them."""
        leader = new_position(self.leader, origin)
        if leader is None or (origin == NEW_ARM).any():
            return None
        return replace(self, leader=leader, records=self.records.carried(origin))
