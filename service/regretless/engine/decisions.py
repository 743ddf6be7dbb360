"""The decisions that one transaction reads and changes."""

from collections.abc import Iterable
from operator import attrgetter
from typing import TypeAlias

from sqlalchemy import Connection

from regretless.core.decisions.records import Decision
from regretless.core.problems.relearning import Place
from regretless.engine import costs
from regretless.store.bulk import Read
from regretless.store.statements import Statements

Key: TypeAlias = tuple[int, str]
"""A problem's id, and a decision's id or a unit."""

_BY_KEY = attrgetter("problem_id", "id")


class Decisions:
    def __init__(self, connection: Connection, statements: Statements, meter: costs.Meter) -> None:
        self._connection = connection
        self._statements = statements
        self._meter = meter
        self.by_id: dict[Key, Decision | None] = {}
        """As fetched: a large decision has no choice or outcome until `get` is asked for it."""
        self.by_unit: dict[Key, Decision | None] = {}
        self._added: dict[Key, Decision] = {}
        self._updated: dict[Key, Decision] = {}
        self._released: dict[Key, Decision] = {}
        self._postponed: list[Decision] = []

    def fetch(self, keys: Iterable[Key]) -> None:
        if not (wanted := {key: None for key in keys if key not in self.by_id}):
            return
        self.by_id.update(wanted)
        for found in self._read(self._statements.read_decisions, list(wanted)):
            self.by_id[found.problem_id, found.id] = found

    def fetch_units(self, keys: Iterable[Key]) -> None:
        if not (wanted := dict.fromkeys(keys)):
            return
        self.by_unit.update(wanted)
        for found in self._read(self._statements.read_units, list(wanted)):
            self.by_unit[found.problem_id, found.unit or ""] = self._known(found)

    def fetch_due(self, problem_id: int, until: float, most: int) -> list[Decision]:
        """Decisions whose time is up by then, the earliest deadline first."""
        found = self._statements.read_due(
            self._connection,
            problem_id=problem_id,
            now=until,
            most=most,
            most_bytes=costs.bytes_each(most),
        )
        found.sort(key=attrgetter("due", "time"))
        return list(map(self._known, found))

    def fetch_after(self, problem_id: int, place: Place, most: int) -> list[Decision]:
        """The next in the log. It lacks those that this transaction adds."""
        found = self._statements.read_log(
            self._connection,
            problem_id=problem_id,
            time=place[0],
            id=place[1],
            most=most,
            most_bytes=costs.bytes_each(most),
        )
        found.sort(key=attrgetter("time", "id"))
        return list(map(self._known, found))

    def _read(self, statement: Read[Decision], keys: list[Key]) -> list[Decision]:
        return statement.for_keys(self._connection, keys, most_bytes=costs.bytes_each(len(keys)))

    def _known(self, found: Decision) -> Decision:
        """This transaction's copy, which it may already have changed."""
        key = (found.problem_id, found.id)
        known = self.by_id[key] = self.by_id.get(key) or found
        return known

    def get(self, key: Key) -> Decision | None:
        if key not in self.by_id:
            self._meter.done += costs.STATEMENT
            self.fetch([key])
        decision = self.by_id[key]
        return decision and self._whole(decision)

    def get_for_unit(self, key: Key) -> Decision | None:
        if key not in self.by_unit:
            self._meter.done += costs.STATEMENT
            self.fetch_units([key])
        decision = self.by_unit[key]
        return decision and self._whole(decision)

    def _whole(self, decision: Decision) -> Decision:
        if not decision.choice:
            self._meter.done += costs.STATEMENT
            for whole in self._read(self._statements.read_decisions, [_BY_KEY(decision)]):
                decision.choice, decision.outcome = whole.choice, whole.outcome
        self._charge(decision)
        return decision

    def _charge(self, decision: Decision) -> None:
        size = len(decision.choice) + len(decision.outcome or "")
        self._meter.done += size / costs.BYTES_PER_UNIT

    def add(self, decision: Decision) -> None:
        key = (decision.problem_id, decision.id)
        self.by_id[key] = self._added[key] = decision
        self._charge(decision)
        if decision.unit is not None and decision.sticky:
            if earlier := self.by_unit[decision.problem_id, decision.unit]:
                earlier.sticky = 0
                if (earlier_key := _BY_KEY(earlier)) not in self._added:
                    self._released[earlier_key] = earlier
            self.by_unit[decision.problem_id, decision.unit] = decision

    def update(self, changed: Decision) -> None:
        key = (changed.problem_id, changed.id)
        known = self.by_id[key]
        assert known, "a decision is read before it is changed"
        known.status, known.outcome, known.due = changed.status, changed.outcome, changed.due
        self._charge(known)
        if key not in self._added:
            self._updated[key] = known

    def postpone(self, decision: Decision, due: int) -> None:
        """Write only its deadline: the rest may be damaged, and must stay as it is stored."""
        decision.due = due
        self._postponed.append(decision)

    def delete(self, problem_id: int, ids: Iterable[str]) -> None:
        """At once. One that this transaction has changed is written again, and goes next time."""
        self._statements.delete_decisions(self._connection, [(problem_id, each) for each in ids])

    def flush(self) -> None:
        """Rows go in key order, so that two replicas cannot each wait for the other."""
        write, connection = self._statements, self._connection
        write.write_sticky(connection, sorted(self._released.values(), key=_BY_KEY))
        write.insert_decisions(connection, sorted(self._added.values(), key=_BY_KEY))
        write.write_outcomes(connection, sorted(self._updated.values(), key=_BY_KEY))
        write.write_deadlines(connection, sorted(self._postponed, key=_BY_KEY))
