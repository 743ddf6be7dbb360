"""All that differs between SQLite and PostgreSQL."""

import fcntl
import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import psycopg
import sqlalchemy
from sqlalchemy import (
    URL,
    BigInteger,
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
    make_url,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import ArgumentError

from regretless.store.errors import Blocked, Raced, StoreError, Unavailable, Unusable

Columns = Sequence[ColumnElement[Any]]

_READERS = 8
_SILENCE_SECONDS = 8.0
_EXAMPLES = "Use sqlite:///path/to/file.db or postgresql://user:password@host/database."


class Dialect(ABC):
    compiling: sqlalchemy.Dialect
    """Renders statements with named parameters."""
    begin_write: str
    begin_read: str
    begin_exclusive: str
    now: ColumnElement[int]
    location: str
    """For people: it holds no password."""

    @abstractmethod
    def engine(self, writing: bool) -> Engine: ...

    def writers_turn(self) -> AbstractContextManager[None]:
        return nullcontext()

    def wait_without_limit(self, connection: Connection) -> None:  # noqa: B027
        """For the rest of this connection's life, however long a statement takes."""

    @abstractmethod
    def insert(self, table: Table) -> sqlite.Insert | postgresql.Insert: ...

    @abstractmethod
    def unpack(self, columns: Columns) -> Subquery:
        """The parameter `rows`, a JSON array of arrays, as a table shaped like `columns`."""

    @abstractmethod
    def pack(self, columns: Columns) -> ColumnElement[str]:
        """All of a query's rows as one JSON array of arrays."""

    @abstractmethod
    def classify(self, error: BaseException | None, committing: bool) -> StoreError: ...


class Sqlite(Dialect):
    compiling = sqlite.dialect(paramstyle="named")
    begin_write = begin_exclusive = "BEGIN IMMEDIATE"
    begin_read = "BEGIN"
    # SQLite runs inside this process, and its own clock has only milliseconds.
    now = func.microseconds(type_=BigInteger)

    def __init__(self, url: URL) -> None:
        if url.database in (None, "", ":memory:") or url.host or url.query:
            raise Unusable(f"The SQLite URL must name a file, and nothing else. {_EXAMPLES}")
        self.path = Path(url.database or "").expanduser().resolve()
        self.location = str(self.path)

    def engine(self, writing: bool) -> Engine:
        engine = create_engine(
            URL.create("sqlite", database=self.location),
            connect_args={"isolation_level": None, "timeout": 2},
            pool_size=1 if writing else _READERS,
            max_overflow=0,
            pool_timeout=3,
            hide_parameters=True,
        )

        @event.listens_for(engine, "connect")
        def configure(connection: sqlite3.Connection, _: Any) -> None:
            connection.create_function("microseconds", 0, lambda: time.time_ns() // 1000)
            connection.executescript(_SQLITE_WRITER if writing else "PRAGMA query_only = ON")

        return engine

    @contextmanager
    def writers_turn(self) -> Iterator[None]:
        # Before 3.51.3, SQLite can corrupt a file when one connection writes while another
        # checkpoints. Checkpoints run inside commits, so holding this across both rules that out.
        with open(f"{self.path}-lock", "ab", buffering=0) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def insert(self, table: Table) -> sqlite.Insert:
        return sqlite.insert(table)

    def unpack(self, columns: Columns) -> Subquery:
        each = func.json_each(bindparam("rows", type_=Text)).table_valued("value")
        # The offset stops SQLite from inlining this, and rendering each row again for each column.
        row = select(each.c.value).offset(literal_column("0")).subquery().c.value
        cells = (func.json_extract(row, literal_column(f"'$[{at}]'")) for at in range(len(columns)))
        return _named(list(cells), columns)

    def pack(self, columns: Columns) -> ColumnElement[str]:
        return func.json_group_array(func.json_array(*columns))

    def classify(self, error: BaseException | None, committing: bool) -> StoreError:
        name = getattr(error, "sqlite_errorname", "")
        if name in ("SQLITE_CONSTRAINT_UNIQUE", "SQLITE_CONSTRAINT_PRIMARYKEY"):
            return Raced(name)
        if name.startswith(("SQLITE_ERROR", "SQLITE_CONSTRAINT", "SQLITE_TOOBIG")):
            return StoreError(str(error))
        return Unavailable(str(error), in_doubt=committing and name != "SQLITE_FULL")


_SQLITE_WRITER = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA cache_size = -24000;
PRAGMA journal_size_limit = 67108864;
"""

# Local to the transaction, so that they hold behind PgBouncer too.
_POSTGRES_LIMITS = "SET LOCAL jit = off; SET LOCAL idle_in_transaction_session_timeout = '10s';"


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
    now = cast(
        func.extract("epoch", func.clock_timestamp()) * literal_column("1000000"), BigInteger
    )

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
                "prepare_threshold": None,  # PgBouncer may hand each transaction another session.
            },
            isolation_level="AUTOCOMMIT",
            pool_size=1 if writing else 2,
            max_overflow=0 if writing else _READERS - 2,
            pool_timeout=3,
            pool_pre_ping=not writing,
            hide_parameters=True,
        )

        @event.listens_for(engine, "do_connect")
        def connect(_: Any, __: Any, arguments: Any, options: dict[str, Any]) -> _Impatient:
            return _Impatient.connect(*arguments, **options)

        @event.listens_for(engine, "handle_error")
        def leave_read_only_server(context: ExceptionContext) -> None:
            # After a failover, only a new connection reaches the new primary.
            if isinstance(context.original_exception, psycopg.errors.ReadOnlySqlTransaction):
                context.is_disconnect = True

        return engine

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
        return _named(cells, columns)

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


def _named(cells: Columns, columns: Columns) -> Subquery:
    return select(
        *(cell.label(each.key) for cell, each in zip(cells, columns, strict=True))
    ).subquery()


def dialect_for(database_url: str) -> Dialect:
    try:
        url = make_url(database_url)
    except (ArgumentError, ValueError):
        raise Unusable(f"The database URL cannot be read. {_EXAMPLES}") from None
    # Whatever follows a password's own @ would be taken for the address, and shown in errors.
    if url.password and "@" in database_url.split("@", 1 + (url.username or "").count("@"))[-1]:
        raise Unusable("The database URL has more than one @. In a password, write it as %40.")
    match url.get_backend_name():
        case "sqlite":
            return Sqlite(url)
        case "postgres" | "postgresql":
            return Postgres(url)
    raise Unusable(f"{url.get_backend_name()!r} databases are not supported. {_EXAMPLES}")
