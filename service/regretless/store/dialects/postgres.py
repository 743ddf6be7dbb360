"""PostgreSQL, directly or behind a pooler."""

from collections.abc import Iterator
from contextlib import contextmanager
from secrets import randbits
from typing import Any

import psycopg
from sqlalchemy import (
    ColumnElement,
    Connection,
    Engine,
    Subquery,
    Table,
    Text,
    any_,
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

from regretless.store.dialects import postgres_address, postgres_schema
from regretless.store.dialects.interface import (
    READERS,
    VERSION_TABLE,
    Columns,
    Dialect,
    Mode,
    Query,
    named,
)
from regretless.store.errors import Blocked, Raced, StoreError, Unavailable, Unusable

_REPLY_TIMEOUT_SECONDS = 8.0
# These settings are local to the transaction, so that they work behind PgBouncer too. Sorting is
# discouraged because every ORDER BY of ours has an index, which stale statistics could make the
# planner ignore.
_POSTGRES_LIMITS = """
    SET LOCAL jit = off; SET LOCAL enable_sort = off;
    SET LOCAL idle_in_transaction_session_timeout = '10s';"""
# A write only ever joins a few keys to an index. Other plans are discouraged, because stale
# statistics could make the planner choose them.
_BEGIN_WRITE = f"""
    BEGIN ISOLATION LEVEL READ COMMITTED; {_POSTGRES_LIMITS} SET LOCAL lock_timeout = '100ms';
    SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off;
    SET LOCAL enable_seqscan = off;
    SELECT set_config('synchronous_commit', 'on', true)
    WHERE current_setting('synchronous_commit') = 'off'"""
_BEGIN_READ = f"""
    BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_POSTGRES_LIMITS}
    SET LOCAL statement_timeout = '{_REPLY_TIMEOUT_SECONDS - 1}s'"""
_BEGIN_EXCLUSIVE = "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(7365677)"
# No reply may be sent before a synchronous standby has what it reports, but PostgreSQL waits for
# the standby only if the transaction wrote. One that only repeats a stored answer may have read a
# commit that the standby lacks, because that commit's own wait was cancelled or the server
# restarted. So it takes a shared row lock, which counts as a write and blocks nobody. On a
# read-only server the statement fails, even if it locks no row.
_COMMIT_WRITE = f"""
    SELECT FROM {VERSION_TABLE}
    WHERE txid_current_if_assigned() IS NULL AND current_setting('synchronous_standby_names') <> ''
    FOR KEY SHARE;
    COMMIT"""
_CONNECTION_DEFAULTS = {"connect_timeout": 3, "tcp_user_timeout": 5000, "keepalives_idle": 3}
# Early revisions kept their tables in the home schema. Migrating from one moves these tables.
_TABLES_IN_HOME_SCHEMA = {
    None: (),
    "0001": (VERSION_TABLE, "problems", "learners", "decisions", "totals", "api_keys"),
}


class _ConnectionWithTimeout(psycopg.Connection[Any]):
    """A connection that gives up on a statement which gets no reply in time.

    TCP's own timeouts are not enough: a hung server, or a pooler in front of a dead one, keeps the
    connection alive and never answers.
    """

    reply_timeout: float | None = _REPLY_TIMEOUT_SECONDS

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, timeout or self.reply_timeout)
        except psycopg.OperationalError:
            if self.pgconn.transaction_status == psycopg.pq.TransactionStatus.ACTIVE:
                self.close()  # The statement is still unanswered.
            raise


def _is_pooled(connection: psycopg.Connection[Any]) -> bool:
    """Whether a pooler is in between. It reports a made-up process id, not the server's own."""
    real = connection.execute("SELECT pg_backend_pid()").fetchone()
    return real != (connection.info.backend_pid,)


