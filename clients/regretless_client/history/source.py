"""A file of either kind, as the rounds that the service takes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from regretless_client import RoundRequest
from regretless_client.tables import Log, LossTable, Round, TableError

Metric = Literal["loss", "reward"]


@dataclass(frozen=True)
class Source:
    path: Path
    feedback: Literal["bandit", "full"]
    metric: Metric | None
    description: str
    rounds: Callable[[], Iterator[Round]]
    arms: tuple[str, ...] = ()
    start: datetime | None = None
    algorithm: str = "auto"

    def error(self, line: int | None, cause: str) -> TableError:
        return TableError.at(self.path, line, cause)

    def request(self, round: Round, round_id: str, problem: str, metric: Metric) -> RoundRequest:
        request: RoundRequest = {
            "problem": problem,
            "round_id": round_id,
            "segment": round.segment,
            "occurred_at": round.time,
            "context": round.context or None,
        }
        if self.feedback == "full":
            request["losses" if metric == "loss" else "rewards"] = round.outcomes
        else:
            [(request["arm"], request[metric])] = round.outcomes.items()
            request["probability"] = round.probability
        return request


def from_table(path: Path, table: LossTable, segment: str | None) -> Source:
    def rounds() -> Iterator[Round]:
        for row in table:
            pairs = zip(table.arms, row.losses, strict=True)
            outcomes = {arm: loss for arm, loss in pairs if loss is not None}
            yield Round(row.line, outcomes, segment=segment)

    description = f"a table of {len(table.arms)} arms"
    if table.ignored:
        description += f", without the columns {', '.join(map(repr, table.ignored))}"
    return Source(path, "full", "loss", description, rounds, table.arms, table.start)


def from_log(path: Path, log: Log, segment: str | None) -> Source:
    def rounds() -> Iterator[Round]:
        return (row._replace(segment=row.segment or segment) for row in log)

    roles = ", ".join(f"{role} in {name!r}" for role, name in log.columns.items())
    return Source(
        path,
        "full" if log.has_every_arm else "bandit",
        log.metric,
        f"a log with {roles}",
        rounds,
        start=next(iter(log)).time,
        algorithm="contextual" if log.has_context else "auto",
    )
