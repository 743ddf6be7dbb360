"""What requests may carry, so that type checkers and editors know every keyword."""

from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from enum import Enum
from typing import (
    Any,
    Literal,
    NotRequired,
    Protocol,
    Required,
    SupportsFloat,
    SupportsInt,
    TypedDict,
)
from uuid import UUID

from regretless_client._replies import Decision

Name = str | SupportsFloat | UUID | Enum
"""An id, or the name of a problem, a segment or an arm. It is stored as text."""

Seconds = SupportsFloat | timedelta
Number = Seconds
"""A duration counts as its seconds, and a boolean as 0 or 1."""


class Keyed(Protocol):
    """A mapping or a pandas Series."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


class ArmSettings(TypedDict, total=False):
    value: Any
    prior: float
    paused: bool
    min_share: float | None
    max_share: float | None
    reveals: Iterable[Name]
    features: Iterable[Number]


Arms = Iterable[Name] | Mapping[Any, ArmSettings]


class Parameter(TypedDict, total=False):
    """Either `low` and `high`, or `choices`."""

    low: Number
    high: Number
    log: bool
    integer: bool
    choices: Iterable[Any]
    start: Any


class Deadline(TypedDict):
    seconds: Seconds
    default: NotRequired[Number]
    combine: NotRequired[Literal["sum", "mean", "max"]]


class Experiment(TypedDict, total=False):
    control: Name | None
    share: SupportsFloat | None
    tolerance: Number | None
    roll_out: bool | None


class MetricSettings(TypedDict, total=False):
    at_least: Number | None
    at_most: Number | None
    default: Number | None


class ProblemSettings(TypedDict, total=False):
    feedback: Literal["bandit", "full", "duel", "graph", "blend", "gradient"]
    metric: Literal["loss", "reward"]
    algorithm: str | Mapping[str, Any]
    range: Iterable[Number] | None
    clip: bool
    deadline: Deadline | Literal["never"] | None
    sticky_seconds: Seconds
    retention_days: SupportsFloat | timedelta | None
    seed: int | str
    parameters: Mapping[Any, Parameter | None]
    choose: int
    switching_cost: Number
    pool_segments: bool | None
    metrics: Mapping[Any, MetricSettings | None] | None
    experiment: Experiment | None


class ProblemChanges(ProblemSettings, total=False):
    arms: Mapping[Any, ArmSettings]
    add_arms: Arms
    remove_arms: Iterable[Name]


class SelectOptions(TypedDict, total=False):
    decision_id: Name | None
    unit: Name | None
    segment: Name | None
    eligible: Iterable[Name] | None
    context: Keyed | None
    include_distribution: bool
    metadata: Any


class SelectRequest(SelectOptions):
    problem: Name


class Outcome(TypedDict, total=False):
    loss: Number
    reward: Number
    losses: Keyed
    rewards: Keyed
    winner: Name
    tie: bool
    predictions: Keyed
    actual: Number
    metrics: Keyed | None
    gradient: Keyed
    event_id: Name | None
    metadata: Any


class FeedbackOptions(Outcome, total=False):
    decision_id: Name
    unit: Name
    occurred_at: date | str | None


class FeedbackRequest(FeedbackOptions, total=False):
    """Names either a `decision`, or a `problem` with a `decision_id` or `unit`."""

    decision: Decision
    problem: Name


class RoundOptions(Outcome, total=False):
    round_id: Name | None
    segment: Name | None
    occurred_at: date | str | None
    arm: Name
    value: Keyed
    probability: SupportsFloat | None
    context: Keyed | None
    eligible: Iterable[Name] | None
    count: SupportsInt | None


class RoundRequest(RoundOptions, total=False):
    problem: Required[Name]


class Void(TypedDict, total=False):
    """Decisions that match all of these. `start` and `end` are the API's `from` and `to`."""

    start: date | str
    end: date | str
    arm: Name


class LogFilter(TypedDict, total=False):
    """`start` and `end` are the API's `from` and `to`."""

    start: date | str | None
    end: date | str | None
    segment: Name | None
