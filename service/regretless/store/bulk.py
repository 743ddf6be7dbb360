"""Statements that move any number of rows as one JSON value.

That makes one round trip and one release of the interpreter lock, with no limit on parameters.
A row is a tuple or an array-like struct, in the order of the statement's columns.
"""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import msgspec
from sqlalchemy import (
    ClauseElement,
    Connection,
    CursorResult,
    Select,
    Table,
    Text,
    cast,
    select,
    true,
)

from regretless.store.dialects import Dialect, Query

R = TypeVar("R")

_encode = msgspec.json.Encoder().encode


class _Compiled:
    """A statement that is compiled once, since SQLAlchemy's cache lookup costs as much as a run."""

    def __init__(self, dialect: Dialect, statement: ClauseElement) -> None:
        compiled = statement.compile(dialect=dialect.sqlalchemy_dialect)
        self._sql, self._constants = str(compiled), compiled.params

    def execute(self, connection: Connection, parameters: dict[str, Any]) -> CursorResult[Any]:
        return connection.exec_driver_sql(self._sql, {**self._constants, **parameters})


def _packed(dialect: Dialect, query: Query) -> Select[str]:
    # A damaged SQLite file can hold bytes in a text column. Cast them to text, or that one cell
    # would make the JSON of all rows fail.
    columns = query.subquery().c
    cells = [cast(each, Text) if isinstance(each.type, Text) else each for each in columns]
    return select(dialect.pack(cells))


def _decoder(row: type[R]) -> Callable[[str], list[R]]:
    return msgspec.json.Decoder(list[row]).decode  # type: ignore[valid-type]


def read(dialect: Dialect, connection: Connection, query: Query, row: type[R]) -> list[R]:
    return _decoder(row)(connection.execute(_packed(dialect, query)).scalar_one())


class Read(_Compiled, Generic[R]):
    """`read`, for a query that is run again and again."""

    def __init__(self, dialect: Dialect, query: Query, row: type[R]) -> None:
        super().__init__(dialect, _packed(dialect, query))
        self._decode = _decoder(row)

    def __call__(self, connection: Connection, **parameters: Any) -> list[R]:
        return self._decode(self.execute(connection, parameters).scalar_one())

    def for_keys(self, connection: Connection, keys: Sequence[Any], **parameters: Any) -> list[R]:
        return self(connection, rows=_encode(keys).decode(), **parameters) if keys else []


class Write(_Compiled):
    def __call__(self, connection: Connection, rows: Sequence[Any]) -> None:
        if rows:
            self.execute(connection, {"rows": _encode(rows).decode()})


def inserting(
    dialect: Dialect,
    table: Table,
    replace: Sequence[str] = (),
    add: Sequence[str] = (),
    may_exist: bool = False,
) -> Write:
    """An insert of whole rows.

    If a row's key exists, the `replace` columns are overwritten and the `add` columns are added to.
    With neither given, the transaction fails with `Raced`, unless the row `may_exist`.
    """
    rows = select(dialect.unpack(list(table.c))).where(true())  # SQLite's parser needs a WHERE.
    statement = dialect.insert(table).from_select(list(table.c), rows)
    changes: dict[str, Any] = {name: statement.excluded[name] for name in replace}
    changes |= {name: table.c[name] + statement.excluded[name] for name in add}
    if changes:
        statement = statement.on_conflict_do_update(index_elements=table.primary_key, set_=changes)
    elif may_exist:
        statement = statement.on_conflict_do_nothing()
    return Write(dialect, statement)
