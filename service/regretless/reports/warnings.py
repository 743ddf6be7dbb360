"""Signs that a problem is wired up wrongly, from its latest traffic."""

import json
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from regretless.core.errors import Refusal, listed
from regretless.core.problems.definition import Deadline
from regretless.core.problems.description import ProblemSummary
from regretless.core.schemas.replies import Notice
from regretless.core.times import MINUTE, SECOND
from regretless.reports.missing import arms_missing_feedback, missing_feedback
from regretless.reports.overdue import overdue_before, sample_of_log
from regretless.reports.periods import Periods
from regretless.reports.sequential import evidence, verdict
from regretless.store import views
from regretless.store.database import Database
from regretless.store.traffic import Traffic

MUCH_LATE = 0.1
# Each pair is a healthy and a broken rate. The first warns from a late share of about MUCH_LATE.
_IN_TIME = 0.98, 0.75
_WITH_SEVERAL_ARMS = 0.5, 0.1
_IGNORED_LATELY = 10 * MINUTE


def traffic_warnings(database: Database, problem: ProblemSummary) -> list[Notice]:
    with database.reading() as connection:
        found = views.list_problems(connection, among=[problem.name])
        if not found:
            return []
        traffic = Traffic(database.dialect, connection, found[0].id)
        return list(_warnings(traffic, problem, database.now(connection)))


def _warnings(traffic: Traffic, problem: ProblemSummary, now: int) -> Iterator[Notice]:
    latest = Periods(traffic.by_period())
    if not len(latest.start):
        return
    deadline = problem.deadline if isinstance(problem.deadline, Deadline) else None
    before = overdue_before(traffic, latest, deadline, now)
    yield from missing_feedback(traffic, Periods(traffic.by_period(before)), deadline is not None)
    # A decision that shows several arms is counted under the first alone, so its feedback cannot
    # be traced to an arm.
    if latest["picks"].sum() < 1.5 * latest["decisions"].sum():
        yield from arms_missing_feedback(
            traffic, before, now, deadline is not None, lambda: _active_arms(traffic, problem.name)
        )
    yield from _late(latest, now)
    yield from _single_arm(latest)
    yield from _ignored_attributes(traffic, latest)
    if deadline and deadline.seconds < problem.sticky_seconds and traffic.has_units():
        yield Notice(
            "unit_outlives_deadline",
            "Units keep their decision past its deadline, and their later feedback is not learned. "
            "Lengthen deadline.seconds, or shorten sticky_seconds.",
        )


def _active_arms(traffic: Traffic, name: str) -> dict[int, str]:
    try:
        arms = views.problem_row(traffic.connection, name).read_roster().live
    except Refusal:
        return {}  # A damaged definition has a warning of its own.
    return {arm.id: arm.name for arm in arms if not arm.paused}


def _late(latest: Periods, now: int) -> Iterator[Notice]:
    late = latest["late"]
    answered = np.maximum(latest["answered"], late)
    each = evidence(answered - late, answered, *_IN_TIME)
    # A young period's late feedback is still to come, so it can raise the warning but not clear it.
    is_young = latest.end > now - latest.mean_delay() * SECOND / MUCH_LATE
    counted = ~is_young | (each > 0)
    at = verdict(each[counted].cumsum())
    if at is not None:
        share = late[counted][: at + 1].sum() / answered[counted][: at + 1].sum()
        detail = f"{share:.0%} of recent feedback was late, and not learned."
        yield Notice("feedback_late", f"{detail} Lengthen deadline.seconds.")


def _single_arm(latest: Periods) -> Iterator[Notice]:
    rounds = (latest["learned"] - latest["defaulted"]).cumsum()
    several = rounds - latest["single_arm"].cumsum()
    if verdict(evidence(several, rounds, *_WITH_SEVERAL_ARMS)) is not None:
        yield Notice(
            "single_arm_feedback",
            "Most recent rounds had an outcome for only one arm, and such a round teaches nothing. "
            "Send every arm's outcome, or create a problem that learns from the chosen arm alone.",
        )


def _ignored_attributes(traffic: Traffic, latest: Periods) -> Iterator[Notice]:
    count = latest["ignored_attributes"][latest.end > latest.start[0] - _IGNORED_LATELY].sum()
    if not count:
        return
    names: set[str] = set()
    for _, choice, _ in sample_of_log(traffic):
        # A caller's own metadata can be any JSON at all.
        with suppress(LookupError, TypeError, ValueError, RecursionError):
            logged = json.loads(choice.metadata or "{}")["ignored_attributes"]
            names.update(each for each in logged if isinstance(each, str))
    which = f": {listed(sorted(names))}" if names else ""
    yield Notice(
        "attributes_ignored",
        f"{count:,.0f} recent flag evaluation(s) had an attribute that could not be used{which}. "
        "They were decided without it. Send numbers, booleans or short printable text, and text "
        "or an integer as the segment.",
    )
