"""Warnings that overdue feedback is missing: for the whole problem, or for one arm.

The arrays here are running counts back in time: item i covers the newest `selects[i]` overdue
decisions, of which `answered[i]` have had feedback.
"""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice

import numpy as np

from regretless.core.schemas.replies import Notice
from regretless.learners.interface import Floats
from regretless.reports.overdue import usual_wait
from regretless.reports.periods import ArmPeriods, Periods
from regretless.reports.sequential import (
    evidence,
    lowest_likely_rate,
    relative_evidence,
    verdict,
    verdicts,
)
from regretless.store.traffic import Traffic

# Each pair is a healthy and a broken rate of feedback, as fractions of what the name says.
_OF_ALL_SELECTS = 0.5, 0.35
_OF_USUAL_RATE = 0.8, 0.55
_OF_USUAL_CLICK_RATE = 0.5, 0.02

# Under a deadline, a usual rate below this is taken for an outcome, such as a click rate. That may
# well halve overnight, or differ between arms.
_NEARLY_ALL = 0.9
# The usual rate is measured on at least this share of the decisions, so that a lower rate that
# lasts becomes the usual one.
_SHORTEST_PAST = 0.2
_LONGEST_FIRST_SILENCE = 200
_MOST_SUSPECTS = 6
_MOST_NAMED = 3


def missing_feedback(traffic: Traffic, overdue: Periods, has_deadline: bool) -> Iterator[Notice]:
    if not overdue["selects"].any():
        return
    answered, selects = _running_counts(traffic, overdue)
    if not len(selects):
        return
    # With no deadline, too little feedback is a fault even if there has never been more.
    low = None if has_deadline else verdict(evidence(answered, selects, *_OF_ALL_SELECTS))
    remedy = (
        "They are learned as the deadline's default. Check that it is being sent."
        if has_deadline
        else "Without it they teach nothing. Check that it is being sent, and if silence is an "
        "outcome, set a deadline with a default."
    )

    def missing(at: int) -> str:
        share = _percent(1 - answered[at] / selects[at])
        return f"{share} of the last {selects[at]:,.0f} decisions old enough to have it"

    if not answered[-1] and (low is not None or selects[-1] >= _LONGEST_FIRST_SILENCE):
        found = f"all of the last {selects[-1]:,.0f} decisions old enough to have it"
        if has_deadline:
            remedy += " If feedback is just rare, this warning ends when the first comes."
    elif (at := _start_of_fall(answered, selects, has_deadline)) is not None:
        earlier = (answered[-1] - answered[at]) / max(selects[-1] - selects[at], 1)
        found = f"{missing(at)}, against {_percent(1 - earlier)} before, so it has fallen"
    elif low is not None:
        found = missing(low)
    else:
        return
    yield Notice("feedback_missing", f"Feedback is missing for {found}. {remedy}")


def _start_of_fall(answered: Floats, selects: Floats, has_deadline: bool) -> int | None:
    """If feedback is now well below its usual rate, the index at which it fell."""
    # The likeliest start of a fall is where the count is furthest below that of a steady rate.
    shortfall = answered[-1] / selects[-1] * selects - answered
    leaves_a_past = selects <= (1 - _SHORTEST_PAST) * selects[-1]
    start = int(np.where(leaves_a_past, shortfall, -np.inf).argmax())
    # Each stretch is compared with what came before both it and that start. Otherwise a long
    # fall would lower the rate that it is judged against.
    past = np.maximum(np.arange(len(selects)), start)
    usual = answered[-1] - answered[past], selects[-1] - selects[past]
    is_outcome = has_deadline and lowest_likely_rate(*usual)[start] < _NEARLY_ALL
    rates = _OF_USUAL_CLICK_RATE if is_outcome else _OF_USUAL_RATE
    at = verdict(*relative_evidence(answered, selects, *usual, *rates))
    # The verdict comes as early as it can, but the reader wants the whole stretch since the fall.
    return None if at is None else at + int(shortfall[at:].argmax())


def _running_counts(traffic: Traffic, overdue: Periods) -> tuple[Floats, Floats]:
    """`answered` and `selects` for the whole problem.

    The log gives the newest decisions one by one, since feedback can stop within a period. The
    totals give the rest, back to the first period in which imported rounds may pass for answers.
    """
    end = int(overdue.end[overdue["selects"] > 0][0])
    answered, selects = overdue["answered"].cumsum(), overdue["selects"].cumsum()
    logged = np.cumsum(traffic.newest_answers(end)[: int(selects[-1])])
    is_trusted = overdue["untimed"].cumsum() == 0
    beyond = (selects > len(logged)) & is_trusted
    return np.r_[logged, answered[beyond]], np.r_[1 : len(logged) + 1, selects[beyond]]


def arms_missing_feedback(
    traffic: Traffic,
    before: int,
    now: int,
    has_deadline: bool,
    active_arms: Callable[[], Mapping[int, str]],
) -> Iterator[Notice]:
    """An arm that seems to lack feedback may only be slow, so it is judged again by its delay."""

    def confirmed(arm: int) -> Notice | None:
        due = min(before, now - usual_wait(Periods(traffic.by_period(arm=arm)).mean_delay()))
        rows = rows_before if due == before else traffic.by_period_and_arm(due)
        if found := _arms_behind(ArmPeriods(rows), has_deadline).get(arm):
            return Notice("arm_feedback_missing", f"Arm {names[arm]!r} {found}. {remedy}")
        return None

    remedy = (
        "The rest are learned as the deadline's default. Check that the arm works, and that its "
        "feedback is being sent."
        if has_deadline
        else "If its failures go unreported, it looks better than it is. Report them, or set a "
        "deadline with a default."
    )
    rows_before = traffic.by_period_and_arm(before)
    behind = _arms_behind(ArmPeriods(rows_before), has_deadline)
    names = active_arms() if behind else {}
    suspects = [arm for arm in behind if arm in names][:_MOST_SUSPECTS]
    yield from islice(filter(None, map(confirmed, suspects)), _MOST_NAMED)


def _arms_behind(periods: ArmPeriods, has_deadline: bool) -> dict[int, str]:
    """The arms that get far less feedback than the others in the same periods, worst first."""
    answered, selects = map(periods.running, periods.own)
    # The others' rate in each period is weighted by this arm's decisions in it. Otherwise an arm
    # would be blamed for being played more while all feedback was down.
    weights, (others_answered, others_selects) = periods.own[1], periods.others
    usual = periods.running(weights * others_answered / others_selects) / selects
    effective_trials = selects**2 / periods.running(weights**2 / others_selects)
    odds = relative_evidence(
        answered, selects, usual * effective_trials, effective_trials, *_OF_USUAL_RATE
    )
    rows = verdicts(periods.arm, *odds)
    if has_deadline:
        # Only an arm that used to get nearly all its feedback can be said to have lost some.
        earlier = answered[periods.oldest] - answered, selects[periods.oldest] - selects
        once_reliable = periods.arm[lowest_likely_rate(*earlier) >= _NEARLY_ALL]
        rows = rows[np.isin(periods.arm[rows], once_reliable)]
    return {
        int(periods.arm[at]): (
            f"got feedback for {_percent(answered[at] / selects[at])} of its last "
            f"{selects[at]:,.0f} decisions, and the other arms for {_percent(usual[at])}"
        )
        for at in rows[np.argsort(answered[rows] / selects[rows])]
    }


def _percent(share: float) -> str:
    """With one decimal near 0% and 100%, so that a few rare clicks are not rounded away."""
    return f"{share:.1%}" if 1e-9 < min(share, 1 - share) < 0.05 else f"{share:.0%}"
