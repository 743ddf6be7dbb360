"""Finding and doing background work, always in portions."""

from contextlib import suppress
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    and_,
    delete,
    func,
    literal_column,
    or_,
    select,
)

from regretless.core.errors import Refusal
from regretless.core.times import DAY, MINUTE, SECOND
from regretless.core.totals import LIFETIMES, Total
from regretless.store.bulk import read
from regretless.store.dialects import Dialect
from regretless.store.dialects.functions import size
from regretless.store.rows import read_settings
from regretless.store.tables import (
    decisions,
    learners,
    log_of,
    problems,
    relearns,
    removed_arms,
    replaced_values,
    replay_queue,
    totals,
)

PORTION = 500
"""The most rows that one statement deletes."""
_EXPIRED_AT_ONCE = 20_000
# A deleted problem's row stays this long: another replica may still be writing a select for it.
_DELETION_GRACE = MINUTE
# Totals are merged in bursts. Otherwise every busy problem would need a little at every survey.
_MERGE_EVERY = 5 * MINUTE
_ROW_BYTES: dict[Table, ColumnElement[int]] = {
    decisions: size(decisions.c.choice) + size(decisions.c.outcome),
    learners: size(learners.c.state),
    removed_arms: size(removed_arms.c.value),
    replaced_values: size(replaced_values.c.value),
    relearns: literal_column("0"),
    replay_queue: literal_column("0"),
    totals: literal_column("0"),
}


class Dropped(NamedTuple):
    rows: int
    size: int


def overdue_problems(dialect: Dialect, connection: Connection, now: int) -> list[tuple[str, int]]:
    """Each problem with a deadline to settle, and when its first such decision was made."""
    first = (
        select(decisions.c.time)
        .where(decisions.c.problem_id == problems.c.id, decisions.c.due <= now)
        .order_by(decisions.c.due)
        .limit(1)
        .scalar_subquery()
    )
    query = select(problems.c.name, first.label("made")).where(
        problems.c.timed == 1, problems.c.deleted.is_(None), first.is_not(None)
    )
    return read(dialect, connection, query, tuple[str, int])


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


def relearning_problems(connection: Connection) -> list[str]:
    return list(connection.scalars(select(problems.c.name).where(problems.c.next_generation > 0)))


def _leftovers(problem_id: Any, generation: Any) -> dict[Table, ColumnElement[bool]]:
    """Learners that a reset or a relearn has replaced, and the queues of relearns that are over."""
    queue = replay_queue.c
    return {
        learners: and_(learners.c.problem_id == problem_id, learners.c.generation < generation),
        replay_queue: and_(queue.problem_id == problem_id, queue.generation <= generation),
    }


def _exists_in_order(
    order: ColumnElement[int], condition: ColumnElement[bool]
) -> ColumnElement[bool]:
    """EXISTS, by way of the table's key.

    If one problem has most of a table's rows, PostgreSQL expects every problem to, and answers a
    plain EXISTS by reading the whole table for each.
    """
    return select(order).where(condition).order_by(order).limit(1).scalar_subquery().is_not(None)


def untidy_problems(dialect: Dialect, connection: Connection, now: int) -> list[str]:
    """Deleted, or holding leftovers, or totals that are due to be merged."""
    leftovers = _leftovers(problems.c.id, problems.c.generation)
    untidy = or_(
        problems.c.deleted.is_not(None),
        *(_exists_in_order(table.c.generation, each) for table, each in leftovers.items()),
        *(_exists_in_order(totals.c.start, each) for each in _aged(problems.c.id, now)),
    )
    query = select(problems.c.name).where(untidy)
    return [name for (name,) in read(dialect, connection, query, tuple[str])]


def take_aged_totals(
    dialect: Dialect, connection: Connection, problem_id: int, now: int, most: int
) -> list[Total]:
    """Empty only if none are left."""
    for aged in _aged(problem_id, now):
        taking = delete(totals).where(dialect.some_rows(totals, aged, most)).returning(totals)
        if rows := connection.execute(taking).all():
            return [Total(*row) for row in rows]
    return []


def _drop(
    dialect: Dialect,
    connection: Connection,
    table: Table,
    condition: ColumnElement[bool],
    most: int,
) -> Dropped:
    sizes = select(_ROW_BYTES[table].label("size")).select_from(table).where(condition)
    total = connection.scalar(select(func.sum(sizes.limit(most).subquery().c.size)))
    if total is None:
        return Dropped(0, 0)
    dropping = delete(table).where(dialect.some_rows(table, condition, most))
    return Dropped(connection.execute(dropping).rowcount, int(total))


def drop_leftovers(
    dialect: Dialect, connection: Connection, problem_id: int, generation: int, most: int
) -> Dropped:
    for table, condition in _leftovers(problem_id, generation).items():
        if (dropped := _drop(dialect, connection, table, condition, most)).rows:
            return dropped
    return Dropped(0, 0)


def purge(
    dialect: Dialect, connection: Connection, problem_id: int, deleted: int, now: int, most: int
) -> Dropped:
    """Remove some of a deleted problem's rows, and in the end its own."""
    for table in _ROW_BYTES:
        dropped = _drop(dialect, connection, table, table.c.problem_id == problem_id, most)
        if dropped.rows:
            return dropped
    if now > deleted + _DELETION_GRACE:
        connection.execute(delete(problems).where(problems.c.id == problem_id))
    return Dropped(0, 0)


class Retention(NamedTuple):
    """A problem that keeps its decisions for a limited time."""

    id: int
    name: str
    version: int
    days: float
    sticky_seconds: float


def retentions(dialect: Dialect, connection: Connection) -> list[Retention]:
    """A problem that is relearning keeps its log until that is over."""
    columns = problems.c["id", "name", "version", "settings"]
    query = select(*columns).where(problems.c.next_generation == 0)
    found = []
    for problem_id, name, version, text in read(
        dialect, connection, query, tuple[int, str, int, str]
    ):
        with suppress(Refusal):  # It is deleted, damaged or newer, so nothing is known to expire.
            settings = read_settings(name, text)
            if days := settings.retention_days:
                found.append(Retention(problem_id, name, version, days, settings.sticky_seconds))
    return found


def _expired(problem_id: int, kept_from: int, sticky_from: int) -> ColumnElement[bool]:
    return and_(
        log_of(problem_id),
        decisions.c.time < kept_from,
        # Old history that was imported just now must still answer its sender's retries.
        func.coalesce(decisions.c.imported, decisions.c.time) < kept_from,
        decisions.c.due.is_(None),
        or_(decisions.c.sticky == 0, decisions.c.time <= sticky_from),
    )


class Expired(NamedTuple):
    time: int
    id: str
    size: int


def expired_decisions(
    dialect: Dialect, connection: Connection, retention: Retention, now: int, since: int | None
) -> list[Expired]:
    """The next ones past retention, in order. `since` skips those that an earlier call passed."""
    kept_from = now - round(retention.days * DAY)
    sticky_from = now - round(retention.sticky_seconds * SECOND)
    query = select(decisions.c.time, decisions.c.id, _ROW_BYTES[decisions].label("size")).where(
        _expired(retention.id, kept_from, sticky_from)
    )
    if since is not None:
        query = query.where(decisions.c.time >= since)
    query = query.order_by(decisions.c.time).limit(_EXPIRED_AT_ONCE)
    return sorted(read(dialect, connection, query, Expired))
