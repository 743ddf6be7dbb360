"""When bandit `auto` forgets, and when it takes that back.

A shift in one arm's losses may mean a new best arm, or only that all arms moved together, as they
do between night and day. Only playing the others can tell. So an alarm shelves the evidence and
the learner starts afresh. If the gaps between the arms then prove to be what they were, the
evidence is restored, and the next alarm needs a much stronger case.

An adversary could make every fresh start a loss. So forgetting has a budget: it stops while the
regret against the best single arm, over all that was forgotten, is above the order of √(NT).
"""

import math

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from regretless.learners.alarm import Alarm
from regretless.learners.arms import carry
from regretless.learners.evidence import Evidence
from regretless.learners.interface import NEW_ARM, Floats, Positions
from regretless.learners.tally import Tally

THRESHOLD = 16.0
"""The log evidence at which an alarm rings, until false ones raise it."""
BACKOFF = 4.0
VERDICT = 4.0
"""The log odds at which a trial is decided."""
BUDGET = 2.0
"""In units of deviation · √(arms · rounds)."""
MEMORY = 60.0
"""A fresh start is as cautious as a learner that has seen this many rounds."""


class Trial(Struct, frozen=True):
    shelved: Evidence
    suspect: int
    """The arm that raised the alarm."""
    former_loss: float
    next_hearing: float = 10.0

    def hear(self, fresh: Tally, deviation: float) -> tuple[float, bool]:
        """The log odds that the suspect moved with the others, and whether none has gained on it.

        Alone, it would have moved apart from them by its whole shift. Each arm's move is known as
        well as the fewer of its old and its fresh draws allow.
        """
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
    forgotten: Floats
    """The weighted losses of all the evidence that was set aside and not restored."""
    rounds: int = 0
    threshold: float = THRESHOLD
    trial: Trial | None = None
    restarts: int = 0

    @staticmethod
    def start(arms: int) -> "Recovery":
        return Recovery(Alarm(Tally.empty(arms)), np.zeros(arms))

    def after(
        self, evidence: Evidence, arm: int, loss: float, deviation: float
    ) -> tuple["Recovery", Evidence]:
        """The next state, and the evidence to go on with."""
        alarm = self.alarm.after(arm, loss, deviation)
        state = replace(self, alarm=alarm, rounds=self.rounds + 1)
        rings = max(alarm.scores) > self.threshold
        if rings and not state._can_afford(evidence, deviation):
            return replace(state, alarm=Alarm(alarm.losses, alarm.rounds)), evidence
        if state.trial and (rings or alarm.rounds >= state.trial.next_hearing):
            state, evidence = state._judge(state.trial, evidence, deviation, final=rings)
        return state._restart(evidence, arm) if rings else (state, evidence)

    def set_aside(self, arm: int, weighted_loss: float) -> "Recovery":
        forgotten = self.forgotten.copy()
        forgotten[arm] += weighted_loss
        return replace(self, forgotten=forgotten)

    def carried(self, origin: Positions) -> "Recovery":
        alarm, trial = self.alarm.carried(origin), self.trial and self.trial.carried(origin)
        return replace(self, alarm=alarm, forgotten=carry(self.forgotten, origin), trial=trial)

    def _can_afford(self, evidence: Evidence, deviation: float) -> bool:
        # Regret since the last restart cannot count against it: share limits cause regret too.
        regret = min(-self.forgotten.min(), -(self.forgotten + evidence.weighted).min())
        return bool(regret <= BUDGET * deviation * math.sqrt(len(self.forgotten) * self.rounds))

    def _judge(
        self, trial: Trial, evidence: Evidence, deviation: float, final: bool
    ) -> tuple["Recovery", Evidence]:
        odds, kept_distance = trial.hear(self.alarm.losses, deviation)
        raised = self.threshold * BACKOFF
        if odds > VERDICT and kept_distance:
            forgotten = self.forgotten - trial.shelved.weighted
            restored = replace(self, forgotten=forgotten, threshold=raised, trial=None)
            return restored, evidence.merged(trial.shelved)
        if odds < -VERDICT:
            return replace(self, threshold=THRESHOLD, trial=None), evidence
        if final:
            lowered = max(THRESHOLD, self.threshold / 2)
            return replace(self, threshold=raised if odds >= 0 else lowered, trial=None), evidence
        return replace(
            self, trial=replace(trial, next_hearing=1.2 * self.alarm.rounds + 4)
        ), evidence

    def _restart(self, evidence: Evidence, suspect: int) -> tuple["Recovery", Evidence]:
        arms = len(self.forgotten)
        restarted = replace(
            self,
            alarm=Alarm(Tally.empty(arms)),
            forgotten=self.forgotten + evidence.weighted,
            trial=Trial(evidence, suspect, self.alarm.losses.means.item(suspect)),
            restarts=self.restarts + 1,
        )
        return restarted, Evidence.empty(arms, min(MEMORY, evidence.rounds))
