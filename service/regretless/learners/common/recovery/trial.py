"""After one arm's losses rose: did it rise alone, or did all arms, as they do at a busy hour?"""

import math

import numpy as np
from msgspec.structs import replace

from regretless.learners.common.arm_changes import new_position
from regretless.learners.common.arm_means import ArmMeans
from regretless.learners.interface import Floats, Positions, State

PRIOR_ODDS = 2.4
"""That the arm rose alone."""
BACKOFF = 3.0
"""How much each false alarm lowers the log odds of later alarms of its size."""
SHARP_RETRIALS = 2
"""The trial of a sharp rise is short, so this many false alarms lower nothing."""
MEMORY = 20_000
"""The outcomes over which a false alarm is forgotten."""
CHANGED = (-1.7, 6.0)
"""A fall or a rise of so many standard errors shows that another arm has changed as well."""
CLEAR_LEAD = 0.3
"""Over the suspect, as a part of its rise."""


class Trial(State, frozen=True):
    suspect: int
    began: int
    """A time."""
    found: int
    """A count of outcomes."""
    level: float
    deviation: float
    """Both are from before the rise."""
    before: ArmMeans
    since: ArmMeans
    """Above that same level."""

    def after(self, arm: int, loss: float) -> "Trial":
        return replace(self, since=self.since.after(arm, loss - self.level))

    def have_most_risen(self, rise: float, fallen: list[int], quorum: int) -> bool:
        """Of the other arms that have been heard from, if there are at least `quorum`."""
        voters = self.since.counts > 0
        voters[[self.suspect, *fallen]] = False
        have_risen = (self.since.means - self.before.means)[voters] > rise / 2
        return 2 * int(have_risen.sum()) > len(have_risen) >= quorum

    def leads_clearly(self, arm: int, rise: float) -> bool:
        means = self.since.means
        return means.item(self.suspect) - means.item(arm) >= CLEAR_LEAD * rise

    def verdict(self, deviations: Floats) -> tuple[ArmMeans, list[int]]:
        """Given that the level stood still: each arm's record, and which arms changed."""
        before, since = self.before, self.since
        precision = before.counts * since.counts / np.maximum(before.counts + since.counts, 1)
        moves = (since.means - before.means) * np.sqrt(precision)
        changed = (moves < CHANGED[0] * deviations) | (moves > CHANGED[1] * deviations)
        changed[self.suspect] = True
        kept = ArmMeans(before.counts * ~changed, before.means * ~changed)
        return kept.merged(since), np.flatnonzero(changed).tolist()

    def carried(self, origin: Positions) -> "Trial | None":
        if (suspect := new_position(self.suspect, origin)) is None:
            return None
        before, since = self.before.carried(origin), self.since.carried(origin)
        return replace(self, suspect=suspect, before=before, since=since)


class FalseAlarms(State, frozen=True):
    """The rises in which all arms moved together."""

    count: float
    size: float
    last: int
    """A count of outcomes."""

    def after(self, size: float, outcomes: int) -> "FalseAlarms":
        count = self._recent(outcomes) + 1
        return FalseAlarms(count, self.size + (size - self.size) / count, outcomes)

    def odds_alone(self, size: float, is_sharp: bool, outcomes: int) -> float:
        """A daily cycle soon starts no more trials, but a far larger rise still does."""
        likeness = 1.0 if size <= self.size else (self.size / size) ** 4
        alike = max(0.0, self._recent(outcomes) * likeness - SHARP_RETRIALS * is_sharp)
        return PRIOR_ODDS * math.exp(-BACKOFF * alike)

    def _recent(self, outcomes: int) -> float:
        return self.count * math.exp((self.last - outcomes) / MEMORY)
