"""The decisions and learners that one transaction reads and changes: the rules' `Book`.

Reads are fetched ahead in bulk, and writes wait for `flush`, so the number of statements does not
grow with the number of requests. Anything that was not fetched ahead is read when asked for.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterable
from operator import attrgetter

from sqlalchemy import Connection

from regretless.core import segment as segments
from regretless.core.decision import Decision
from regretless.core.errors import damaged
from regretless.core.problem import Problem
from regretless.core.segment import Segment
from regretless.core.totals import Tally
from regretless.engine import ids
from regretless.engine.cache import Cache, LearnerKey
from regretless.engine.catalogue import Catalogue
from regretless.store.rows import LearnerRow
from regretless.store.statements import Statements

_Key = tuple[int, str]
_BY_KEY = attrgetter("problem_id", "id")


class Ledger:
    def __init__(
        self,
        connection: Connection,
        statements: Statements,
        cache: Cache,
        catalogue: Catalogue,
        tally: Tally,
    ) -> None:
        self.connection = connection
        self.catalogue = catalogue
        self.tally = tally
        self.time = tally.now
        self._statements = statements
        self._cache = cache
        self._decisions: dict[_Key, Decision | None] = {}
        self._units: dict[_Key, Decision | None] = {}
        self._segments: dict[LearnerKey, Segment | LearnerRow | None] = {}
        self._added: dict[_Key, Decision] = {}
        self._updated: dict[_Key, Decision] = {}
        self._released: dict[_Key, Decision] = {}
        self._taught: dict[LearnerKey, tuple[Problem, Segment]] = {}

    def fetch_decisions(self, keys: Iterable[_Key]) -> None:
        wanted = {key: None for key in keys if key not in self._decisions}
        self._decisions.update(wanted)
        for found in self._statements.read_decisions.for_keys(self.connection, list(wanted)):
            self._decisions[found.problem_id, found.id] = found

    def fetch_units(self, keys: Iterable[_Key]) -> None:
        wanted = dict.fromkeys(keys)
        self._units.update(wanted)
        for found in self._statements.read_units.for_keys(self.connection, list(wanted)):
            self._units[found.problem_id, found.unit or ""] = self._known(found)

    def fetch_segments(self, keys: Iterable[LearnerKey]) -> None:
        cached = {key: self._cache.learners.get(key) for key in keys if key not in self._segments}
        self._segments.update(dict.fromkeys(cached))
        versions = [(*key, entry.version if entry else 0) for key, entry in cached.items()]
        for row in self._statements.read_learners.for_keys(self.connection, versions):
            key = (row.problem_id, row.generation, row.segment)
            entry = cached[key]
            self._segments[key] = entry.segment if entry and entry.version == row.version else row

    def due(self, problem: Problem, until: float, most: int) -> list[Decision]:
        """Decisions whose time is up by then, the earliest deadline first."""
        found = self._statements.read_due(
            self.connection, problem_id=problem.id, now=until, most=most
        )
        found.sort(key=attrgetter("due", "time"))
        self.fetch_segments({learner_key(problem, decision.segment) for decision in found})
        return [decision for decision in map(self._known, found) if decision.due is not None]

    def _known(self, found: Decision) -> Decision:
        """This transaction's copy, which it may already have changed."""
        key = (found.problem_id, found.id)
        known = self._decisions[key] = self._decisions.get(key) or found
        return known

    def tick(self) -> int:
        self.time += 1
        return self.time

    def decision(self, problem: Problem, decision_id: str) -> Decision | None:
        key = (problem.id, decision_id)
        if key not in self._decisions:
            self.fetch_decisions([key])
        return self._decisions[key]

    def decision_of(self, problem: Problem, unit: str) -> Decision | None:
        key = (problem.id, unit)
        if key not in self._units:
            self.fetch_units([key])
        return self._units[key]

    def segment(self, problem: Problem, name: str) -> Segment:
        key = learner_key(problem, name)
        if key not in self._segments:
            self.fetch_segments([key])
        found = self._segments[key]
        if isinstance(found, LearnerRow):
            found = self._segments[key] = self._open(problem, key, found)
        return found or problem.unlearned

    def _open(self, problem: Problem, key: LearnerKey, row: LearnerRow) -> Segment:
        try:
            segment = segments.unpack(b64decode(row.state), row.learned, problem.learner.state_type)
        except ValueError as error:
            where = f", segment {row.segment!r}" if row.segment else ""
            raise damaged(
                f"learner of {problem.name!r}{where}",
                f"({error}.) Restore a backup, or POST /problems/{problem.name}/reset.",
            ) from None
        self._cache.keep_learner(problem, key, row.version, segment, len(row.state))
        return segment

    def segment_count(self, problem: Problem) -> int:
        return self.catalogue.rows[problem.name].segments

    def add(self, decision: Decision) -> None:
        key = (decision.problem_id, decision.id)
        self._decisions[key] = self._added[key] = decision
        if decision.unit is not None:
            if earlier := self._units[decision.problem_id, decision.unit]:
                earlier.sticky = 0
                if (earlier_key := _BY_KEY(earlier)) not in self._added:
                    self._released[earlier_key] = earlier
            self._units[decision.problem_id, decision.unit] = decision

    def update(self, decision: Decision) -> None:
        key = (decision.problem_id, decision.id)
        if key not in self._added:
            self._updated[key] = decision

    def store(self, problem: Problem, name: str, segment: Segment) -> None:
        key = learner_key(problem, name)
        if name and self._segments[key] is None:
            self.catalogue.count_new_segment(problem.name)
        self._segments[key] = segment
        self._taught[key] = (problem, segment)

    def flush(self) -> None:
        """Rows go in key order, so that two replicas cannot each wait for the other."""
        write, connection = self._statements, self.connection
        self.catalogue.flush()
        write.write_sticky(connection, sorted(self._released.values(), key=_BY_KEY))
        write.insert_decisions(connection, sorted(self._added.values(), key=_BY_KEY))
        write.write_outcomes(connection, sorted(self._updated.values(), key=_BY_KEY))
        write.write_learners(connection, [self._learner_row(key) for key in self._taught])
        write.add_totals(connection, list(self.tally.rows.values()))

    def _learner_row(self, key: LearnerKey) -> LearnerRow:
        problem, segment = self._taught[key]
        row = LearnerRow(
            *key, ids.version(), segment.learned, b64encode(segments.pack(segment)).decode()
        )
        # Safe before the commit: if that fails, no row will ever have this version.
        self._cache.keep_learner(problem, key, row.version, segment, len(row.state))
        return row


def learner_key(problem: Problem, segment: str) -> LearnerKey:
    return problem.id, problem.definition.generation, segment
