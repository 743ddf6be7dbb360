"""Statements that move any number of rows as one JSON value.

That makes one round trip and one release of the interpreter lock, with no limit on parameters.
A row is a tuple or an array-like struct, in the order of the statement's columns.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeAlias, TypeVar

import msgspec
from sqlalchemy import (
    ClauseElement,
    Column,
    ColumnElement,
    Connection,
    CursorResult,
    Select,
    Subquery,
    Table,
    and_,
    select,
    true,
    update,
)

from regretless.store.dialects import Dialect

R = TypeVar("R")
_Query: TypeAlias = Select[*tuple[Any, ...]]

_encode = msgspec.json.Encoder().encode


def matching(table: Table, given: Subquery, names: Iterable[str]) -> ColumnElement[bool]:
    return and_(*(table.c[name] == given.c[name] for name in names))


def columns_of(table: Table, names: Iterable[str]) -> list[Column[Any]]:
    return [table.c[name] for name in names]


class _Compiled:
    """SQLAlchemy's cache would hash the statement at each use, which costs as much as a run."""

    def __init__(self, dialect: Dialect, statement: ClauseElement) -> None:
        compiled = statement.compile(dialect=dialect.compiling)
        self._sql, self._constants = str(compiled), compiled.params

    def execute(self, connection: Connection, parameters: dict[str, Any]) -> CursorResult[Any]:
        return connection.exec_driver_sql(self._sql, {**self._constants, **parameters})


def _packed(dialect: Dialect, query: _Query) -> Select[str]:
    return select(dialect.pack(list(query.subquery().c)))


def _decoder(row: type[R]) -> Callable[[str], list[R]]:
    return msgspec.json.Decoder(list[row]).decode  # type: ignore[valid-type]


def read(dialect: Dialect, connection: Connection, query: _Query, row: type[R]) -> list[R]:
    return _decoder(row)(connection.execute(_packed(dialect, query)).scalar_one())


class Read(_Compiled, Generic[R]):
    """`read`, for a query that is run again and again."""

    def __init__(self, dialect: Dialect, query: _Query, row: type[R]) -> None:
        super().__init__(dialect, _packed(dialect, query))
        self._decode = _decoder(row)

    def __call__(self, connection: Connection, **parameters: Any) -> list[R]:
        return self._decode(self.execute(connection, parameters).scalar_one())

    def for_keys(self, connection: Connection, keys: Sequence[Any]) -> list[R]:
        return self(connection, rows=_encode(keys).decode()) if keys else []


class Write(_Compiled):
    def __call__(self, connection: Connection, rows: Sequence[Any]) -> None:
        if rows:
            self.execute(connection, {"rows": _encode(rows).decode()})


def inserting(
    dialect: Dialect, table: Table, replace: Sequence[str] = (), add: Sequence[str] = ()
) -> Write:
    """Whole rows. Where the key exists: replace some columns, add to some, or else lose a race."""
    rows = select(dialect.unpack(list(table.c))).where(true())  # SQLite's parser needs a WHERE.
    statement = dialect.insert(table).from_select(list(table.c), rows)
    changes: dict[str, Any] = {name: statement.excluded[name] for name in replace}
    changes |= {name: table.c[name] + statement.excluded[name] for name in add}
    if changes:
        statement = statement.on_conflict_do_update(index_elements=table.primary_key, set_=changes)
    return Write(dialect, statement)


def updating(dialect: Dialect, table: Table, *changed: str) -> Write:
    """Each row is the primary key, then the changed columns."""
    key = table.primary_key.columns.keys()
    given = dialect.unpack(columns_of(table, [*key, *changed]))
    values = {name: given.c[name] for name in changed}
    return Write(dialect, update(table).where(matching(table, given, key)).values(values))
