"""Answering a shift of the losses, which may be one arm's or all arms'."""

import math

import numpy as np
from msgspec.structs import replace

from regretless.learners.common.arm_means import ArmMeans
from regretless.learners.common.recovery.evidence import Cusum
from regretless.learners.common.recovery.failures import Failures
from regretless.learners.common.recovery.falls import DOWN
from regretless.learners.common.recovery.level import Level
from regretless.learners.common.recovery.monitor import Monitor
from regretless.learners.common.recovery.revisions import outage_of_all
from regretless.learners.common.recovery.trial import Trial

REFUTED = 0.02
"""The odds, of all challenges together, below which a trial ends."""
FAILURE_COUNT = 3
"""The outcomes that a first estimate of a failure counts for."""
LEAST_RECORD = 150.0
"""With fewer outcomes than this behind it, a learner follows a mild rise by itself."""
NOISE_PER_SHIFT = 0.25
"""The least deviation to assume after a shift, as a part of it."""


def after_failure(monitor: Monitor, arm: int, loss: float, time: int) -> Monitor:
    """An alarm for a sharp rise, whose first outcomes are taken out of the records again."""
    if onset := monitor.failures.onset_of(arm):
        level, time = replace(monitor.level, usual=onset.level), onset.time
        monitor = replace(monitor, level=level, records=onset.restored(monitor.records))
    error = loss - monitor.records.arms.means.item(arm) - monitor.level.usual
    return after_alarm(monitor, arm, Cusum(1.0, FAILURE_COUNT, FAILURE_COUNT * error, time))


def after_alarm(monitor: Monitor, arm: int, run: Cusum) -> Monitor:
    """Take the shift for one of all arms. If it was a rise, a trial tests that."""
    records, arms, before = monitor.records, monitor.arms, monitor.challenges.odds
    shift, trial, odds = run.total / run.count, None, np.minimum(before, REFUTED / arms)
    size = min(shift / (records.deviation or math.inf), 1e3)
    if shift > 0 and records.arms.counts.item(arm) * max(1.0, size * size) > LEAST_RECORD:
        trial = _trial(monitor, arm, shift, run.began)
        alone = monitor.false_alarms.odds_alone(shift, size > DOWN, monitor.outcomes)
        odds = np.maximum(before, alone / arms)
        odds[arm] = 0.0
    else:
        fallen = [fall.arm for fall in monitor.falls]
        odds[fallen] = before[fallen]
    return replace(
        monitor,
        level=Level.at(monitor.level.usual + shift, run.count),
        records=records.after_shift(NOISE_PER_SHIFT * abs(shift)),
        challenges=monitor.challenges.with_odds(odds),
        failures=Failures.none(arms),
        trial=trial,
        closed_trial=None,
    )


def _trial(monitor: Monitor, arm: int, shift: float, began: int) -> Trial:
    """A rise on top of another is measured from before the first."""
    records, usual, now = monitor.records, monitor.level.usual, monitor.outcomes
    counts, nothing = records.arms.counts, ArmMeans.empty(monitor.arms)
    before = ArmMeans(counts, np.where(counts > 0, records.arms.means, records.played))
    first = Trial(arm, began, now, usual, records.deviation, before, nothing)
    trial = monitor.trial or outage_of_all(monitor) or first
    risen = before.means.item(arm) + usual + shift - trial.level
    return replace(trial, suspect=arm, found=now, since=nothing.after(arm, risen))
