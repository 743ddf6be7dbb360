"""The relearns that one transaction reads and changes, and their queues of decisions to replay."""

from sqlalchemy import Connection

from regretless.core.decisions.records import Choice, Decision, Outcome
from regretless.core.decisions.replaying import replay_time
from regretless.core.problems.problem import Problem
from regretless.core.problems.relearning import Place, Relearn
from regretless.engine import costs
from regretless.store.rows import RelearnRow
from regretless.store.statements import Statements


class Relearns:
    def __init__(self, connection: Connection, statements: Statements, meter: costs.Meter) -> None:
        self._connection = connection
        self._statements = statements
        self._meter = meter
        self.begun: set[int] = set()
        """The problems whose relearn began in this transaction."""
        self._known: dict[int, Relearn] = {}
        self._changed: set[int] = set()
        self._queued: set[tuple[int, int, int, str]] = set()

    def get(self, problem: Problem) -> Relearn:
        """The latest, of a problem that has had one."""
        if problem.id not in self._known:
            self._meter.done += costs.STATEMENT
            rows = self._statements.read_relearn(self._connection, problem_id=problem.id)
            row = rows[0] if rows else RelearnRow(problem.id, "")
            self._known[problem.id] = row.relearn(problem.name)
        return self._known[problem.id]

    def to_change(self, problem: Problem) -> Relearn:
        """As `get`, and it is stored as the transaction leaves it."""
        relearn = self.get(problem)
        self._changed.add(problem.id)
        self._meter.writes += 1
        return relearn

    def begin(self, problem: Problem, relearn: Relearn) -> None:
        self._known[problem.id] = relearn
        self.begun.add(problem.id)
        self.to_change(problem)

    def enqueue(
        self, problem: Problem, decision: Decision, choice: Choice, outcome: Outcome
    ) -> None:
        """The scan and a feedback may both bring a decision. They give it the same key."""
        relearn = self.to_change(problem)
        time = replay_time(relearn, decision, choice, outcome)
        if time is None:
            return
        if not relearn.is_scanning:
            time = max(time, relearn.place[0] + 1)  # The replay does not look back.
        relearn.queued += choice.count
        self._meter.done += costs.QUEUEING
        self._queued.add((problem.id, problem.definition.next_generation, time, decision.id))

    def next_in_queue(self, problem: Problem, most: int) -> list[Place]:
        self._write_queue()
        time, decision_id = self.get(problem).place
        found = self._statements.read_queue(
            self._connection,
            problem_id=problem.id,
            generation=problem.definition.next_generation,
            time=time,
            id=decision_id,
            most=most,
        )
        return sorted(found)

    def _write_queue(self) -> None:
        self._statements.enqueue(self._connection, sorted(self._queued))
        self._queued.clear()

    def flush(self) -> None:
        self._write_queue()
        rows = [RelearnRow.of(each, self._known[each]) for each in sorted(self._changed)]
        self._statements.write_relearns(self._connection, rows)
