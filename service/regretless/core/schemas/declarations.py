"""The bodies of PUT and PATCH /problems/{name}, and of its reset and relearn."""

from collections import Counter
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BeforeValidator, ConfigDict, Field, GetPydanticSchema, model_validator
from pydantic.json_schema import SkipJsonSchema
from pydantic_core.core_schema import literal_schema

from regretless.core import limits
from regretless.core.kinds import FEEDBACK_NAMES
from regretless.core.schemas.fields import (
    Body,
    Combine,
    Label,
    Labels,
    LongIdentifier,
    Metric,
    Moment,
    Number,
    ValueText,
)
from regretless.core.schemas.parameters import ParameterChanges, Parameters

_FeedbackName = Annotated[str, GetPydanticSchema(lambda *_: literal_schema(list(FEEDBACK_NAMES)))]
_Share = Annotated[float, Field(ge=0, le=1)]
_Seconds = Annotated[float, Field(gt=0, le=limits.LONGEST_DAYS * 86_400)]
_Features = Annotated[list[Number], Field(min_length=1, max_length=limits.FEATURES, fail_fast=True)]


def _not_null(value: Any) -> Any:
    if value is None:
        raise ValueError("must not be null; leave it out instead")
    return value


_T = TypeVar("_T")
Omittable = Annotated[_T | SkipJsonSchema[None], BeforeValidator(_not_null)]
"""It takes no null, so that a caller's unset variable cannot widen what is destroyed."""


class ArmSettings(Body):
    """Only the settings that are named change; null restores a default."""

    value: ValueText = None
    """Any JSON, handed back on select."""
    prior: Annotated[float, Field(ge=1e-9, le=1e9)] | None = None
    """Relative starting share. The default is 1."""
    paused: bool | None = None
    min_share: _Share | None = None
    max_share: _Share | None = None
    features: _Features | None = None
    """For the `linear` algorithm."""
    reveals: Labels | None = None
    """For `graph` feedback: the other arms whose outcomes this arm shows."""


class DeadlineSettings(Body):
    seconds: _Seconds
    default: Number | None = None
    """What a decision with no feedback is learned as."""
    combine: Combine | None = None


class ExperimentSettings(Body):
    """Only the settings that are named change; null restores a default."""

    control: Label | None = None
    """The arm that lifts are measured against. The default is the first."""
    share: _Share | None = None
    """The part of the traffic that is allocated to reach a verdict. The default is 1."""
    tolerance: Annotated[Number, Field(ge=0)] | None = None
    """A winner may be this much worse than the best arm, in the metric's units."""
    roll_out: bool | None = None
    """Conclude at the verdict."""


class OtherMetric(Body):
    """Only the settings that are named change; null removes one."""

    at_least: Number | None = None
    at_most: Number | None = None
    """Limits on its mean over all traffic."""
    default: Number | None = None
    """What it is counted as if it has not come by the deadline. Otherwise it does not count."""


class AlgorithmSettings(Body):
    """A name, with that algorithm's options beside it."""

    model_config = ConfigDict(extra="allow")
    name: Label


def _arms_by_name(arms: Any) -> Any:
    if not isinstance(arms, list | dict):
        raise ValueError("must be a list of names, or an object from name to settings")
    if len(arms) > limits.ARMS:
        raise ValueError(f"a problem has at most {limits.ARMS:,} arms")
    if isinstance(arms, dict):
        return arms
    if not all(isinstance(name, str) for name in arms):
        raise ValueError('names must be text; put a number or an object in the arm\'s "value"')
    for name, count in Counter(arms).most_common(1):
        if count > 1:
            raise ValueError(f"{name[:200]!r} is listed twice")
    return {name: {} for name in arms}


_Arms = Annotated[
    dict[Label, ArmSettings],
    BeforeValidator(_arms_by_name, json_schema_input_type=Labels | dict[Label, ArmSettings]),
]
# One change may remove every metric, and add as many.
_Metrics = Annotated[dict[Label, OtherMetric | None], Field(max_length=2 * limits.METRICS)]
_Algorithm = Annotated[
    AlgorithmSettings,
    BeforeValidator(
        lambda algorithm: {"name": algorithm} if isinstance(algorithm, str) else algorithm,
        json_schema_input_type=Label | AlgorithmSettings,
    ),
]


class ProblemSettings(Body):
    """Only the settings that are named change; null restores a default."""

    feedback: _FeedbackName | None = None
    metric: Metric | None = None
    algorithm: _Algorithm | None = None
    range: Annotated[list[Number], Field(min_length=2, max_length=2)] | None = None
    clip: bool | None = None
    deadline: DeadlineSettings | Literal["never"] | None = None
    sticky_seconds: _Seconds | None = None
    retention_days: Annotated[float, Field(gt=0, le=limits.LONGEST_DAYS)] | None = None
    choose: Annotated[int, Field(ge=1, le=limits.ARMS)] | None = None
    """Choose this many arms in each decision."""
    switching_cost: Annotated[Number, Field(ge=0)] | None = None
    """What a change of arm costs, in the units of the outcome."""
    pool_segments: bool | None = None
    """Segments share their evidence. It is on for a new problem whose algorithm can."""
    metrics: _Metrics | None = None
    """Other numbers that feedback may carry, by name. Those that are not named stay as they are."""
    experiment: ExperimentSettings | None = None
    """Find the best arm, and say when it is found."""
    seed: Annotated[int, Field(ge=-(2**64), le=2**64)] | Label | None = None
    """Fixes the draws, for tests. It is never returned."""


class Declaration(ProblemSettings):
    """It has either `arms` or `parameters`."""

    arms: _Arms = Field(default_factory=dict)
    parameters: Parameters | None = None
    """Ranges to tune. Each one that is named is replaced whole."""

    @model_validator(mode="after")
    def _has_something_to_choose(self) -> Self:
        if ("arms" in self.model_fields_set) == (self.parameters is not None):
            raise ValueError("send exactly one of arms and parameters")
        return self


class Amendment(ProblemSettings):
    add_arms: _Arms | None = None
    arms: Annotated[dict[Label, ArmSettings], Field(max_length=limits.ARMS)] | None = None
    remove_arms: Labels | None = None
    parameters: Omittable[ParameterChanges] = None
    """Only the fields that are named change. Null in place of a parameter removes it."""


class ResetRequest(Body):
    # It takes neither null nor "", so a caller's unset variable cannot reset every segment.
    segment: LongIdentifier = ""
    """The one segment to forget. Leave it out to forget them all."""


class ConcludeRequest(Body):
    winner: Omittable[Label] = None
    """The arm that everyone gets from now on. Leave it out to take the verdict's."""


class VoidSettings(Body):
    """The decisions that match all that is named. This cannot be undone."""

    start: Omittable[Moment] = Field(None, alias="from")
    """Made at this time or later."""
    stop: Omittable[Moment] = Field(None, alias="to")
    """Made before this time."""
    arm: Omittable[Label] = None
    """Those that show this arm's outcome."""

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("must have at least one of from, to and arm")
        if self.start and self.stop and self.start >= self.stop:
            raise ValueError("from must be before to")
        return self


class RelearnRequest(Body):
    void: VoidSettings | None = None
    """First mark these decisions as never to be learned or reported."""
    since: Moment | None = None
    """Learn only the decisions made from this time on. Reports keep the earlier ones."""
