"""What a file was understood to hold, whatever its shape."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

from regretless_client.tables._sheet import TableError

Metric = Literal["loss", "reward"]
Shape = Literal["log", "totals", "table", "forecasts"]
Context = dict[str, float | str]


class Round(NamedTuple):
    line: int
    outcomes: dict[str, float]
    """By arm. It is empty for a decision whose outcome the file does not have."""
    probability: float | None = None
    segment: str | None = None
    time: datetime | None = None
    id: str | None = None
    context: Context | None = None
    eligible: tuple[str, ...] | None = None
    """None means every arm."""
    repeats: int = 1
    """How many identical rounds this one stands for. Only totals have more than one."""
    fields: Mapping[str, Any] | None = None
    """The outcome as the fields of POST /feedback, where `outcomes` cannot express it."""
    arm: str | None = None
    """The arm that a log says was played. `evaluate` needs it also where there is no outcome."""
    is_void: bool = False
    """Whether a relearn has struck out its outcome."""
    value: Mapping[str, Any] | None = None
    """In a trial: what each parameter was."""

    def outcome_fields(self, feedback: str, metric: Metric | None) -> Mapping[str, Any]:
        """Its outcome, as POST /feedback takes it for such a problem."""
        if self.fields is not None:
            return self.fields
        if feedback == "full":
            return {"losses" if metric == "loss" else "rewards": self.outcomes}
        [(arm, outcome)] = self.outcomes.items()
        played = {"value": self.value} if self.value else {"arm": arm}
        return {**played, "loss" if metric == "loss" else "reward": outcome}


class LoggedDecision(NamedTuple):
    """One arm that was played, and what came of it."""

    line: int
    arm: str
    outcome: float
    probability: float | None
    eligible: tuple[str, ...] | None
    context: Context | None
    segment: str | None
    time: datetime | None


@dataclass(frozen=True, kw_only=True)
class Reading:
    path: Path
    shape: Shape
    description: str
    """Completes the sentence "The file is …"."""
    feedback: str
    """The `feedback` of a problem that can learn from it."""
    metric: Metric | None
    """None if neither the file nor the options say whether lower or higher is better."""
    rounds: Callable[[], Iterator[Round]]
    """Streams the file from its top, each time it is called."""
    arms: tuple[str, ...] = ()
    """Those that the header names. A log names its arms row by row."""
    unused: tuple[str, ...] = ()
    """The columns that are not read."""
    skipped_lines: tuple[int, ...] = ()
    """Those of grand totals and footnotes."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """What else a new problem needs to learn from it."""

    def __str__(self) -> str:
        text = f"{self.path} is {self.description}."
        if self.unused:
            text += f" Columns not used: {', '.join(map(repr, self.unused))}."
        if self.skipped_lines:
            lines = ", ".join(map(str, self.skipped_lines))
            text += f" Lines left out as grand totals or footnotes: {lines}."
        return text

    def error(self, line: int | None, cause: str) -> TableError:
        return TableError.at(self.path, line, cause)

    def require_metric(self) -> Metric:
        if self.metric is None:
            raise self.error(
                None,
                f"this is {self.description}. Pass --metric loss if lower is better, "
                "as for errors, or --metric reward if higher is, as for clicks",
            )
        return self.metric

    def decisions(self) -> Iterator[LoggedDecision]:
        """Stream the rows of a log of single arms, without those that have no outcome."""
        if (self.shape, self.feedback) != ("log", "bandit"):
            raise self.error(None, f"this is {self.description}, not a log of single decisions")
        for round in self.rounds():
            for arm, outcome in round.outcomes.items():
                yield LoggedDecision(
                    round.line,
                    arm,
                    outcome,
                    round.probability,
                    round.eligible,
                    round.context,
                    round.segment,
                    round.time,
                )
