"""The learners that one transaction reads and changes."""

from base64 import b64encode
from collections.abc import Iterable

from sqlalchemy import Connection

from regretless.core.problems import segment as segments
from regretless.core.problems.problem import Problem
from regretless.core.problems.segment import Segment
from regretless.engine import costs, ids
from regretless.engine.cache import Cache, LearnerKey
from regretless.learners.codec import is_finite
from regretless.store.rows import LearnerRow
from regretless.store.statements import Statements


class Learners:
    def __init__(
        self, connection: Connection, statements: Statements, cache: Cache, meter: costs.Meter
    ) -> None:
        self._connection = connection
        self._statements = statements
        self._cache = cache
        self._meter = meter
        self._fetched: dict[LearnerKey, Segment | LearnerRow | None] = {}
        self._in_use: dict[LearnerKey, Segment | None] = {}
        self._changed: dict[LearnerKey, tuple[Problem, Segment, int]] = {}
        """Each with its problem, and the bytes that it is expected to take."""

    def fetch(self, keys: Iterable[LearnerKey]) -> None:
        self._read([key for key in keys if key not in self._fetched])

    def _read(self, keys: list[LearnerKey]) -> None:
        cached = {key: self._cache.learners.get(key) for key in keys}
        self._fetched.update(dict.fromkeys(cached))
        sizes = costs.read_ahead(
            None if entry else self._cache.learner_bytes.get(key[0], costs.UNKNOWN_BYTES)
            for key, entry in cached.items()
        )
        wanted = [
            (*key, entry.version if entry else 0, size)
            for (key, entry), size in zip(cached.items(), sizes, strict=True)
        ]
        for row in self._statements.read_learners.for_keys(self._connection, wanted):
            key = (row.problem_id, row.generation, row.segment)
            entry = cached[key]
            self._fetched[key] = entry.segment if entry and entry.version == row.version else row

    def exists(self, key: LearnerKey) -> bool:
        """Also if it is damaged."""
        if key not in self._fetched:
            self._meter.done += costs.STATEMENT
            self._read([key])
        return self._fetched[key] is not None

    def get(self, problem: Problem, key: LearnerKey) -> Segment | None:
        if key not in self._in_use:
            self._meter.done += costs.LEARNER
            self._in_use[key] = self._open(problem, key) if self.exists(key) else None
        return self._in_use[key]

    def _open(self, problem: Problem, key: LearnerKey) -> Segment | None:
        row = self._fetched[key]
        if isinstance(row, LearnerRow) and not row.state:  # Too large to have come with the others.
            self._meter.done += costs.STATEMENT
            self._read([key])
            row = self._fetched[key]
        if not isinstance(row, LearnerRow):
            return row
        self._meter.done += len(row.state) / costs.BYTES_PER_UNIT
        segment = row.read(problem)
        self._cache.keep_learner(problem, key, row.version, segment, len(row.state))
        return segment

    def put(self, problem: Problem, key: LearnerKey, segment: Segment) -> None:
        # A learner is written once, however often it changes, so only its growth costs more.
        size, earlier = problem.keeper(key[2]).state_bytes(segment.state), self._changed.get(key)
        growth = size - earlier[2] if earlier else size + costs.LEARNER * costs.BYTES_PER_UNIT
        self._meter.done += growth / costs.BYTES_PER_UNIT + size / costs.FREED_BYTES_PER_UNIT
        self._fetched[key] = self._in_use[key] = segment
        self._changed[key] = (problem, segment, size)

    def are_finite(self) -> bool:
        states = [state for _, each, _ in self._changed.values() for state in each.states()]
        return not states or is_finite(*states)

    def flush(self) -> None:
        self._statements.write_learners(self._connection, list(map(self._row, self._changed)))

    def _row(self, key: LearnerKey) -> LearnerRow:
        problem, segment, _ = self._changed[key]
        state = b64encode(segments.pack(segment, problem.keeper(key[2]))).decode()
        row = LearnerRow(*key, ids.version(), segment.learned, state)
        # Safe before the commit: if that fails, no row will ever have this version.
        self._cache.keep_learner(problem, key, row.version, segment, len(state))
        return row
