"""Neither finding clean-up nor a portion of it may cost more as a table grows."""

from contextlib import closing

from regretless.store import upkeep
from tests.engine.harness import Harness

_ROWS_READ = """
    SELECT idx_tup_fetch + seq_tup_read FROM pg_stat_xact_user_tables
    WHERE relname = 'replay_queue'"""


def test_a_portion_reads_few_rows_of_a_table_that_postgresql_believes_empty(postgres):
    with closing(Harness(postgres.new_database())) as harness:
        harness.sql("ALTER TABLE replay_queue SET (autovacuum_enabled = false)")
        harness.sql("INSERT INTO replay_queue VALUES (1, 1, 0, 'd')")
        harness.sql("DELETE FROM replay_queue")
        harness.sql("ANALYZE replay_queue")
        harness.sql("INSERT INTO replay_queue SELECT 1, 1, n, 'd' FROM generate_series(1, 5000) n")
        with harness.writing() as connection:
            dropped = upkeep.drop_leftovers(harness.dialect, connection, 1, 1, most=10)
            assert connection.exec_driver_sql(_ROWS_READ).scalar_one() < 100
        assert (dropped.rows, harness.sql("SELECT count(*) FROM replay_queue")) == (10, [(4990,)])


def test_the_search_for_clean_up_reads_few_rows_when_one_problem_has_them_all(postgres):
    with closing(Harness(postgres.new_database())) as harness:
        for name in "pq":
            harness.declare(name)
        harness.sql(
            "INSERT INTO replay_queue SELECT id, 1, n, 'd' "
            "FROM problems, generate_series(1, 5000) n WHERE name = 'p'"
        )
        harness.sql("ANALYZE")
        with harness.reading() as connection:
            assert upkeep.untidy_problems(harness.dialect, connection, harness.time) == []
            assert connection.exec_driver_sql(_ROWS_READ).scalar_one() < 100
