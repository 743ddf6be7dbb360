"""Checks a file against its problem, and sends the rounds that the service does not have yet."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, cast

from regretless_client import BatchError, Client, NotFoundError, Problem, RoundRequest
from regretless_client.history.identity import find_series, fingerprint
from regretless_client.history.progress import progress
from regretless_client.history.scan import Scan, scan
from regretless_client.tables import Metric, Reading, Round

_BATCH_ROWS = 2_000
_BATCH_OUTCOMES = 50_000


@dataclass(frozen=True)
class Options:
    problem: str
    add_arms: bool = False
    treat_as: Literal["new", "same"] | None = None


class Import:
    """One file's import. The constructor checks everything, and only `send` changes anything."""

    def __init__(self, client: Client, reading: Reading, options: Options) -> None:
        self._client, self._reading, self._name = client, reading, options.problem
        try:
            self.problem: Problem | None = client.get_problem(self._name)
        except NotFoundError:
            self.problem = None
        self.metric = self._agreed_metric(reading.metric)
        self.scan: Scan = scan(reading, self.problem)
        known_arms = self.problem.arms if self.problem else {}
        self.new_arms = [arm for arm in self.scan.arms if arm not in known_arms]
        if self.problem and self.new_arms and not options.add_arms:
            raise reading.error(
                self.scan.arms[self.new_arms[0]],
                f"problem {self._name!r} has no arm {self.new_arms[0]!r}. "
                "Check the spelling, or pass --add-arms",
            )
        log = client.decisions(self._name) if self.problem and self.scan.lacks_ids else ()
        stored_ids = (decision["decision_id"] for decision in log)
        self._series = find_series(reading, self.scan.fingerprints, stored_ids, options.treat_as)

    def send(self) -> Counter[str]:
        """Returns how many rounds ended with each status."""
        self._declare()
        statuses = Counter(duplicate=len(self._series.stored))
        width = len(self.scan.arms) if self._reading.feedback == "full" else 1
        size = max(1, min(_BATCH_ROWS, _BATCH_OUTCOMES // width))
        unsent = self._unsent()
        with progress(len(self.scan.fingerprints)) as show:
            while batch := list(islice(unsent, size)):
                try:
                    receipts = self._client.record_batch(request for _, _, request in batch)
                except BatchError as failure:
                    index, error = next(iter(failure.errors.items()))
                    raise self._reading.error(
                        batch[index][1].line,
                        f"{error} The import stopped. Running it again skips what was stored",
                    ) from error
                statuses.update(receipt.status for receipt in receipts)
                show(batch[-1][0] + 1)
        return statuses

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

    def _unsent(self) -> Iterator[tuple[int, Round, RoundRequest]]:
        is_stored = bytearray(len(self.scan.fingerprints))
        for position in self._series.stored:
            is_stored[position] = True
        # Rows that were appended since the scan are unchecked, and wait for the next import.
        checked = zip(self.scan.fingerprints, self._reading.rounds(), strict=False)
        for position, (row_fingerprint, round) in enumerate(checked):
            if is_stored[position] or not round.outcomes:
                continue
            if fingerprint(round) != row_fingerprint:
                raise self._reading.error(round.line, "this row changed during the import")
            round_id = round.id or self._series.round_id(position, row_fingerprint)
            yield position, round, self._request(round, round_id)

    def _request(self, round: Round, round_id: str) -> RoundRequest:
        request: dict[str, Any] = {
            "problem": self._name,
            "round_id": round_id,
            "segment": round.segment,
            "occurred_at": round.time,
            "context": round.context or None,
            "eligible": round.eligible,
            "probability": round.probability,
        }
        if round.fields is not None:
            request.update(round.fields)
        elif self._reading.feedback == "full":
            request["losses" if self.metric == "loss" else "rewards"] = round.outcomes
        else:
            [(request["arm"], request[self.metric])] = round.outcomes.items()
        return cast(RoundRequest, request)
