"""Checks a file against its problem, and sends the rounds that the service does not have yet."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Any, cast

from regretless_client import BatchError, Client, Problem, RoundRequest
from regretless_client.history.identity import TreatAs, identify
from regretless_client.history.ledger import Entry, Ledger
from regretless_client.history.progress import progress
from regretless_client.history.scan import Scan
from regretless_client.tables import Metric, Reading, Round

_BATCH_ROWS = 1_000
_BATCH_OUTCOMES = 50_000


@dataclass(frozen=True)
class Target:
    name: str
    problem: Problem | None
    """None if it is to be created."""
    add_arms: bool = False
    treat_as: TreatAs = None


def uses_context(problem: Problem) -> bool:
    algorithm = problem.details["algorithm"]
    return bool((algorithm if isinstance(algorithm, str) else algorithm["name"]) == "contextual")


class Import:
    """One file's import. The constructor checks everything, and only `send` changes anything."""

    def __init__(self, client: Client, reading: Reading, target: Target, ledger: Ledger) -> None:
        self._client, self._reading, self._ledger = client, reading, ledger
        self._name, self.problem = target.name, target.problem
        self.metric = self._agreed_metric(reading.metric)
        self._check_algorithm()
        scan = Scan(reading, self.problem)
        ledger.fill((round, self._request(round) if round.outcomes else None) for round in scan)
        if not ledger.rows:
            raise reading.error(None, "no row has an outcome")
        if repeated := ledger.repeated_id():
            round_id, first_line, line = repeated
            raise reading.error(
                line,
                f"the id {round_id!r} is also on line {first_line}. "
                "If these are different rounds, pass --id-column ''",
            )
        self.arms = list(scan.arms)
        known_arms = self.problem.arms if self.problem else {}
        self.new_arms = [arm for arm in self.arms if arm not in known_arms]
        if self.problem and self.new_arms and not target.add_arms:
            raise reading.error(
                scan.arms[self.new_arms[0]],
                f"problem {self._name!r} has no arm {self.new_arms[0]!r}. "
                "Check the spelling, or pass --add-arms",
            )
        log = client.decisions(self._name) if self.problem and ledger.lacks_ids else ()
        self._numbering = identify(reading, ledger, log, target.treat_as)

    def send(self) -> int:
        """Returns how many rounds were new to the service."""
        self._declare()
        width = len(self.arms) if self._reading.feedback != "bandit" else 1
        size = max(1, min(_BATCH_ROWS, _BATCH_OUTCOMES // width))
        unsent, done, imported = self._ledger.unsent(), self._ledger.rows, 0
        done -= self._ledger.count_unsent()[0]
        earlier: Future[int] | None = None
        # One batch is encoded while the service works on the one before it.
        with ThreadPoolExecutor(2) as pool, progress(self._ledger.rows) as show:
            while True:
                batch = list(islice(unsent, size))
                later = pool.submit(self._send_batch, batch, earlier) if batch else None
                if earlier:
                    imported += earlier.result()
                    show(done)
                if later is None:
                    return imported
                earlier, done = later, done + len(batch)

    def _send_batch(self, batch: list[Entry], earlier: Future[int] | None) -> int:
        def requests() -> Iterator[RoundRequest]:
            for position, _, fingerprint, round_id, repeats, request in batch:
                request["problem"] = self._name
                request["round_id"] = round_id or self._numbering.round_id(position, fingerprint)
                if repeats > 1:
                    request["count"] = repeats
                yield cast(RoundRequest, request)
            # Nothing is sent before the last request is taken, so this keeps the batches in order.
            if earlier:
                earlier.result()

        try:
            receipts = self._client.record_batch(requests())
        except BatchError as failure:
            index, error = next(iter(failure.errors.items()))
            cause = f"{error} The import stopped. Running it again skips what was stored"
            raise self._reading.error(batch[index].line, cause) from error
        pairs = zip(batch, receipts, strict=True)
        return sum(entry.unsent for entry, receipt in pairs if receipt.status != "duplicate")

    def _check_algorithm(self) -> None:
        needed = self._reading.settings.get("algorithm")
        if self.problem and needed == "contextual" and not uses_context(self.problem):
            cause = f"it has contexts, but problem {self._name!r} does not use `contextual`"
            raise self._reading.error(None, cause)

    def _agreed_metric(self, metric: Metric | None) -> Metric:
        reading, problem = self._reading, self.problem
        if problem is None:
            return reading.require_metric()
        if problem.feedback != reading.feedback:
            raise reading.error(
                None,
                f"this is {reading.description}, which needs {reading.feedback} feedback, "
                f"but problem {self._name!r} takes {problem.feedback} feedback",
            )
        if metric not in (None, problem.metric):
            raise reading.error(
                None,
                f"its numbers are taken as {metric}, but problem {self._name!r} counts "
                f"{problem.metric}. If that is what they are, pass --metric {problem.metric}",
            )
        return cast(Metric, problem.metric)

    def _declare(self) -> None:
        if self.problem is None:
            feedback = self._reading.feedback
            every_round_has_a_reward = (feedback, self.metric) == ("bandit", "reward")
            settings: dict[str, Any] = {"feedback": feedback, **self._reading.settings}
            if every_round_has_a_reward:
                settings.setdefault("deadline", "never")
            self._client.put_problem(self._name, self.new_arms, metric=self.metric, **settings)
        elif self.new_arms:
            self._client.put_problem(self._name, self.new_arms)

    def _request(self, round: Round) -> dict[str, Any]:
        request: dict[str, Any] = {
            "segment": round.segment,
            "occurred_at": round.time and round.time.isoformat(),
            "context": round.context or None,
            "eligible": round.eligible,
            "probability": round.probability,
            **round.outcome_fields(self._reading.feedback, self.metric),
        }
        return {field: value for field, value in request.items() if value is not None}
