"""Finding and doing background work, always in chunks."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Delete,
    Table,
    and_,
    delete,
    exists,
    func,
    or_,
    select,
    tuple_,
)

from regretless.core.times import MINUTE
from regretless.core.totals import LIFETIMES, Total
from regretless.store.tables import decisions, learners, log_of, problems, totals

CHUNK = 500
# A select on another replica may have read the problem just before it was deleted.
_STRAGGLERS = MINUTE
# Or each busy problem would have a second or two to merge at every look.
_MERGE_EVERY = 5 * MINUTE


def overdue_problems(connection: Connection, now: int) -> Sequence[tuple[str, int]]:
    """Each problem with a deadline to settle, and when its first such decision was made."""
    first = (
        select(decisions.c.time)
        .where(decisions.c.problem_id == problems.c.id, decisions.c.due <= now)
        .order_by(decisions.c.due)
        .limit(1)
        .scalar_subquery()
    )
    query = select(problems.c.name, first).where(
        problems.c.timed == 1, problems.c.deleted.is_(None), first.is_not(None)
    )
    return [(name, time) for name, time in connection.execute(query)]


def _aged(problem_id: Any, now: int) -> list[ColumnElement[bool]]:
    return [
        and_(
            totals.c.problem_id == problem_id,
            totals.c.segmented == segmented,
            totals.c.width == width,
            totals.c.start < now - now % _MERGE_EVERY - lifetime,
        )
        for segmented in (0, 1)
        for width, lifetime in LIFETIMES.items()
    ]


def _forgotten(problem_id: Any, generation: Any) -> ColumnElement[bool]:
    return and_(learners.c.problem_id == problem_id, learners.c.generation < generation)


def untidy_problems(connection: Connection, now: int) -> Sequence[str]:
    """Deleted, or holding learners from before a reset, or totals that are due to be merged."""
    leftovers = [_forgotten(problems.c.id, problems.c.generation), *_aged(problems.c.id, now)]
    untidy = or_(problems.c.deleted.is_not(None), *(exists().where(each) for each in leftovers))
    return connection.scalars(select(problems.c.name).where(untidy)).all()


def _delete_chunk(table: Table, condition: ColumnElement[bool]) -> Delete:
    key = list(table.primary_key)
    return delete(table).where(tuple_(*key).in_(select(*key).where(condition).limit(CHUNK)))


def take_aged_totals(connection: Connection, problem_id: int, now: int) -> list[Total]:
    """Fewer than CHUNK only if none are left."""
    taken: list[Total] = []
    for aged in _aged(problem_id, now):
        if len(taken) < CHUNK:
            rows = connection.execute(_delete_chunk(totals, aged).returning(totals))
            taken += (Total(*row) for row in rows)
    return taken


def drop_forgotten_learners(connection: Connection, problem_id: int, generation: int) -> int:
    return connection.execute(_delete_chunk(learners, _forgotten(problem_id, generation))).rowcount


def purge(connection: Connection, problem_id: int, deleted: int, now: int) -> int:
    """Remove some of a deleted problem's rows, and say how many."""
    for table in (decisions, learners, totals):
        chunk = _delete_chunk(table, table.c.problem_id == problem_id)
        if removed := connection.execute(chunk).rowcount:
            return removed
    if now > deleted + _STRAGGLERS:
        connection.execute(delete(problems).where(problems.c.id == problem_id))
    return 0


def _expired(problem_id: int, kept_from: int, sticky_from: int) -> ColumnElement[bool]:
    return and_(
        log_of(problem_id),
        decisions.c.time < kept_from,
        # Old history that was imported just now must still answer its sender's retries.
        func.coalesce(decisions.c.imported, decisions.c.time) < kept_from,
        decisions.c.due.is_(None),
        or_(decisions.c.sticky == 0, decisions.c.time <= sticky_from),
    )


def expired_decisions(
    connection: Connection, problem_id: int, kept_from: int, sticky_from: int, since: int | None
) -> Sequence[tuple[str, int]]:
    """The next ids and times past retention. `since` skips those that an earlier call passed."""
    query = select(decisions.c.id, decisions.c.time).where(
        _expired(problem_id, kept_from, sticky_from)
    )
    if since is not None:
        query = query.where(decisions.c.time >= since)
    rows = connection.execute(query.order_by(decisions.c.time).limit(CHUNK))
    return [(decision_id, time) for decision_id, time in rows]


def drop_decisions(connection: Connection, problem_id: int, ids: Sequence[str]) -> None:
    chosen = and_(decisions.c.problem_id == problem_id, decisions.c.id.in_(ids))
    connection.execute(delete(decisions).where(chosen))
