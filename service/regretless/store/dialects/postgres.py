"""PostgreSQL, directly or behind a pooler."""

from typing import Any

import psycopg
from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Engine,
    Subquery,
    Table,
    Text,
    bindparam,
    cast,
    create_engine,
    event,
    func,
    literal_column,
    select,
    true,
)
from sqlalchemy.dialects import postgresql
from sqlalchemy.engine import ExceptionContext

from regretless.store.dialects.interface import READERS, Columns, Dialect, Query, named
from regretless.store.errors import Blocked, Raced, StoreError, Unavailable

_SILENCE_SECONDS = 8.0
# Local to the transaction, so that they hold behind PgBouncer too.
# Every order that is asked for has an index, whatever stale statistics suggest.
_POSTGRES_LIMITS = """
    SET LOCAL jit = off; SET LOCAL enable_sort = off;
    SET LOCAL idle_in_transaction_session_timeout = '10s';"""


class _Impatient(psycopg.Connection[Any]):
    """A hung server, or a pooler in front of a dead one, keeps TCP alive and never answers."""

    patience: float | None = _SILENCE_SECONDS

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, timeout or self.patience)
        except psycopg.OperationalError:
            if self.pgconn.transaction_status == psycopg.pq.TransactionStatus.ACTIVE:
                self.close()  # The statement is still unanswered.
            raise


def _is_pooled(connection: psycopg.Connection[Any]) -> bool:
    """A pooler may give each transaction another session, so it makes up the process id."""
    real = connection.execute("SELECT pg_backend_pid()").fetchone()
    return real != (connection.info.backend_pid,)


class Postgres(Dialect):
    compiling = postgresql.psycopg.dialect(paramstyle="pyformat")  # type: ignore[no-untyped-call]
    # Every join of a write is a few keys against an index, whatever stale statistics suggest.
    begin_write = f"""
        BEGIN ISOLATION LEVEL READ COMMITTED; {_POSTGRES_LIMITS} SET LOCAL lock_timeout = '100ms';
        SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off;
        SET LOCAL enable_seqscan = off;
        SELECT set_config('synchronous_commit', 'on', true)
        WHERE current_setting('synchronous_commit') = 'off'"""
    begin_read = f"""
        BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_POSTGRES_LIMITS}
        SET LOCAL statement_timeout = '{_SILENCE_SECONDS - 1}s'"""
    begin_exclusive = "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(7365677)"

    def __init__(self, url: URL) -> None:
        self._url = url.set(drivername="postgresql+psycopg")
        self.location = url.set(query={}).render_as_string(hide_password=True)

    def engine(self, writing: bool) -> Engine:
        patience = {"connect_timeout": 3, "tcp_user_timeout": 5000, "keepalives_idle": 3}
        engine = create_engine(
            self._url,
            connect_args={
                **{name: value for name, value in patience.items() if name not in self._url.query},
                "client_encoding": "utf8",
                "prepare_threshold": None,
            },
            isolation_level="AUTOCOMMIT",
            pool_size=1 if writing else 2,
            max_overflow=0 if writing else READERS - 2,
            pool_timeout=3,
            pool_pre_ping=not writing,
            hide_parameters=True,
        )

        @event.listens_for(engine, "do_connect")
        def connect(_: Any, __: Any, arguments: Any, options: dict[str, Any]) -> _Impatient:
            connection = _Impatient.connect(*arguments, autocommit=True, **options)
            if writing and not _is_pooled(connection):
                # Planning costs more than running does, for the few statements used this often.
                connection.prepare_threshold = 100
            return connection

        @event.listens_for(engine, "handle_error")
        def leave_read_only_server(context: ExceptionContext) -> None:
            # After a failover, only a new connection reaches the new primary.
            if isinstance(context.original_exception, psycopg.errors.ReadOnlySqlTransaction):
                context.is_disconnect = True

        return engine

    def now(self, connection: Connection) -> int:
        query = "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint"
        return int(connection.exec_driver_sql(query).scalar_one())

    def wait_without_limit(self, connection: Connection) -> None:
        driver: Any = connection.connection.driver_connection
        driver.patience = None

    def insert(self, table: Table) -> postgresql.Insert:
        return postgresql.insert(table)

    def unpack(self, columns: Columns) -> Subquery:
        rows = cast(bindparam("rows", type_=Text), postgresql.JSONB)
        row = func.jsonb_array_elements(rows).table_valued("value").c.value
        cells = [
            cast(row.op("->>")(literal_column(str(at))), column.type)
            for at, column in enumerate(columns)
        ]
        return named(cells, columns)

    def for_each(self, keys: Subquery, query: Query) -> Query:
        # As a plain join, a plan made while the table was small would scan it for ever after.
        found = query.correlate(keys).limit(literal_column("1")).lateral()
        return select(found).select_from(keys.join(found, true()))

    def pack(self, columns: Columns) -> ColumnElement[str]:
        rows = cast(func.json_agg(func.json_build_array(*columns)), Text)
        return func.coalesce(rows, literal_column("'[]'"))

    def classify(self, error: BaseException | None, committing: bool) -> StoreError:
        if not isinstance(error, psycopg.Error) or not error.sqlstate:
            return Unavailable(str(error).partition("\n")[0], in_doubt=committing)
        # The primary message alone: the detail lines quote the row.
        reason = f"{error.diag.message_primary} ({error.sqlstate})"
        if error.sqlstate == "55P03":
            return Blocked(reason)
        if error.sqlstate in ("23505", "40001", "40P01"):
            return Raced(reason)
        if error.sqlstate.startswith(("22", "23", "54")):
            return StoreError(reason)
        return Unavailable(reason, in_doubt=committing)
