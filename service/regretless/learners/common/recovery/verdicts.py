"""Acting on what the monitor knows: raising an alarm, ending a trial, or confirming a change."""

import math
from typing import TypeAlias

import numpy as np
from msgspec.structs import replace

from regretless.learners.common.arm_means import ArmMeans
from regretless.learners.common.recovery.challenges import Challenges
from regretless.learners.common.recovery.changes import Change
from regretless.learners.common.recovery.evidence import Cusum
from regretless.learners.common.recovery.failures import Failures
from regretless.learners.common.recovery.falls import DOWN, OUTAGE, Fall, presumed_falls
from regretless.learners.common.recovery.level import Level
from regretless.learners.common.recovery.monitor import Monitor
from regretless.learners.common.recovery.trial import Trial

# Odds, and likelihood ratios.
CONFIRMED = 12.0
RETURNED = 24.0
REFUTED = 0.02
"""For all the challenges of a trial together."""
LEVEL_FALLING = 10.0

SURVEY_INTERVAL = 64
SHORTEST_OUTAGE, LONGEST_OUTAGE = 60, 5000
"""In outcomes. A briefer rise of all arms is taken for noise, and a longer one for the norm."""
FAILURE_COUNT = 3
"""The outcomes that a first estimate of a failure counts for."""
LEAST_RECORD = 150.0
"""With fewer outcomes than this behind it, a learner follows a mild rise by itself."""
NOISE_PER_SHIFT = 0.25
"""The least deviation to assume after a shift, as a part of it."""
COUNT_RESUMED = 40.0
"""A former mean or level that holds again counts for this many outcomes."""

Shifts: TypeAlias = dict[int, float]
"""By how much some arms' losses now differ from those that the learner was taught."""


def judge(monitor: Monitor, arm: int, loss: float, time: int) -> tuple[Monitor, Shifts | None]:
    """After this outcome was recorded. Shifts, even empty ones, tell the learner to restart."""
    records, level, odds = monitor.records, monitor.level, monitor.challenges.odds
    if odds.item(arm) > CONFIRMED and _is_confirmed(monitor, arm):
        if budget := monitor.budget.after_restart(monitor.outcomes):
            return _confirmed(replace(monitor, budget=budget), arm)
        others = odds * (np.arange(len(odds)) != arm)
        return replace(monitor, challenges=monitor.challenges.with_odds(others)), None
    if fall := monitor.fall_of(arm):
        now = fall.again(records)
        is_up_again = fall.is_down and not (now and now.is_down)
        if is_up_again and (budget := monitor.budget.after_restart(monitor.outcomes)):
            return _revised(replace(monitor, budget=budget), records.arms, {})
        if is_up_again or not now:
            falls = (now if each == fall else each for each in monitor.falls)
            monitor = replace(monitor, falls=tuple(filter(None, falls)))
    if monitor.failures.has_failed(arm):
        return _failed(monitor, arm, loss, time), None
    if level.fall.ratio > LEVEL_FALLING and (resumed := _after_outage_of_all(monitor, arm, loss)):
        return resumed
    if run := level.alarm():
        return _alarmed(monitor, arm, run), None
    if monitor.trial and odds.sum() - sum(odds.item(f.arm) for f in monitor.falls) < REFUTED:
        false_alarms = monitor.false_alarms.after(
            abs(level.usual - monitor.trial.level), monitor.outcomes
        )
        return replace(
            monitor, trial=None, closed_trial=monitor.trial, false_alarms=false_alarms
        ), None
    if monitor.outcomes % SURVEY_INTERVAL == 0 and records.deviation and not monitor.trial:
        falls = monitor.falls + presumed_falls(records, monitor.falls, monitor.outcomes)
        return replace(monitor, falls=falls), None
    return monitor, None


def _outage_of_all(monitor: Monitor) -> Trial | None:
    """The trial of a huge rise that still lasts. It tells nothing of how the arms usually rank."""
    trial = monitor.trial or monitor.closed_trial
    if trial is None or monitor.outcomes > trial.found + LONGEST_OUTAGE:
        return None
    is_huge = monitor.level.usual - trial.level > OUTAGE * monitor.records.deviation
    return trial if is_huge else None


def _after_outage_of_all(monitor: Monitor, arm: int, loss: float) -> tuple[Monitor, Shifts] | None:
    """If this loss shows that one has ended, go back to what was known before it."""
    trial, records = _outage_of_all(monitor), monitor.records
    if trial is None or monitor.outcomes < trial.found + SHORTEST_OUTAGE:
        return None
    is_over = loss - records.expected(arm)[0] < (monitor.level.usual + trial.level) / 2
    if not (is_over and (budget := monitor.budget.after_restart(monitor.outcomes))):
        return None
    records = replace(records, deviation=trial.deviation, recent_deviation=trial.deviation)
    level = Level.at(trial.level, COUNT_RESUMED)
    monitor = replace(monitor, level=level, records=records, budget=budget)
    return _revised(monitor, trial.before, {arm: trial.before.means.item(arm)})[0], {}


def _is_confirmed(monitor: Monitor, arm: int) -> bool:
    has_fallen = monitor.fall_of(arm) is not None
    if monitor.level.fall.ratio > LEVEL_FALLING and not has_fallen:
        return False  # All arms may have improved.
    if _outage_of_all(monitor) and not (monitor.trial or has_fallen or _reopened(monitor, arm)):
        return False
    # Evidence of a large shift comes quickly, so more of it is asked for.
    needed = (RETURNED if has_fallen else CONFIRMED) * (1 + monitor.hoped_shift(arm) ** 2)
    return monitor.challenges.odds.item(arm) > needed


