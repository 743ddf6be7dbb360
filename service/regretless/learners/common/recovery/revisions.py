"""Revising the records once a change is beyond doubt, for the learner to restart from."""

from typing import TypeAlias

import numpy as np
from msgspec.structs import replace

from regretless.learners.common.arm_means import ArmMeans
from regretless.learners.common.recovery.challenges import Challenges
from regretless.learners.common.recovery.changes import Change
from regretless.learners.common.recovery.failures import Failures
from regretless.learners.common.recovery.falls import OUTAGE, Fall
from regretless.learners.common.recovery.level import Level
from regretless.learners.common.recovery.monitor import Monitor
from regretless.learners.common.recovery.trial import Trial

SHORTEST_OUTAGE, LONGEST_OUTAGE = 60, 5000
"""In outcomes. A briefer rise of all arms is taken for noise, and a longer one for the norm."""
COUNT_RESUMED = 40.0
"""A former mean or level that holds again counts for this many outcomes."""
COUNT_AGAINST_MOST = 30

Shifts: TypeAlias = dict[int, float]
"""By how much some arms' losses now differ from those that the learner was taught."""


def after_challenge(monitor: Monitor, arm: int) -> tuple[Monitor, Shifts]:
    """The arm's challenge has succeeded: it did not rise with the suspect, or it has improved."""
    records, level, fall = monitor.records, monitor.level, monitor.fall_of(arm)
    trial = monitor.trial or reopened_trial(monitor, arm)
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

    falls, checkpoint, is_return = monitor.falls, monitor.checkpoint, False
    if fall and means.means.item(arm) < (fall.former_mean + former[arm]) / 2:
        means, is_return = means.after(arm, fall.former_mean, COUNT_RESUMED), True
        falls = tuple(each for each in falls if each != fall)
        checkpoint = checkpoint and checkpoint.after_return(arm)
    improved = sum(means.means.item(each) < former[each] for each in changed) - is_return
    monitor, shifts = revised(
        replace(
            monitor,
            level=level,
            falls=falls,
            checkpoint=checkpoint,
            improvements=monitor.improvements + improved,
            changes=monitor.changes.found(change, is_return),
        ),
        means,
        former,
    )
    if fall and fall.is_down and is_return:
        shifts.pop(arm, None)  # The learner never saw it fall.
    return monitor, shifts


def after_outvoted(monitor: Monitor, arm: int) -> Monitor | None:
    """An arm that seems not to have risen, when most did, may be lucky or have too high a record.

    So it must be clearly better than the suspect, over many outcomes. None if it is not outvoted.
    """
    if not (trial := monitor.trial) or monitor.fall_of(arm) or not monitor.have_most_risen():
        return None
    rise = monitor.level.usual - trial.level
    if trial.leads_clearly(arm, rise):
        return monitor if trial.since.counts.item(arm) < COUNT_AGAINST_MOST else None
    record = arm, trial.since.counts.item(arm), trial.since.means.item(arm) - rise
    return replace(
        monitor,
        records=replace(monitor.records, arms=monitor.records.arms.replaced(*record)),
        trial=replace(trial, before=trial.before.replaced(*record)),
        challenges=monitor.challenges.dismissed(arm),
    )


def reopened_trial(monitor: Monitor, arm: int) -> Trial | None:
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


def outage_of_all(monitor: Monitor) -> Trial | None:
    """The trial of a huge rise that still lasts. It tells nothing of how the arms usually rank."""
    trial = monitor.trial or monitor.closed_trial
    if trial is None or monitor.outcomes > trial.found + LONGEST_OUTAGE:
        return None
    is_huge = monitor.level.usual - trial.level > OUTAGE * monitor.records.deviation
    return trial if is_huge else None


def after_outage_of_all(monitor: Monitor, arm: int, loss: float) -> tuple[Monitor, Shifts] | None:
    """If this loss shows that one has ended, go back to what was known before it."""
    trial, records = outage_of_all(monitor), monitor.records
    if trial is None or monitor.outcomes < trial.found + SHORTEST_OUTAGE:
        return None
    level, rise = monitor.level, monitor.level.usual - trial.level
    # One low loss may be luck, so the running level must be well on its way down too.
    is_low = loss - records.expected(arm)[0] < level.usual - rise / 2
    is_over = is_low and level.now < level.usual - 0.3 * rise
    if not (is_over and (budget := monitor.budget.after_restart(monitor.outcomes))):
        return None
    records = replace(records, deviation=trial.deviation, recent_deviation=trial.deviation)
    level = Level.at(trial.level, COUNT_RESUMED)
    monitor = replace(monitor, level=level, records=records, budget=budget)
    if arm != trial.suspect:  # The suspect may still be failing, and then needs a full trial.
        monitor = replace(monitor, false_alarms=replace(monitor.false_alarms, count=0.0))
    return revised(monitor, trial.before, {arm: trial.before.means.item(arm)})[0], {}


def after_retry(monitor: Monitor) -> tuple[Monitor, Shifts] | None:
    """Go back to the checkpoint, if it is time to try its leader again."""
    checkpoint, records, now = monitor.checkpoint, monitor.records, monitor.outcomes
    if not checkpoint or monitor.fall_of(checkpoint.leader):
        return None
    if not checkpoint.is_due(records, monitor.level.now, now):
        return None
    monitor = replace(
        monitor,
        level=Level.at(checkpoint.level, COUNT_RESUMED),
        records=checkpoint.records,
        checkpoint=replace(checkpoint, retried=now, share=1.0),
    )
    return revised(monitor, checkpoint.records.arms, {})[0], {checkpoint.leader: 0.0}


def revised(monitor: Monitor, means: ArmMeans, former: dict[int, float]) -> tuple[Monitor, Shifts]:
    """Start watching afresh from these means. `former` has the last of each arm that changed."""
    records, arms = monitor.records.revised(means, former), monitor.arms
    found = {
        arm: Fall.measured(arm, mean, monitor.outcomes, records) for arm, mean in former.items()
    }
    found |= {fall.arm: fall.again(monitor.outcomes, records) for fall in monitor.falls}
    fresh = replace(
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
    down = fresh.down()
    return fresh, {arm: means.means.item(arm) - taught[arm] for arm in taught if arm not in down}
