"""What requests may carry, so that type checkers and editors know every keyword."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, NotRequired, Required, SupportsFloat, TypedDict

from regretless_client._replies import Decision


class ArmSettings(TypedDict, total=False):
    value: Any
    prior: float
    paused: bool
    min_share: float | None
    max_share: float | None
    reveals: Sequence[str]
    features: Sequence[float]


Arms = Sequence[str] | Mapping[str, ArmSettings]


class Deadline(TypedDict):
    seconds: float
    default: NotRequired[float]
    combine: NotRequired[Literal["sum", "mean", "max"]]


class ProblemSettings(TypedDict, total=False):
    feedback: Literal["bandit", "full", "duel", "graph", "blend"]
    metric: Literal["loss", "reward"]
    algorithm: str | Mapping[str, Any]
    range: Sequence[float] | None
    clip: bool
    deadline: Deadline | Literal["never"] | None
    sticky_seconds: float
    retention_days: float | None
    seed: int | str
    choose: int
    switching_cost: float


class ProblemChanges(ProblemSettings, total=False):
    arms: Mapping[str, ArmSettings]
    add_arms: Arms
    remove_arms: Sequence[str]


class SelectOptions(TypedDict, total=False):
    decision_id: str | None
    unit: str | None
    segment: str | None
    eligible: Collection[str] | None
    context: Mapping[str, SupportsFloat | str] | None
    include_distribution: bool
    metadata: Any


class SelectRequest(SelectOptions):
    problem: str


class Outcome(TypedDict, total=False):
    loss: SupportsFloat
    reward: SupportsFloat
    losses: Mapping[str, SupportsFloat | None]
    rewards: Mapping[str, SupportsFloat | None]
    winner: str
    tie: bool
    predictions: Mapping[str, SupportsFloat | None]
    actual: SupportsFloat
    event_id: str | None
    metadata: Any


class FeedbackOptions(Outcome, total=False):
    decision_id: str
    unit: str


class FeedbackRequest(FeedbackOptions, total=False):
    """Names either a `decision`, or a `problem` with a `decision_id` or `unit`."""

    decision: Decision
    problem: str


class RoundOptions(Outcome, total=False):
    round_id: str | None
    segment: str | None
    occurred_at: datetime | str | None
    arm: str
    probability: SupportsFloat | None
    context: Mapping[str, SupportsFloat | str] | None


class RoundRequest(RoundOptions, total=False):
    problem: Required[str]


class LogFilter(TypedDict, total=False):
    """`start` and `end` are the API's `from` and `to`."""

    start: datetime | str | None
    end: datetime | str | None
    segment: str | None
