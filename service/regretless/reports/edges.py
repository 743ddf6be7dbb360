"""A range's edge may fall inside a period of the totals. The log then supplies the part wanted."""

from contextlib import suppress

from msgspec import Struct
from sqlalchemy import Connection

from regretless.core.decisions.records import Decision
from regretless.core.decisions.results import result_of
from regretless.core.errors import Refusal
from regretless.core.problems.problem import Problem
from regretless.core.totals import Increments, Total
from regretless.store import totals, views
from regretless.store.dialects import Dialect
from regretless.store.views import Window

# Replaying runs in Python, beside the selects, so it is bounded: in outcomes, and in rows searched.
MOST_REPLAYED = 5_000
_MOST_SEARCHED = 100_000


class SplitRange(Struct):
    covered: Window
    """The range that was asked for, or a wider one."""
    whole: Window
    """The part of it that whole periods make up."""
    rest: list[Total]
    """The remainder, from the log."""


def split_range(
    dialect: Dialect, connection: Connection, problem: Problem, window: Window
) -> SplitRange:
    start, stop, segment = window.start, window.stop, window.segment
    if start is not None and start == stop:
        return SplitRange(window, window, [])
    periods = {
        totals.period_around(connection, problem.id, edge)
        for edge in (start, stop)
        if edge is not None
    }
    whole_start, whole_stop, rest = start, stop, []
    for first, end in filter(None, periods):
        cuts_start = start is not None and first < start < end
        cuts_stop = stop is not None and first < stop < end
        part = Window(start if cuts_start else first, stop if cuts_stop else end, segment)
        logged = _recounted(dialect, connection, problem, part, first, end)
        if logged is None:
            start, whole_start = (first, first) if cuts_start else (start, whole_start)
            stop, whole_stop = (end, end) if cuts_stop else (stop, whole_stop)
        else:
            rest += logged
            whole_start = end if cuts_start else whole_start
            whole_stop = first if cuts_stop else whole_stop
    return SplitRange(Window(start, stop, segment), Window(whole_start, whole_stop, segment), rest)


def _recounted(
    dialect: Dialect, connection: Connection, problem: Problem, part: Window, first: int, end: int
) -> list[Total] | None:
    """None if there are too many decisions, or if some of the period's are removed or damaged.

    Also if a change began in the period, because a later decision is the one that records it.
    """
    counted = totals.decisions_counted(connection, problem.id, first, end)
    if counted > _MOST_SEARCHED or totals.changes_counted(connection, problem.id, first, end):
        return None
    if counted != totals.decisions_logged(connection, problem.id, first, end):
        return None
    most = MOST_REPLAYED // problem.feedback_model.outcomes_per_round
    found = views.log_page(dialect, connection, problem.id, part, most + 1)
    with suppress(Refusal):
        return _replayed(problem, found) if len(found) <= most else None
    return None


def _replayed(problem: Problem, logged: list[Decision]) -> list[Total]:
    # As of the first decision nothing has aged, so the rows have the narrowest width.
    increments = Increments(min((decision.time for decision in logged), default=0), writer=0)
    for decision in logged:
        decision.segment = ""  # The log has been filtered already.
        choice, outcome = decision.read()
        outcome.changed = False  # Any change began in an earlier period.
        increments.count_decision(decision, choice)
        if any(event.late for event in outcome.events):
            increments.count_late(decision, choice)
        if decision.status == "void":
            increments.count_void(decision, choice)
        else:
            increments.count_other_series(decision, choice, outcome)
        if decision.is_settled:
            result = result_of(problem, choice, outcome.events)
            score = problem.feedback_model.score(choice, result, outcome.own)
            increments.count_result(decision, choice, outcome, score)
    return list(increments.rows.values())
