"""The problems that one transaction reads and changes."""

from collections.abc import Iterable

import msgspec
from sqlalchemy import Connection

from regretless.core import limits
from regretless.core.errors import unknown_problem
from regretless.core.problems.arm_values import version_of
from regretless.core.problems.definition import Definition, Roster
from regretless.core.problems.problem import Problem
from regretless.core.problems.removed_arms import Archive
from regretless.engine import costs, ids
from regretless.engine.cache import Cache
from regretless.store.rows import ProblemRow, RemovedArmRow, deleted_name
from regretless.store.statements import Statements

# Making an arm ready for use costs about as much as reading this many more bytes.
_BYTES_AN_ARM = 400


class Problems:
    def __init__(
        self, connection: Connection, statements: Statements, cache: Cache, archive: Archive
    ) -> None:
        self._connection = connection
        self._statements = statements
        self._cache = cache
        self._archive = archive
        self.meter = costs.Meter()
        self.rows: dict[str, ProblemRow] = {}
        self.locked: set[str] = set()
        self._problems: dict[str, Problem] = {}
        self._rewritten: dict[int, ProblemRow] = {}
        self._recounted: dict[int, ProblemRow] = {}
        self._to_archive: dict[int, list[RemovedArmRow]] = {}
        self._replaced: dict[tuple[int, int, str], str | None] = {}

    def load(self, names: Iterable[str], to_lock: set[str]) -> None:
        """Lock first and read afterwards. A problem that is locked elsewhere is only read."""
        keys = [(name,) for name in to_lock]
        self.locked = {
            name for (name,) in self._statements.lock_problems.for_keys(self._connection, keys)
        }
        self._read(names)

    def _read(self, names: Iterable[str]) -> None:
        cached = {name: self._cache.problems.get(name) for name in names}
        sizes = costs.read_ahead(
            None if entry else costs.UNKNOWN_BYTES for entry in cached.values()
        )
        keys = [
            (name, entry.problem.version if entry else 0, size)
            for (name, entry), size in zip(cached.items(), sizes, strict=True)
        ]
        for row in self._statements.read_problems.for_keys(self._connection, keys):
            self.rows[row.name] = row
            if (entry := cached[row.name]) and entry.problem.version == row.version:
                self._problems[row.name] = entry.problem

    def arm_count(self, name: str) -> int:
        """0 if that is not known without reading the problem."""
        problem = self._problems.get(name)
        return len(problem.arms) if problem else 0

    def cached(self, name: str) -> Problem | None:
        return self._problems.get(name)

    def row(self, name: str) -> ProblemRow:
        if name not in self.rows:
            raise unknown_problem(name)
        return self.rows[name]

    def problem(self, name: str) -> Problem:
        """Asking for it is what counts a command's work on its arms."""
        problem = self._problems.get(name) or self._open(name)
        self.meter.done += len(problem.arms.live) / costs.ARMS_PER_UNIT
        return problem

    def _open(self, name: str) -> Problem:
        if not self.row(name).roster:  # Too large to have come with the others.
            self.meter.done += costs.STATEMENT
            del self.rows[name]
            self._read([name])
        row = self.row(name)
        return self._problems.get(name) or self._keep(row, row.problem(self._archive))

    def _keep(self, row: ProblemRow, problem: Problem) -> Problem:
        self.meter.done += (
            len(row.roster) + _BYTES_AN_ARM * len(problem.arms)
        ) / costs.BYTES_PER_UNIT
        self._problems[row.name] = problem
        # With anything still to archive, it is not yet as it will be stored.
        if not (self._to_archive.get(row.id) or problem.definition.roster.replaced):
            self._cache.keep_problem(problem, len(row.roster))
        return problem

    def define(self, name: str, definition: Definition) -> Problem:
        old = self.rows.get(name)
        if old and self.problem(name).definition == definition:
            return self.problem(name)
        problem = Problem(
            old.id if old else ids.problem_id(), name, ids.version(), definition, self._archive
        )
        roster, self._to_archive[problem.id] = _archived(problem.id, definition.roster)
        for arm in definition.roster.replaced:
            self._replaced[problem.id, arm.id, version_of(arm.value)] = arm.value
        is_timed = (
            problem.deadline or problem.feedback_model.has_foregone_rounds or (old and old.timed)
        )
        row = ProblemRow(
            id=problem.id,
            name=name,
            version=problem.version,
            segments=old.segments if old and old.generation == definition.generation else 0,
            generation=definition.generation,
            next_generation=definition.next_generation,
            relearned=int(definition.is_relearned),
            timed=1 if is_timed else 0,
            deleted=None,
            secret=definition.secret,
            settings=msgspec.json.encode(definition.settings).decode(),
            roster=msgspec.json.encode(roster).decode(),
        )
        self.rows[name] = self._rewritten[row.id] = row
        self.locked.add(name)  # A new row is nobody else's until the commit.
        self.meter.writes += 1
        return self._keep(row, problem)

    def delete(self, name: str, now: int) -> None:
        """The row stays, emptied and renamed, until upkeep has removed the problem's other rows."""
        old = self.row(name)
        self._rewritten[old.id] = ProblemRow(
            old.id, deleted_name(old.id), ids.version(), 0, 0, 0, 0, 0, now, "", "", ""
        )
        self.meter.writes += 1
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
        archived = [row for rows in self._to_archive.values() for row in rows]
        self._statements.insert_removed_arms(self._connection, archived)
        replaced = [(*key, value) for key, value in self._replaced.items()]
        self._statements.write_replaced_values(self._connection, replaced)
        counts = [row for row in self._recounted.values() if row.id not in self._rewritten]
        self._statements.write_segment_counts(self._connection, counts)


def _archived(problem_id: int, roster: Roster) -> tuple[Roster, list[RemovedArmRow]]:
    """The roster to store, and the rows for its removed arms: as many as one change can remove."""
    rows = [
        RemovedArmRow(problem_id, arm.id, rank, arm.name, arm.value)
        for rank, arm in enumerate(roster.removed[: limits.ARMS], roster.archived)
    ]
    return Roster(roster.live, roster.removed[len(rows) :], roster.archived + len(rows)), rows
