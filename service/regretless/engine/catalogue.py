"""The problems that one transaction reads and changes."""

from collections.abc import Iterable

import msgspec
from sqlalchemy import Connection

from regretless.core.definition import Definition
from regretless.core.errors import Refusal, unknown_problem
from regretless.core.problem import Problem
from regretless.engine import ids
from regretless.engine.cache import Cache
from regretless.store.rows import ProblemRow, deleted_name
from regretless.store.statements import Statements


class Catalogue:
    def __init__(self, connection: Connection, statements: Statements, cache: Cache) -> None:
        self._connection = connection
        self._statements = statements
        self._cache = cache
        self.rows: dict[str, ProblemRow] = {}
        self._problems: dict[str, Problem] = {}
        self._rewritten: dict[int, ProblemRow] = {}
        self._recounted: dict[int, ProblemRow] = {}

    def load(self, names: Iterable[str], to_lock: set[str]) -> set[str]:
        """Lock first and read afterwards. Returns the names that are locked elsewhere."""
        keys = [(name,) for name in to_lock]
        locked = {
            name for (name,) in self._statements.lock_problems.for_keys(self._connection, keys)
        }
        cached = {name: self._cache.problems.get(name) for name in names}
        versions = [(name, entry.problem.version if entry else 0) for name, entry in cached.items()]
        for row in self._statements.read_problems.for_keys(self._connection, versions):
            self.rows[row.name] = row
            if (entry := cached[row.name]) and entry.problem.version == row.version:
                self._problems[row.name] = entry.problem
        return (to_lock - locked) & self.rows.keys()

    def row(self, name: str) -> ProblemRow:
        if name not in self.rows:
            raise unknown_problem(name)
        return self.rows[name]

    def problem(self, name: str) -> Problem:
        problem = self._problems.get(name)
        if problem is None:
            row = self.row(name)
            problem = self._problems[name] = row.problem()
            self._cache.keep_problem(problem, len(row.roster))
        return problem

    def usable(self, name: str) -> Problem | None:
        """None where `problem` would fail; the command that needs it will then say why."""
        try:
            return self.problem(name)
        except (Refusal, LookupError, ValueError):
            return None

    def define(self, name: str, definition: Definition) -> Problem:
        old = self.rows.get(name)
        if old and self.problem(name).definition == definition:
            return self.problem(name)
        problem = Problem(old.id if old else ids.problem_id(), name, ids.version(), definition)
        is_timed = problem.deadline or problem.kind == "duel" or (old and old.timed)
        row = ProblemRow(
            id=problem.id,
            name=name,
            version=problem.version,
            segments=old.segments if old and old.generation == definition.generation else 0,
            generation=definition.generation,
            timed=1 if is_timed else 0,
            deleted=None,
            secret=definition.secret,
            settings=msgspec.json.encode(definition.settings).decode(),
            roster=msgspec.json.encode(definition.roster).decode(),
        )
        self.rows[name] = self._rewritten[row.id] = row
        self._problems[name] = problem
        self._cache.keep_problem(problem, len(row.roster))
        return problem

    def delete(self, name: str, now: int) -> None:
        """The row stays, emptied and renamed, until upkeep has removed the problem's other rows."""
        old = self.row(name)
        self._rewritten[old.id] = ProblemRow(
            old.id, deleted_name(old.id), ids.version(), 0, old.generation, 0, now, "", "", ""
        )
        del self.rows[name]
        self._problems.pop(name, None)
        self._cache.problems.pop(name, None)

    def count_new_segment(self, name: str) -> None:
        row = self.rows[name]
        row.segments += 1
        self._recounted[row.id] = row

    def flush(self) -> None:
        # Deletions first, so that a name is free before it is taken again.
        rewritten = sorted(self._rewritten.values(), key=lambda row: row.name)
        self._statements.write_problems(self._connection, rewritten)
        counts = [row for row in self._recounted.values() if row.id not in self._rewritten]
        self._statements.write_segment_counts(self._connection, counts)