class Postgres(Dialect):
    sqlalchemy_dialect = postgresql.psycopg.dialect(paramstyle="pyformat")  # type: ignore[no-untyped-call]
    row_address = "ctid"

    def __init__(self, connection_string: str) -> None:
        self._parameters = postgres_address.parse(connection_string)
        self.location = postgres_address.describe(self._parameters)
        self._placement: postgres_schema.Placement | None = None
        self._advisory_lock_id = randbits(63)

    def engine(self, writing: bool) -> Engine:
        engine = create_engine(
            "postgresql+psycopg://",
            connect_args={
                **_CONNECTION_DEFAULTS,
                **self._parameters,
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
        def connect(
            _: Any, __: Any, arguments: Any, options: dict[str, Any]
        ) -> _ConnectionWithTimeout:
            connection = _ConnectionWithTimeout.connect(*arguments, autocommit=True, **options)
            if writing:
                self._await_earlier_writer(connection)
            if writing and not _is_pooled(connection):
                # Prepare the few statements that run this often: planning them costs more than
                # running them.
                connection.prepare_threshold = 100
            return connection

        @event.listens_for(engine, "handle_error")
        def leave_read_only_server(context: ExceptionContext) -> None:
            # After a failover, only a new connection reaches the new primary.
            if isinstance(context.original_exception, psycopg.errors.ReadOnlySqlTransaction):
                context.is_disconnect = True

        return engine

    def _await_earlier_writer(self, connection: psycopg.Connection[Any]) -> None:
        """Refuse to connect while this process's previous write is still open on the server.

        A commit that waits for a lost standby keeps its server connection, even after we hang up.
        Every write holds this process's advisory lock, so waiting for that lock leaves at most one
        such connection. Otherwise each retry would add one, until the server had none left.
        """
        lock = f"SELECT pg_advisory_xact_lock({self._advisory_lock_id})"
        try:
            connection.execute(f"SET LOCAL lock_timeout = '1s'; {lock}")
        except psycopg.errors.LockNotAvailable:
            connection.close()
            raise psycopg.OperationalError(
                "an earlier transaction has not ended; it may be waiting for a synchronous standby"
            ) from None

    def begin(self, connection: Connection, mode: Mode) -> None:
        if mode == "exclusive":
            driver: Any = connection.connection.driver_connection
            driver.reply_timeout = None
            connection.exec_driver_sql(_BEGIN_EXCLUSIVE)
            # Look for the tables only after taking the lock: another process's migration may have
            # just moved them.
            self._placement = postgres_schema.find(connection)
            connection.exec_driver_sql(self._search_path(connection))
        elif mode == "write":
            lock = f"SELECT pg_advisory_xact_lock_shared({self._advisory_lock_id})"
            connection.exec_driver_sql(f"{_BEGIN_WRITE}; {self._search_path(connection)}; {lock}")
        else:
            connection.exec_driver_sql(f"{_BEGIN_READ}; {self._search_path(connection)}")

    def _current_placement(self, connection: Connection) -> postgres_schema.Placement:
        self._placement = self._placement or postgres_schema.find(connection)
        return self._placement

    def _search_path(self, connection: Connection) -> str:
        schema = connection.dialect.identifier_preparer.quote(
            self._current_placement(connection).schema
        )
        return f"SET LOCAL search_path = {schema}"

    def commit(self, connection: Connection, mode: Mode) -> None:
        if mode == "write":
            connection.exec_driver_sql(_COMMIT_WRITE)
        connection.commit()

    @contextmanager
    def migrating(self, connection: Connection, revision: str | None) -> Iterator[None]:
        encoding = connection.exec_driver_sql("SHOW server_encoding").scalar_one()
        if encoding != "UTF8":
            raise Unusable(
                f"{self.location} has the encoding {encoding}, which cannot hold all text. Use a "
                "database made with: CREATE DATABASE name ENCODING 'UTF8' LOCALE 'C' TEMPLATE "
                "template0. pg_dump can copy existing data there."
            )
        placement, in_home = (
            self._current_placement(connection),
            _TABLES_IN_HOME_SCHEMA.get(revision, ()),
        )
        if revision in _TABLES_IN_HOME_SCHEMA and placement.schema == placement.home:
            placement = self._placement = postgres_schema.choose_schema(
                connection, placement.home, in_home
            )
            connection.exec_driver_sql(self._search_path(connection))
        # Only new or moved tables are made private. Any grant on the others is an administrator's
        # choice, and stays.
        untouched = postgres_schema.tables_in(connection, placement.schema).keys() - in_home
        yield
        new = postgres_schema.tables_in(connection, placement.schema).keys() - untouched
        postgres_schema.make_private(connection, placement.schema, new)
        postgres_schema.create_version_view(connection, placement)

    def now(self, connection: Connection) -> int:
        query = "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint"
        return int(connection.exec_driver_sql(query).scalar_one())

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
        # A lateral join always uses the index. A plain one, if it was planned while the table was
        # small, would go on scanning the whole table.
        found = query.correlate(keys).limit(literal_column("1")).lateral()
        return select(found).select_from(keys.join(found, true()))

    def some_rows(
        self, table: Table, condition: ColumnElement[bool], most: int
    ) -> ColumnElement[bool]:
        # An array is worked out once. With stale statistics, IN may run its subquery again for
        # every row of the table.
        address = literal_column(self.row_address, Text)
        addresses = select(address).select_from(table).where(condition).limit(most)
        return address == any_(func.array(addresses.correlate(None).scalar_subquery()))

    def pack(self, columns: Columns) -> ColumnElement[str]:
        rows = cast(func.json_agg(func.json_build_array(*columns)), Text)
        return func.coalesce(rows, literal_column("'[]'"))

    def classify(self, error: BaseException | None, committing: bool) -> StoreError:
        if not isinstance(error, psycopg.Error) or not error.sqlstate:
            return Unavailable(str(error).partition("\n")[0], in_doubt=committing)
        # Use only the primary message, because the detail lines quote the row's data.
        reason = f"{error.diag.message_primary} ({error.sqlstate})"
        if error.sqlstate == "55P03":
            return Blocked(reason)
        if error.sqlstate in ("23505", "40001", "40P01"):
            return Raced(reason)
        if error.sqlstate.startswith(("22", "23", "54")):
            return StoreError(reason)
        return Unavailable(reason, in_doubt=committing)
