"""What is known of every arm: how an outcome adds to it, and which arms it says to probe."""

import math
import sys

import numpy as np
from msgspec.structs import replace

from regretless.learners.common.recovery.budget import Budget
from regretless.learners.common.recovery.challenges import Challenges
from regretless.learners.common.recovery.changes import Changes
from regretless.learners.common.recovery.checkpoint import Checkpoint
from regretless.learners.common.recovery.evidence import likelihood_ratio
from regretless.learners.common.recovery.failures import Failures
from regretless.learners.common.recovery.falls import DOWN, Fall
from regretless.learners.common.recovery.level import Level
from regretless.learners.common.recovery.records import Records
from regretless.learners.common.recovery.trial import FalseAlarms, Trial
from regretless.learners.interface import Floats, Positions, State

IMPROVEMENT = 0.25
"""The deviations by which an arm that improves is expected to beat those being played."""
HAZARD = 0.03
HAZARD_PER_IMPROVEMENT = 0.26
"""Where arms have improved before, they are expected to again."""
PROBING = 0.42
LEAST_COST, MOST_COST = 0.1, 10.0
"""Of a probe, in gains. The upper limit is for a fallen arm, however dear its failures are."""
LIKELY = 0.2
"""The odds above which a challenge is under way."""
FAILING_OUTCOMES = 200
"""For this long into a trial, the suspect's outcomes are not taken as typical."""
TRIAL_FADING = 0.999
"""Of the odds, at each outcome, so that a trial ends even if some arms are never heard from."""
QUORUM, OUTVOTED_FADING = 20, 0.99
"""Once so many arms are heard from and most have risen, the rest are unlikely to differ."""
LEADING_SHARE = 0.75
THIN_RECORD = 10
SETTLING = 500
"""Added to the age in the hazard, since a young learner explores enough by itself."""


