"""Removed arms, replaced values and relearns get tables, and totals count metrics and warnings."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    # A problem's removed arms move here from its roster when it is next changed.
    op.create_table(
        "removed_arms",
        sa.Column("problem_id", sa.BigInteger, nullable=False, autoincrement=False),
        sa.Column("id", sa.BigInteger, nullable=False, autoincrement=False),
        sa.Column("rank", sa.BigInteger, nullable=False),
        sa.Column("name", _Key, nullable=False),
        sa.Column("value", sa.Text),
        sa.PrimaryKeyConstraint("problem_id", "id", name="removed_arms_key"),
    )
    op.create_index("removed_arms_rank", "removed_arms", ["problem_id", "rank", "id"])
    op.create_index("removed_arms_name", "removed_arms", ["problem_id", "name", "id"])

    op.create_table(
        "replaced_values",
        sa.Column("problem_id", sa.BigInteger, nullable=False, autoincrement=False),
        sa.Column("arm", sa.BigInteger, nullable=False, autoincrement=False),
        sa.Column("version", _Key, nullable=False),
        sa.Column("value", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("problem_id", "arm", "version", name="replaced_values_key"),
    )

    for name in ("next_generation", "relearned"):
        op.add_column("problems", sa.Column(name, sa.Integer, nullable=False, server_default="0"))
    op.create_table(
        "relearns",
        sa.Column("problem_id", sa.BigInteger, nullable=False, autoincrement=False),
        sa.Column("record", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("problem_id", name="relearns_key"),
    )
    op.create_table(
        "replay_queue",
        sa.Column("problem_id", sa.BigInteger, nullable=False, autoincrement=False),
        sa.Column("generation", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("time", sa.BigInteger, nullable=False, autoincrement=False),
        sa.Column("id", _Key, nullable=False),
        sa.PrimaryKeyConstraint("problem_id", "generation", "time", "id", name="replay_queue_key"),
        sqlite_with_rowid=False,
    )

    keys = ("removals", "magnitude")
    counts = ("void", "imported", "answered", "foregone", "single_arm", "ignored_attributes")
    with op.batch_alter_table("totals", table_kwargs={"sqlite_with_rowid": False}) as totals:
        for name in (*keys, *counts):
            totals.add_column(sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
        totals.add_column(sa.Column("delay", sa.Double, nullable=False, server_default="0"))
        totals.add_column(sa.Column("series", _Key, nullable=False, server_default=""))
        totals.drop_constraint("totals_key")
        period = ("problem_id", "segmented", "width", "start")
        totals.create_primary_key(
            "totals_key", [*period, "segment", "series", "arm", *keys, "writer"]
        )
    op.execute("UPDATE totals SET answered = learned - defaulted + late")