def _failed(monitor: Monitor, arm: int, loss: float, time: int) -> Monitor:
    """An alarm for a sharp rise, whose first outcomes are taken out of the records again."""
    if onset := monitor.failures.onset_of(arm):
        level, time = replace(monitor.level, usual=onset.level), onset.time
        monitor = replace(monitor, level=level, records=onset.restored(monitor.records))
    error = loss - monitor.records.arms.means.item(arm) - monitor.level.usual
    return _alarmed(monitor, arm, Cusum(1.0, FAILURE_COUNT, FAILURE_COUNT * error, time))


def _alarmed(monitor: Monitor, arm: int, run: Cusum) -> Monitor:
    """Take the shift for one of all arms. If it was a rise, a trial tests that."""
    shift, usual, before = run.total / run.count, monitor.level.usual, monitor.challenges.odds
    means, arms = monitor.records.arms, len(before)
    trial, odds = None, np.minimum(before, REFUTED / arms)
    size = min(shift / (monitor.records.deviation or math.inf), 1e3)
    if shift > 0 and means.counts.item(arm) * max(1.0, size * size) > LEAST_RECORD:
        seen = np.where(means.counts > 0, means.means, monitor.records.played)
        means = ArmMeans(means.counts, seen)
        earlier = monitor.trial or _outage_of_all(monitor)
        trial = earlier or Trial(
            arm,
            run.began,
            monitor.outcomes,
            usual,
            monitor.records.deviation,
            means,
            ArmMeans.empty(arms),
        )
        risen = means.means.item(arm) + usual + shift - trial.level
        since = ArmMeans.empty(arms).after(arm, risen)
        trial = replace(trial, suspect=arm, found=monitor.outcomes, since=since)
        odds = np.maximum(
            before, monitor.false_alarms.odds_alone(shift, size > DOWN, monitor.outcomes) / arms
        )
        odds[arm] = 0.0
    for fall in monitor.falls:
        odds[fall.arm] = before[fall.arm]
    return replace(
        monitor,
        level=Level.at(usual + shift, run.count),
        records=monitor.records.after_shift(NOISE_PER_SHIFT * abs(shift)),
        challenges=monitor.challenges.with_odds(odds),
        failures=Failures.none(arms),
        trial=trial,
        closed_trial=None,
    )


def _confirmed(monitor: Monitor, arm: int) -> tuple[Monitor, Shifts]:
    """The arm's challenge has succeeded: it did not rise with the suspect, or it has improved."""
    records = monitor.records
    level, trial, fall = (
        monitor.level,
        monitor.trial or _reopened(monitor, arm),
        monitor.fall_of(arm),
    )
    if trial and not fall:
        before, level = trial.before, Level.at(trial.level, COUNT_RESUMED)
        means, changed = trial.verdict(np.maximum(records.deviations, records.deviation))
        arm, began = trial.suspect, trial.began
    else:
        count, mean, began = monitor.challenges.since_change(arm)
        before = records.arms.without(arm, count, mean)
        means, changed = before.replaced(arm, count, mean), [arm]
    former = {each: before.means.item(each) for each in changed}
    change = Change(arm, before.counts.item(arm), former[arm], began, monitor.outcomes)

    falls, is_return = monitor.falls, False
    if fall and means.means.item(arm) < (fall.former_mean + former[arm]) / 2:
        means, is_return = means.after(arm, fall.former_mean, COUNT_RESUMED), True
        falls = tuple(each for each in falls if each != fall)
    improved = sum(means.means.item(each) < former[each] for each in changed) - is_return
    monitor, shifts = _revised(
        replace(
            monitor,
            level=level,
            falls=falls,
            improvements=monitor.improvements + improved,
            changes=monitor.changes.found(change, is_return),
        ),
        means,
        former,
    )
    if fall and fall.is_down and is_return:
        shifts.pop(arm, None)  # The learner never saw it fall.
    return monitor, shifts


def _reopened(monitor: Monitor, arm: int) -> Trial | None:
    """The closed trial, if the arm only seems to have improved because it never rose."""
    if not (trial := monitor.closed_trial) or trial.suspect == arm:
        return None
    count, mean, _ = monitor.challenges.since_change(arm)
    rise, before = monitor.level.usual - trial.level, trial.before.means
    if not rise / 2 < before.item(arm) - mean < rise * 2:
        return None
    since = ArmMeans.empty(monitor.arms).replaced(arm, count, mean + rise)
    return replace(
        trial, since=since.replaced(trial.suspect, count, before.item(trial.suspect) + rise)
    )


def _revised(monitor: Monitor, means: ArmMeans, former: dict[int, float]) -> tuple[Monitor, Shifts]:
    """Start watching afresh from these means. `former` has the last of each arm that changed."""
    records, arms = monitor.records.revised(means, former), monitor.arms
    found = {
        arm: Fall.measured(arm, mean, monitor.outcomes, records) for arm, mean in former.items()
    }
    found |= {fall.arm: fall.again(records) for fall in monitor.falls}
    revised = replace(
        monitor,
        level=Level.at(monitor.level.now, monitor.level.count),
        records=records,
        challenges=Challenges.at(np.zeros(arms)),
        failures=Failures.none(arms),
        trial=None,
        closed_trial=None,
        falls=tuple(filter(None, found.values())),
    )
    taught = former | {fall.arm: fall.former_mean for fall in monitor.falls if fall.is_down}
    down = revised.down()
    return revised, {arm: means.means.item(arm) - taught[arm] for arm in taught if arm not in down}
