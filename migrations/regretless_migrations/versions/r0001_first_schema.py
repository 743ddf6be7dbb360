"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _required(column_type: Any, names: str) -> list[sa.Column[Any]]:
    return [
        sa.Column(name, column_type, nullable=False, autoincrement=False) for name in names.split()
    ]


def _partial(condition: str) -> dict[str, Any]:
    return {"sqlite_where": sa.text(condition), "postgresql_where": sa.text(condition)}


def upgrade() -> None:
    op.create_table(
        "problems",
        *_required(sa.BigInteger, "id"),
        *_required(_Key, "name"),
        *_required(sa.BigInteger, "version"),
        *_required(sa.Integer, "segments generation timed"),
        sa.Column("deleted", sa.BigInteger),
        *_required(sa.Text, "secret settings roster"),
        sa.PrimaryKeyConstraint("id", name="problems_key"),
        sa.UniqueConstraint("name", name="problems_name"),
    )
    op.create_table(
        "learners",
        *_required(sa.BigInteger, "problem_id"),
        *_required(sa.Integer, "generation"),
        *_required(_Key, "segment"),
        *_required(sa.BigInteger, "version learned"),
        *_required(sa.Text, "state"),
        sa.PrimaryKeyConstraint("problem_id", "generation", "segment", name="learners_key"),
    )
    op.create_table(
        "decisions",
        *_required(sa.BigInteger, "problem_id"),
        *_required(_Key, "id"),
        *_required(sa.BigInteger, "time"),
        *_required(_Key, "segment"),
        *_required(sa.Text, "status choice"),
        sa.Column("outcome", sa.Text),
        sa.Column("due", sa.BigInteger),
        sa.Column("unit", _Key),
        *_required(sa.Integer, "sticky"),
        sa.Column("imported", sa.BigInteger),
        sa.Column("previous", _Key),
        sa.PrimaryKeyConstraint("problem_id", "id", name="decisions_key"),
    )
    op.create_index(
        "decisions_time", "decisions", ["problem_id", "time", "id"], **_partial("id <> ''")
    )
    op.create_index(
        "decisions_due", "decisions", ["problem_id", "due"], **_partial("due IS NOT NULL")
    )
    op.create_index(
        "decisions_unit", "decisions", ["problem_id", "unit"], unique=True, **_partial("sticky = 1")
    )
    op.create_table(
        "totals",
        *_required(sa.BigInteger, "problem_id segmented width start"),
        *_required(_Key, "segment"),
        *_required(sa.BigInteger, "arm writer"),
        *_required(sa.BigInteger, "decisions learned defaulted late changes"),
        *_required(sa.Double, "own picks"),
        *_required(sa.BigInteger, "n negative"),
        *_required(sa.Double, "y yy yyy"),
        *_required(sa.BigInteger, "weighted"),
        *_required(sa.Double, "w wy wyy ww wwy wwyy v vy"),
        *_required(sa.BigInteger, "rounds"),
        *_required(sa.Double, "rounds_own rounds_even"),
        sa.PrimaryKeyConstraint(
            "problem_id", "segmented", "width", "start", "segment", "arm", "writer",
            name="totals_key",
        ),
        sqlite_with_rowid=False,
    )  # fmt: skip
    op.create_table(
        "api_keys",
        *_required(_Key, "id"),
        *_required(sa.Text, "digest role"),
        sa.Column("problems", sa.Text),
        *_required(sa.Text, "label"),
        *_required(sa.BigInteger, "created"),
        sa.Column("revoked", sa.BigInteger),
        sa.PrimaryKeyConstraint("id", name="api_keys_key"),
    )
