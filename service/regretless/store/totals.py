"""What reports ask of the totals. Each query follows the key, and adds up in the database."""

from collections import defaultdict
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, and_, func, or_, select, union_all

from regretless.core.totals import OBJECTIVE, SUM_FIELDS, WIDTHS
from regretless.store.bulk import read
from regretless.store.dialects import Dialect
from regretless.store.tables import decisions, log_of, totals
from regretless.store.views import Window

# Beyond any time that the service accepts.
_FAR = 2**62
_LEARNED = 4 + SUM_FIELDS.index("learned")


class PeriodRun(NamedTuple):
    """Periods of one width, by the starts of the first and the last."""

    width: int
    first: int
    last: int


def _periods(problem_id: int, segmented: bool, width: int) -> ColumnElement[bool]:
    return and_(
        totals.c.problem_id == problem_id,
        totals.c.segmented == int(segmented),
        totals.c.width == width,
    )


def _bounds(window: Window) -> tuple[int, int]:
    return (
        -_FAR if window.start is None else window.start,
        _FAR if window.stop is None else window.stop,
    )


def _first(*conditions: ColumnElement[bool], backwards: bool = False) -> Select[int]:
    order = totals.c.start.desc() if backwards else totals.c.start
    return select(totals.c.start).where(*conditions).order_by(order).limit(1)


def period_runs(connection: Connection, problem_id: int, window: Window) -> list[PeriodRun]:
    """Where the periods that start inside the window lie. All segments share the answer."""
    start, stop = _bounds(window)
    found = []
    for width in WIDTHS:
        periods = _periods(problem_id, window.segment is not None, width)
        inside = and_(periods, totals.c.start >= start, totals.c.start < stop)
        ends = (_first(inside, backwards=each).scalar_subquery() for each in (False, True))
        first, last = connection.execute(select(*ends)).one()
        if first is not None:
            found.append(PeriodRun(width, first, last))
    return found


def sums_by_step(
    dialect: Dialect,
    connection: Connection,
    problem_id: int,
    segment: str | None,
    found: list[PeriodRun],
    origin: int,
    step: int,
    series: str = OBJECTIVE,
) -> list[list[float]]:
    """Rows of: how many steps after `origin`, `arm`, `removals`, SUM_FIELDS. Keys may repeat."""
    place = ((totals.c.start - origin) // step).label("place")
    key = (totals.c.magnitude, place, totals.c.arm, totals.c.removals)
    sums = [func.sum(totals.c[name]).label(name) for name in SUM_FIELDS]
    rows: list[list[float]] = []
    for width, first, last in found:
        periods = _periods(problem_id, segment is not None, width)
        query: Select[*tuple[Any, ...]] = select(*key, *sums).where(
            periods, totals.c.series == series
        )
        if segment is None:
            query = query.where(totals.c.start.between(first, last))
        else:
            starts = _starts(connection, periods, first, last)
            query = query.where(totals.c.start.in_(starts), totals.c.segment == segment)
        rows += read(dialect, connection, query.group_by(*key), list[float])
    return _without_voided_magnitudes(rows)


def _without_voided_magnitudes(rows: list[list[float]]) -> list[list[float]]:
    """Takes the magnitude off each row. Where all large results are void, only rounding is left."""
    learned: defaultdict[tuple[float, float], float] = defaultdict(float)
    for row in rows:
        learned[row[0], row[1]] += row[_LEARNED]
    return [row[1:] for row in rows if not row[0] or learned[row[0], row[1]]]


def _starts(
    connection: Connection, periods: ColumnElement[bool], first: int, last: int
) -> list[int]:
    """Hops from period to period, so that one segment's report reads no other segment's rows."""
    hops = select(_first(periods, totals.c.start >= first).scalar_subquery().label("at")).cte(
        recursive=True
    )
    following = _first(periods, totals.c.start > hops.c.at).scalar_subquery()
    hops = hops.union_all(select(following).where(hops.c.at < last))
    return list(connection.scalars(select(hops.c.at)))


def period_around(connection: Connection, problem_id: int, time: int) -> tuple[int, int] | None:
    """The start and end of the widest stored period that a cut at `time` would split."""
    for width in reversed(WIDTHS):
        start = time - time % width
        stored = (
            _first(_periods(problem_id, segmented, width), totals.c.start == start).exists()
            for segmented in (False, True)
        )
        if start != time and connection.scalar(select(or_(*stored))):
            return start, start + width
    return None


def decisions_counted(
    connection: Connection, problem_id: int, start: int = -_FAR, stop: int = _FAR
) -> int:
    return _summed(connection, "decisions", problem_id, start, stop)


def changes_counted(connection: Connection, problem_id: int, start: int, stop: int) -> int:
    return _summed(connection, "changes", problem_id, start, stop)


def _summed(connection: Connection, column: str, problem_id: int, start: int, stop: int) -> int:
    inside = and_(totals.c.start >= start, totals.c.start < stop)
    parts = union_all(
        *(
            select(totals.c[column]).where(_periods(problem_id, False, width), inside)
            for width in WIDTHS
        )
    ).subquery()
    return int(connection.scalar(select(func.sum(parts.c[column]))) or 0)


def decisions_logged(connection: Connection, problem_id: int, start: int, stop: int) -> int:
    inside = and_(decisions.c.time >= start, decisions.c.time < stop)
    query = select(func.count()).where(log_of(problem_id), inside)
    return connection.execute(query).scalar_one()
