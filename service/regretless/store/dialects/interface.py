"""What each database must provide."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal, TypeAlias

import sqlalchemy
from sqlalchemy import (
    ColumnElement,
    Connection,
    Engine,
    Select,
    Subquery,
    Table,
    select,
    tuple_,
)
from sqlalchemy.dialects import postgresql, sqlite

from regretless.store.errors import StoreError

Columns: TypeAlias = Sequence[ColumnElement[Any]]
Query: TypeAlias = Select[*tuple[Any, ...]]
Mode: TypeAlias = Literal["read", "write", "exclusive"]

READERS = 8
VERSION_TABLE = "regretless_version"
URL_EXAMPLES = "Use sqlite:///path/to/file.db or postgresql://user:password@host/database."


class Dialect(ABC):
    sqlalchemy_dialect: sqlalchemy.Dialect
    """Renders statements with named parameters."""
    row_address: str
    """The hidden column that says where a row is stored."""
    location: str
    """Where the database is, for messages and logs. It holds no password."""

    @abstractmethod
    def engine(self, writing: bool) -> Engine: ...

    @abstractmethod
    def begin(self, connection: Connection, mode: Mode) -> None: ...

    def commit(self, connection: Connection, mode: Mode) -> None:
        connection.commit()

    def migrating(
        self, connection: Connection, revision: str | None
    ) -> AbstractContextManager[None]:
        """Wraps a migration from `revision` in this database's own steps, in one transaction."""
        return nullcontext()

    @abstractmethod
    def now(self, connection: Connection) -> int: ...

    def write_lock(self) -> AbstractContextManager[None]:
        return nullcontext()

    @abstractmethod
    def insert(self, table: Table) -> sqlite.Insert | postgresql.Insert: ...

    @abstractmethod
    def unpack(self, columns: Columns) -> Subquery:
        """The parameter `rows`, a JSON array of arrays, as a table shaped like `columns`."""

    def for_each(self, keys: Subquery, query: Query) -> Query:
        """Run `query`, which finds at most one row for a key, once for each of the `keys`."""
        return query

    def some_rows(
        self, table: Table, condition: ColumnElement[bool], most: int
    ) -> ColumnElement[bool]:
        """A condition that holds for at most `most` of the rows that meet `condition`."""
        key = list(table.primary_key)
        return tuple_(*key).in_(select(*key).where(condition).limit(most))

    @abstractmethod
    def pack(self, columns: Columns) -> ColumnElement[str]:
        """All of a query's rows as one JSON array of arrays."""

    @abstractmethod
    def classify(self, error: BaseException | None, committing: bool) -> StoreError: ...


def named(cells: Columns, columns: Columns) -> Subquery:
    return select(
        *(cell.label(each.key) for cell, each in zip(cells, columns, strict=True))
    ).subquery()
