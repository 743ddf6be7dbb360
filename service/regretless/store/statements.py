"""The statements of the group commit, built once."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Table,
    bindparam,
    case,
    column,
    delete,
    literal_column,
    or_,
    select,
    tuple_,
)

from regretless.core.decisions.records import Decision
from regretless.core.totals import SUM_FIELDS
from regretless.store.bulk import R, Read, Write, inserting
from regretless.store.dialects import Dialect, Query
from regretless.store.dialects.functions import size
from regretless.store.rows import LearnerRow, ProblemRow, RelearnRow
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

_CACHED = column("cached", BigInteger)
_MOST = column("most", BigInteger)
_MOST_BYTES = bindparam("most_bytes", type_=BigInteger)
_PROBLEM = bindparam("problem_id", type_=BigInteger)


def _unless(condition: ColumnElement[bool], large: Column[str]) -> ColumnElement[str]:
    return case((condition, literal_column("''")), else_=large).label(large.name)


def _decisions() -> Query:
    """One that is over `most_bytes` comes with an empty choice and outcome."""
    is_large = size(decisions.c.choice) + size(decisions.c.outcome) > _MOST_BYTES
    large = ("choice", "outcome")
    return select(
        *(_unless(is_large, each) if each.name in large else each for each in decisions.c)
    )


def _by_key(dialect: Dialect, query: Query, *key: ColumnElement[Any]) -> Query:
    keys = dialect.unpack(key)
    matching = query.where(*(each == given for each, given in zip(key, keys.c, strict=True)))
    return dialect.for_each(keys, matching)


def _by_unit(dialect: Dialect) -> Read[Decision]:
    """The unit is asked for as an ordered range, which only its own index can give.

    With an equality, PostgreSQL with stale statistics may walk the problem's whole log instead.
    """
    keys = dialect.unpack([decisions.c.problem_id, decisions.c.unit])
    query = (
        _decisions()
        .where(decisions.c.sticky == literal_column("1"))
        .where(decisions.c.problem_id == keys.c.problem_id)
        .where(decisions.c.unit.between(keys.c.unit, keys.c.unit))
        .order_by(decisions.c.unit)
    )
    return Read(dialect, dialect.for_each(keys, query), Decision)


def _next_page(query: Query, table: Table) -> Query:
    """`most` rows that come after the given `time` and `id`."""
    order = table.c["time", "id"]
    place = tuple_(*(bindparam(each.name, type_=each.type) for each in order))
    return query.where(tuple_(*order) > place).order_by(*order).limit(bindparam("most"))


def _deleting_decisions(dialect: Dialect) -> Write:
    """Each is looked up by itself. Given a list of ids, PostgreSQL may walk the problem's log."""
    found = decisions.alias("found")
    address: Query = select(literal_column(f"found.{dialect.row_address}").label("address"))
    addresses = _by_key(dialect, address.select_from(found), found.c.problem_id, found.c.id)
    chosen = literal_column(f"decisions.{dialect.row_address}").in_(addresses)
    return Write(dialect, delete(decisions).where(chosen))


def _unless_cached(dialect: Dialect, row: type[R], table: Table, *key: str) -> Read[R]:
    """Each key is followed by the version that is cached, and a number of bytes.

    The last column, the large one, is left empty if that version matches or it has more bytes.
    """
    keys = dialect.unpack([*(table.c[name] for name in key), _CACHED, _MOST])
    *small, large = table.c
    is_unwanted = or_(table.c.version == keys.c.cached, keys.c.most == literal_column("0"))
    body = _unless(or_(is_unwanted, size(large) > keys.c.most), large)
    query = select(*small, body).where(*(table.c[name] == keys.c[name] for name in key))
    return Read(dialect, dialect.for_each(keys, query), row)


class Statements:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        # Locked rows are skipped, so there is no deadlock, and no problem stalls the others.
        lock = select(problems.c.name).with_for_update(skip_locked=True, key_share=True)
        self.lock_problems = Read(dialect, _by_key(dialect, lock, problems.c.name), tuple[str])
        self.read_problems = _unless_cached(dialect, ProblemRow, problems, "name")
        self.read_learners = _unless_cached(
            dialect, LearnerRow, learners, "problem_id", "generation", "segment"
        )
        self.read_decisions = Read(
            dialect, _by_key(dialect, _decisions(), *decisions.primary_key), Decision
        )
        self.read_units = _by_unit(dialect)
        query = (
            _decisions()
            .where(decisions.c.problem_id == bindparam("problem_id"))
            .where(decisions.c.due <= bindparam("now"))
            .order_by(decisions.c.due)
            .limit(bindparam("most"))
        )
        self.read_due = Read(dialect, query, Decision)
        log = _decisions().where(log_of(_PROBLEM))
        self.read_log = Read(dialect, _next_page(log, decisions), Decision)
        queue = select(*replay_queue.c["time", "id"]).where(
            replay_queue.c.problem_id == _PROBLEM,
            replay_queue.c.generation == bindparam("generation"),
        )
        self.read_queue = Read(dialect, _next_page(queue, replay_queue), tuple[int, str])
        relearn = select(relearns).where(relearns.c.problem_id == _PROBLEM)
        self.read_relearn = Read(dialect, relearn, RelearnRow)

        self.write_problems = inserting(dialect, problems, replace=problems.c.keys()[1:])
        self.write_segment_counts = inserting(dialect, problems, replace=["segments"])
        self.insert_removed_arms = inserting(dialect, removed_arms)
        self.write_replaced_values = inserting(dialect, replaced_values, replace=["value"])
        self.write_learners = inserting(dialect, learners, replace=["version", "learned", "state"])
        self.insert_decisions = inserting(dialect, decisions)
        self.write_outcomes = inserting(dialect, decisions, replace=["status", "outcome", "due"])
        self.write_deadlines = inserting(dialect, decisions, replace=["due"])
        self.write_sticky = inserting(dialect, decisions, replace=["sticky"])
        self.delete_decisions = _deleting_decisions(dialect)
        self.write_relearns = inserting(dialect, relearns, replace=["record"])
        self.enqueue = inserting(dialect, replay_queue, may_exist=True)
        self.add_totals = inserting(dialect, totals, add=SUM_FIELDS)
