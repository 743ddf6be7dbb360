"""A file of either kind, as the rounds that the service takes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

from regretless_client import RoundRequest
from regretless_client.tables import Log, LossTable, TableError

Metric = Literal["loss", "reward"]


class Round(NamedTuple):
    line: int
    outcomes: dict[str, float]
    """By arm. It is empty for a decision whose outcome the log does not have."""
    probability: float | None = None
    segment: str | None = None
    time: datetime | None = None
    id: str | None = None


@dataclass(frozen=True)
class Source:
    path: Path
    feedback: Literal["bandit", "full"]
    metric: Metric | None
    description: str
    rounds: Callable[[], Iterator[Round]]
    arms: tuple[str, ...] = ()
    start: datetime | None = None

    def error(self, line: int | None, cause: str) -> TableError:
        return TableError.at(self.path, line, cause)

    def request(self, round: Round, round_id: str, problem: str, metric: Metric) -> RoundRequest:
        request: RoundRequest = {
            "problem": problem,
            "round_id": round_id,
            "segment": round.segment,
            "occurred_at": round.time,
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
        for row in log:
            outcomes = {} if row.outcome is None else {row.arm: row.outcome}
            yield Round(
                row.line, outcomes, row.probability, row.segment or segment, row.time, row.id
            )

    roles = ", ".join(f"{role} in {name!r}" for role, name in log.columns.items())
    return Source(
        path, "bandit", log.metric, f"a log with {roles}", rounds, (), next(iter(log)).time
    )
