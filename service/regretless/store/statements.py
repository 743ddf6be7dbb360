"""The statements of the group commit, built once."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Table,
    bindparam,
    case,
    column,
    literal_column,
    select,
)

from regretless.core.decision import Decision
from regretless.core.totals import SUM_FIELDS
from regretless.store.bulk import R, Read, inserting
from regretless.store.dialects import Dialect, Query
from regretless.store.rows import LearnerRow, ProblemRow
from regretless.store.tables import decisions, learners, problems, totals

_CACHED = column("cached", BigInteger)


def _by_key(dialect: Dialect, row: type[R], query: Query, *key: ColumnElement[Any]) -> Read[R]:
    keys = dialect.unpack(key)
    matching = query.where(*(each == given for each, given in zip(key, keys.c, strict=True)))
    return Read(dialect, dialect.for_each(keys, matching), row)


def _unless_cached(dialect: Dialect, row: type[R], table: Table, *key: str) -> Read[R]:
    """Each key ends with a version. The last column, the large one, is left empty if it matches."""
    keys = dialect.unpack([*(table.c[name] for name in key), _CACHED])
    *small, large = table.c
    body = case((table.c.version == keys.c.cached, literal_column("''")), else_=large)
    query = select(*small, body.label(large.name)).where(
        *(table.c[name] == keys.c[name] for name in key)
    )
    return Read(dialect, dialect.for_each(keys, query), row)


class Statements:
    def __init__(self, dialect: Dialect) -> None:
        # Never waiting means no deadlock, and no stall behind one problem.
        lock = select(problems.c.name).with_for_update(skip_locked=True, key_share=True)
        self.lock_problems = _by_key(dialect, tuple[str], lock, problems.c.name)
        self.read_problems = _unless_cached(dialect, ProblemRow, problems, "name")
        self.read_learners = _unless_cached(
            dialect, LearnerRow, learners, "problem_id", "generation", "segment"
        )
        self.read_decisions = _by_key(dialect, Decision, select(decisions), *decisions.primary_key)
        sticky = select(decisions).where(decisions.c.sticky == literal_column("1"))
        self.read_units = _by_key(
            dialect, Decision, sticky, decisions.c.problem_id, decisions.c.unit
        )
        query = (
            select(decisions)
            .where(decisions.c.problem_id == bindparam("problem_id"))
            .where(decisions.c.due <= bindparam("now"))
            .order_by(decisions.c.due)
            .limit(bindparam("most"))
        )
        self.read_due = Read(dialect, query, Decision)

        self.write_problems = inserting(dialect, problems, replace=problems.c.keys()[1:])
        self.write_segment_counts = inserting(dialect, problems, replace=["segments"])
        self.write_learners = inserting(dialect, learners, replace=["version", "learned", "state"])
        self.insert_decisions = inserting(dialect, decisions)
        self.write_outcomes = inserting(dialect, decisions, replace=["status", "outcome", "due"])
        self.write_sticky = inserting(dialect, decisions, replace=["sticky"])
        self.add_totals = inserting(dialect, totals, add=SUM_FIELDS)
