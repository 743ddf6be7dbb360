"""Reading removed arms and replaced values. A row, once written, never changes."""

from collections.abc import Callable, Collection

from sqlalchemy import ColumnElement, Connection, func, select

from regretless.store.bulk import R, read
from regretless.store.dialects import Dialect, Query
from regretless.store.tables import removed_arms, replaced_values

_ARMS = removed_arms.c
_NAMES_A_STATEMENT = 10_000


def _within(column: ColumnElement[int], span: range) -> ColumnElement[bool]:
    return column.between(span.start, span.stop - 1)


class StoredArchive:
    def __init__(self, dialect: Dialect, connection: Callable[[], Connection]) -> None:
        """A problem outlives the transaction that read it: `connection` gives the present one."""
        self._dialect = dialect
        self._connection = connection

    def _read(self, problem_id: int, query: Query, row: type[R]) -> list[R]:
        query = query.where(_ARMS.problem_id == problem_id)
        return read(self._dialect, self._connection(), query, row)

    def ids(self, problem_id: int, ranks: range) -> list[int]:
        query = select(_ARMS.rank, _ARMS.id).where(_within(_ARMS.rank, ranks))
        return [arm_id for _, arm_id in sorted(self._read(problem_id, query, tuple[int, int]))]

    def names(self, problem_id: int, ids: range) -> dict[int, str]:
        query = select(_ARMS.id, _ARMS.name).where(_within(_ARMS.id, ids))
        return dict(self._read(problem_id, query, tuple[int, str]))

    def latest_ids(self, problem_id: int, names: Collection[str]) -> dict[str, int]:
        found, wanted = [], list(names)
        query = select(_ARMS.name, func.max(_ARMS.id).label("id")).group_by(_ARMS.name)
        for start in range(0, len(wanted), _NAMES_A_STATEMENT):
            some = query.where(_ARMS.name.in_(wanted[start : start + _NAMES_A_STATEMENT]))
            found += self._read(problem_id, some, tuple[str, int])
        return dict(found)

    def value(self, problem_id: int, arm_id: int) -> str | None:
        query = select(_ARMS.value).where(_ARMS.id == arm_id)
        return self._read(problem_id, query, tuple[str | None])[0][0]

    def replaced_value(self, problem_id: int, arm_id: int, version: str) -> str | None:
        query = select(replaced_values.c.value).filter_by(
            problem_id=problem_id, arm=arm_id, version=version
        )
        value: str | None = self._connection().scalar(query)
        return value