class Monitor(State, frozen=True):
    outcomes: int
    level: Level
    records: Records
    challenges: Challenges
    failures: Failures
    trial: Trial | None
    closed_trial: Trial | None
    """One that found nothing, for as long as the level stays where it rose to."""
    falls: tuple[Fall, ...]
    improvements: int
    false_alarms: FalseAlarms
    budget: Budget
    changes: Changes
    checkpoint: Checkpoint | None

    @staticmethod
    def start(records: Records, level: Level) -> "Monitor":
        arms = len(records.deviations)
        return Monitor(
            outcomes=0,
            level=level,
            records=records,
            challenges=Challenges.at(np.zeros(arms)),
            failures=Failures.none(arms),
            trial=None,
            closed_trial=None,
            falls=(),
            improvements=0,
            false_alarms=FalseAlarms(0.0, 0.0, 0),
            budget=Budget.empty(arms),
            changes=Changes(0, 0, ()),
            checkpoint=None,
        )

    @property
    def arms(self) -> int:
        return len(self.failures.ratios)

    @property
    def is_calm(self) -> bool:
        """Whether the level stands still, so that the records can be trusted."""
        return not self.trial and abs(self.level.now - self.level.usual) < self.records.deviation

    def carried(self, origin: Positions) -> "Monitor":
        return replace(
            self,
            records=self.records.carried(origin),
            challenges=self.challenges.carried(origin),
            failures=self.failures.carried(origin),
            trial=self.trial and self.trial.carried(origin),
            closed_trial=self.closed_trial and self.closed_trial.carried(origin),
            falls=tuple(filter(None, (fall.carried(origin) for fall in self.falls))),
            budget=self.budget.carried(origin),
            changes=self.changes.carried(origin),
            checkpoint=self.checkpoint and self.checkpoint.carried(origin),
        )

    def fall_of(self, arm: int) -> Fall | None:
        for fall in self.falls:
            if fall.arm == arm:
                return fall
        return None

    def down(self) -> list[int]:
        return [fall.arm for fall in self.falls if fall.is_down]

    def retried(self) -> int | None:
        """The arm for whose sake it has just gone back to the checkpoint."""
        checkpoint = self.checkpoint
        return checkpoint.leader if checkpoint and checkpoint.retried == self.outcomes else None

    def is_failing(self, arm: int) -> bool:
        """Whether the arm seems to have just failed, which is not yet confirmed."""
        if (
            (trial := self.trial)
            and trial.suspect == arm
            and self.outcomes < trial.found + FAILING_OUTCOMES
        ):
            return self.level.usual - trial.level > DOWN * self.records.deviation
        return self.failures.is_failing(arm)

    def have_most_risen(self, quorum: int = 0) -> bool:
        """With the suspect of the trial."""
        assert self.trial
        rise, fallen = self.level.usual - self.trial.level, [fall.arm for fall in self.falls]
        return self.trial.have_most_risen(rise, fallen, quorum)

    def probes(self) -> Floats:
        """Each arm's share of probes: its odds, times what it may gain over what it costs."""
        records = self.records
        least_gain = IMPROVEMENT * records.deviation
        if least_gain < 1e-300 or self.outcomes < self.budget.waits_until:
            return np.zeros(self.arms)
        costs = np.maximum(records.excess(), 0.0)
        gains: Floats | float = least_gain
        if self.trial or self.falls:
            gains = np.maximum(records.played - self._hopes(), least_gain)
            fallen = [fall.arm for fall in self.falls]
            costs[fallen] = np.minimum(costs[fallen], MOST_COST * gains[fallen])
        return self.challenges.odds * (PROBING * gains / (costs + LEAST_COST * gains))

    def hoped_shift(self, arm: int) -> float:
        """How much better than its record the arm is if its challenge is right, in deviations."""
        return self._shift(arm, *self._challenged(arm))

    def after(self, arm: int, loss: float, probability: float | None, time: int) -> "Monitor":
        """`probability` is None for an arm that was seen but not chosen."""
        records, level, failures, budget = self.records, self.level, self.failures, self.budget
        (mean, deviation), value = records.expected(arm), loss - level.now
        is_up = not (self.falls and arm in self.down())
        is_likely = self.challenges.odds.item(arm) > LIKELY

        ratio = 0.0
        if not self._is_incumbent(arm, probability, is_likely):
            record, noise = self._challenged(arm)
            shift, error = self._shift(arm, record, noise), (record - value) / (noise or math.inf)
            # A loss that is only a little lower is no sign of a return, or of not having risen.
            if error < shift / 2 and (self.trial or not is_up):
                error = min(error, 0.0) if is_up else 0.0
            ratio = likelihood_ratio(shift, error)
        challenges = self.challenges.after(*self._hazards(), (arm, value, time), ratio)

        if self.trial:
            is_outvoted = self.arms > QUORUM and self.have_most_risen(QUORUM)
            challenges = challenges.faded(OUTVOTED_FADING if is_outvoted else TRIAL_FADING)

        # In a trial the others are compared with the suspect, so it alone sets the level.
        sets_level = is_up and (not self.trial or self.trial.suspect == arm)
        if sets_level:
            # A likely challenger's good outcomes are no sign that all arms have improved.
            watched = 0.0 if is_likely else deviation
            count = records.arms.counts.item(arm)
            level = level.after(loss - mean, count / (count + 1), watched, time)
        if is_up and (deviation or records.arms.counts.item(arm) > THIN_RECORD):
            # After losses that never varied, any higher one is as strong a sign as can be.
            usual = self.level.usual
            error = (loss - mean - usual) / (deviation or sys.float_info.min)
            failures = failures.after(arm, error, time, records, usual)
        if probability is not None and probability < 1:
            budget = budget.after(arm, value - records.played, probability, self.outcomes)
        is_typical = sets_level and not self.is_failing(arm)
        records = records.after(arm, value, is_typical, is_up and probability is not None)
        return Monitor(
            self.outcomes + 1,
            level,
            records,
            challenges,
            failures,
            self.trial and self.trial.after(arm, loss),
            self.closed_trial,
            self.falls,
            self.improvements,
            self.false_alarms,
            budget,
            self.changes.after(records, self.outcomes),
            self.checkpoint,
        )

    def _challenged(self, arm: int) -> tuple[float, float]:
        """The mean that the arm's challenge must beat, and the deviation of an outcome."""
        mean, deviation = self.records.expected(arm)
        if self.trial and self.trial.before.counts.item(arm) < THIN_RECORD:
            # The trial's own outcomes would soon swamp such a record, and hide the difference.
            return self.trial.before.means.item(arm), max(deviation, 1.4 * self.records.deviation)
        return mean, deviation

    def _shift(self, arm: int, mean: float, deviation: float) -> float:
        shift = max(mean - self.records.played, 0.0) + IMPROVEMENT * self.records.deviation
        if self.trial or self.falls:
            shift = max(shift, mean - self._hopes().item(arm))
        return min(shift / deviation, 1e6) if deviation else 0.0

    def _is_incumbent(self, arm: int, probability: float | None, is_likely: bool) -> bool:
        """An arm with most of the traffic sets the level itself, and has nothing to challenge."""
        if self.trial:
            return self.trial.suspect == arm
        return (probability or 0.0) >= LEADING_SHARE and not (is_likely or self.fall_of(arm))

    def _hazards(self) -> tuple[float, list[tuple[int, float]]]:
        """Every arm's chance of improving in this round, and each fallen arm's of returning."""
        arms, now, falls = self.arms, self.outcomes, self.falls
        hazard = (HAZARD + HAZARD_PER_IMPROVEMENT * self.improvements) / (
            arms**2 * (now + SETTLING)
        )
        return hazard, [(fall.arm, fall.hazard(now) / len(falls)) for fall in falls]

    def _hopes(self) -> Floats:
        """The mean that each arm would have if it had returned, or had not risen with the level."""
        hopes = np.full(self.arms, math.inf)
        if trial := self.trial:
            hopes = trial.before.means - (self.level.usual - trial.level)
        for fall in self.falls:
            hopes[fall.arm] = min(hopes[fall.arm], fall.former_mean)
        return hopes
