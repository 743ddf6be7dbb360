"""Acting on what the monitor knows: confirming a change, raising an alarm, or ending a trial."""

from msgspec.structs import replace

from regretless.learners.common.recovery.alarms import REFUTED, after_alarm, after_failure
from regretless.learners.common.recovery.checkpoint import Checkpoint
from regretless.learners.common.recovery.falls import presumed_falls
from regretless.learners.common.recovery.monitor import FAILING_OUTCOMES, Monitor
from regretless.learners.common.recovery.revisions import (
    Shifts,
    after_challenge,
    after_outage_of_all,
    after_outvoted,
    after_retry,
    outage_of_all,
    reopened_trial,
    revised,
)

CONFIRMED, RETURNED = 12.0, 24.0
"""The odds at which a challenge succeeds; the second is for an arm that fell."""
LEVEL_FALLING = 10.0
"""The likelihood ratio above which all arms may have just improved."""
SURVEY_INTERVAL = 64


def judge(monitor: Monitor, arm: int, loss: float, time: int) -> tuple[Monitor, Shifts | None]:
    """After this outcome was recorded. Shifts, even empty ones, tell the learner to restart."""
    records, level, odds = monitor.records, monitor.level, monitor.challenges.odds
    if odds.item(arm) > CONFIRMED and _is_confirmed(monitor, arm):
        if corrected := after_outvoted(monitor, arm):
            return corrected, None
        if budget := monitor.budget.after_restart(monitor.outcomes):
            return after_challenge(replace(monitor, budget=budget), arm)
        challenges, budget = monitor.challenges.dismissed(arm), monitor.budget.after_refusal()
        return replace(monitor, challenges=challenges, budget=budget), None
    if fall := monitor.fall_of(arm):
        now = fall.again(monitor.outcomes, records)
        is_up_again = fall.is_down and not (now and now.is_down)
        if is_up_again and (budget := monitor.budget.after_restart(monitor.outcomes)):
            return revised(replace(monitor, budget=budget), records.arms, {})
        if is_up_again or not now:
            kept = (now if each == fall else each for each in monitor.falls)
            monitor = replace(monitor, falls=tuple(filter(None, kept)))
    if monitor.failures.has_failed(arm):
        return after_failure(monitor, arm, loss, time), None
    if level.fall.ratio > LEVEL_FALLING and (resumed := after_outage_of_all(monitor, arm, loss)):
        return resumed
    if run := level.alarm():
        return after_alarm(monitor, arm, run), None
    trial = monitor.trial
    if trial and odds.sum() - sum(odds.item(fall.arm) for fall in monitor.falls) < REFUTED:
        alarms = monitor.false_alarms.after(abs(level.usual - trial.level), monitor.outcomes)
        return replace(monitor, trial=None, closed_trial=trial, false_alarms=alarms), None
    if monitor.outcomes % SURVEY_INTERVAL == 0 and records.deviation:
        return after_retry(monitor) or (monitor if trial else _surveyed(monitor), None)
    return monitor, None


def _surveyed(monitor: Monitor) -> Monitor:
    records, now, checkpoint = monitor.records, monitor.outcomes, monitor.checkpoint
    has_fallen = bool(checkpoint and monitor.fall_of(checkpoint.leader))
    if not (checkpoint and checkpoint.is_needed(records, now, has_fallen)):
        checkpoint = Checkpoint.of(records, monitor.level.usual, now, checkpoint)
    falls = monitor.falls + presumed_falls(records, monitor.falls, now)
    return replace(monitor, falls=falls, checkpoint=checkpoint)


def _is_confirmed(monitor: Monitor, arm: int) -> bool:
    has_fallen = monitor.fall_of(arm) is not None
    if monitor.level.fall.ratio > LEVEL_FALLING and not (has_fallen or _is_stalled(monitor)):
        return False
    if outage_of_all(monitor) and not (monitor.trial or has_fallen or reopened_trial(monitor, arm)):
        return False
    # Evidence of a large shift comes quickly, so more of it is asked for.
    needed = (RETURNED if has_fallen else CONFIRMED) * (1 + monitor.hoped_shift(arm) ** 2)
    return monitor.challenges.odds.item(arm) > needed


def _is_stalled(monitor: Monitor) -> bool:
    """Whether the trial of a huge rise waits for a suspect that the learner no longer plays.

    An arm that fails only now and then has good outcomes too, which look like a fall of all arms.
    """
    trial = monitor.trial and outage_of_all(monitor)
    return trial is not None and monitor.outcomes > trial.found + FAILING_OUTCOMES
