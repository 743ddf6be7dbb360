"""The schema. Every key starts with the problem, and no rule spans two, so it can be sharded."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Double,
    Index,
    Integer,
    MetaData,
    PrimaryKeyConstraint,
    Table,
    Text,
    UniqueConstraint,
    and_,
    literal_column,
    text,
)

from regretless.core.totals import KEY_FIELDS, SUM_FIELDS, Total

metadata = MetaData()

# Byte order is the same in both databases and in Python, and no locale upgrade can change it.
_Key = Text().with_variant(Text(collation="C"), "postgresql")


def _required(name: str, column_type: Any) -> Column[Any]:
    return Column(name, column_type, nullable=False, autoincrement=False)


def _partial(condition: str) -> dict[str, Any]:
    return {"sqlite_where": text(condition), "postgresql_where": text(condition)}


problems = Table(
    "problems",
    metadata,
    _required("id", BigInteger),
    _required("name", _Key),
    _required("version", BigInteger),
    _required("segments", Integer),
    _required("generation", Integer),
    _required("next_generation", Integer),
    _required("relearned", Integer),
    _required("timed", Integer),
    Column("deleted", BigInteger),
    _required("secret", Text),
    _required("settings", Text),
    _required("roster", Text),
    PrimaryKeyConstraint("id", name="problems_key"),
    UniqueConstraint("name", name="problems_name"),
)

learners = Table(
    "learners",
    metadata,
    _required("problem_id", BigInteger),
    _required("generation", Integer),
    _required("segment", _Key),
    _required("version", BigInteger),
    _required("learned", BigInteger),
    _required("state", Text),
    PrimaryKeyConstraint("problem_id", "generation", "segment", name="learners_key"),
)

decisions = Table(
    "decisions",
    metadata,
    _required("problem_id", BigInteger),
    _required("id", _Key),
    _required("time", BigInteger),
    _required("segment", _Key),
    _required("status", Text),
    _required("choice", Text),
    Column("outcome", Text),
    Column("due", BigInteger),
    Column("unit", _Key),
    _required("sticky", Integer),
    Column("imported", BigInteger),
    Column("previous", _Key),
    PrimaryKeyConstraint("problem_id", "id", name="decisions_key"),
    Index("decisions_time", "problem_id", "time", "id", **_partial("id <> ''")),
    Index("decisions_due", "problem_id", "due", **_partial("due IS NOT NULL")),
    Index("decisions_unit", "problem_id", "unit", unique=True, **_partial("sticky = 1")),
)


def log_of(problem_id: int | ColumnElement[int]) -> ColumnElement[bool]:
    """A problem's decisions, to be read by time.

    The second condition is always true, and is what opens the index on time to a query. Without
    it, PostgreSQL with stale statistics looks ids up by walking a problem's whole log.
    """
    return and_(decisions.c.problem_id == problem_id, decisions.c.id != literal_column("''"))


_TOTAL_TYPES = {int: BigInteger, float: Double, str: _Key}
totals = Table(
    "totals",
    metadata,
    *(
        _required(name, _TOTAL_TYPES[Total.__annotations__[name]])
        for name in KEY_FIELDS + SUM_FIELDS
    ),
    PrimaryKeyConstraint(*KEY_FIELDS, name="totals_key"),
    sqlite_with_rowid=False,
)

removed_arms = Table(
    "removed_arms",
    metadata,
    _required("problem_id", BigInteger),
    _required("id", BigInteger),
    _required("rank", BigInteger),  # How many of the problem's arms were removed before it.
    _required("name", _Key),
    Column("value", Text),
    PrimaryKeyConstraint("problem_id", "id", name="removed_arms_key"),
    Index("removed_arms_rank", "problem_id", "rank", "id"),
    Index("removed_arms_name", "problem_id", "name", "id"),
)

replaced_values = Table(
    "replaced_values",
    metadata,
    _required("problem_id", BigInteger),
    _required("arm", BigInteger),
    _required("version", _Key),
    _required("value", Text),
    PrimaryKeyConstraint("problem_id", "arm", "version", name="replaced_values_key"),
)

relearns = Table(
    "relearns",
    metadata,
    _required("problem_id", BigInteger),
    _required("record", Text),
    PrimaryKeyConstraint("problem_id", name="relearns_key"),
)

replay_queue = Table(
    "replay_queue",
    metadata,
    _required("problem_id", BigInteger),
    _required("generation", Integer),
    _required("time", BigInteger),  # When the decision was learned.
    _required("id", _Key),
    PrimaryKeyConstraint("problem_id", "generation", "time", "id", name="replay_queue_key"),
    sqlite_with_rowid=False,
)

api_keys = Table(
    "api_keys",
    metadata,
    _required("id", _Key),
    _required("digest", Text),
    _required("role", Text),
    Column("problems", Text),
    _required("label", Text),
    _required("created", BigInteger),
    Column("revoked", BigInteger),
    PrimaryKeyConstraint("id", name="api_keys_key"),
)
