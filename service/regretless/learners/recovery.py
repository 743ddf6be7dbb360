"""When bandit `auto` forgets, and when it takes that back.

A shift in one arm's losses may mean a new best arm, or only that all arms moved together, as they
do between night and day. Only playing the others can tell. So an alarm shelves the evidence and
the learner starts afresh. If the gaps between the arms then prove to be what they were, the
evidence is restored, and the next alarm needs a much stronger case.
"""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from regretless.learners.alarm import Alarm
from regretless.learners.evidence import Evidence
from regretless.learners.interface import NEW_ARM, Positions
from regretless.learners.tally import Tally

THRESHOLD = 16.0
BACKOFF = 4.0
VERDICT = 4.0
"""The log odds at which a trial is decided."""
MEMORY = 60.0
"""A fresh start is as cautious as a learner that has seen this many rounds."""


class Trial(Struct, frozen=True):
    shelved: Evidence
    suspect: int
    """The arm that raised the alarm."""
    former_loss: float
    next_hearing: float = 10.0

    def hear(self, fresh: Tally, deviation: float) -> tuple[float, bool]:
        """The log odds that the suspect moved with the others and not alone, and whether every
        other arm has kept its distance from it."""
        suspect, before = self.suspect, self.shelved.surprises.counts
        weights = fresh.counts * before / np.maximum(fresh.counts + before, 1)
        own_weight, weights[suspect] = weights.item(suspect), 0.0
        others_weight = float(weights.sum())
        if not (own_weight and others_weight and deviation):
            return 0.0, False
        shift = abs(fresh.means.item(suspect) - self.former_loss) / deviation
        moves = fresh.means - self.shelved.gaps()
        gained = (moves[suspect] - moves) / deviation
        apart = abs(float(weights @ gained)) / others_weight
        odds = shift * (shift / 2 - apart) / (1 / own_weight + 1 / others_weight)
        return odds, bool(gained[weights > 0].max() < shift / 2)

    def carried(self, origin: Positions) -> "Trial | None":
        """The shelved evidence has no place for a new arm, and no use without the suspect."""
        if NEW_ARM in origin or self.suspect not in origin:
            return None
        suspect = origin.tolist().index(self.suspect)
        return replace(self, shelved=self.shelved.carried(origin), suspect=suspect)


class Recovery(Struct, frozen=True):
    alarm: Alarm
    threshold: float = THRESHOLD
    trial: Trial | None = None
    alarms: int = 0

    @staticmethod
    def start(arms: int) -> "Recovery":
        return Recovery(Alarm(Tally.empty(arms)))

    def after(
        self, evidence: Evidence, arm: int, loss: float, deviation: float
    ) -> tuple["Recovery", Evidence]:
        """The next state, and the evidence to go on with."""
        alarm = self.alarm.after(arm, loss, deviation)
        threshold, trial = self.threshold, self.trial
        rings = max(alarm.scores) > threshold
        if trial and (rings or alarm.rounds >= trial.next_hearing):
            odds, kept_distance = trial.hear(alarm.losses, deviation)
            if odds > VERDICT and kept_distance:
                evidence, threshold, trial = (
                    evidence.merged(trial.shelved),
                    threshold * BACKOFF,
                    None,
                )
            elif odds < -VERDICT:
                threshold, trial = THRESHOLD, None
            elif rings:
                threshold = threshold * BACKOFF if odds >= 0 else max(THRESHOLD, threshold / 2)
            else:
                trial = replace(trial, next_hearing=1.2 * alarm.rounds + 4)
        if not rings:
            return Recovery(alarm, threshold, trial, self.alarms), evidence
        arms, trial = len(evidence.weighted), Trial(evidence, arm, alarm.losses.means.item(arm))
        fresh = Evidence.empty(arms, min(MEMORY, evidence.rounds))
        return Recovery(Alarm(Tally.empty(arms)), threshold, trial, self.alarms + 1), fresh

    def carried(self, origin: Positions) -> "Recovery":
        trial = self.trial and self.trial.carried(origin)
        return replace(self, alarm=self.alarm.carried(origin), trial=trial)
