"""A record of the log, as /restore/batch takes it back. docs/api.md explains each field."""

from typing import Annotated, Literal

from pydantic import Field

from regretless.core import limits
from regretless.core.schemas.fields import (
    Body,
    Combine,
    Identifier,
    Label,
    Labels,
    LongIdentifier,
    MetadataText,
    Moment,
    Number,
    ProblemName,
)
from regretless.core.schemas.parameters import Values
from regretless.core.schemas.requests import Context, Count, Outcomes

# A learner's own probabilities can be smaller than imported ones may, and pass 1 by rounding.
_Probability = Annotated[float, Field(ge=1e-15, le=1 + limits.SHARE_TOLERANCE)]
_Share = Annotated[float, Field(ge=0, le=1 + limits.SHARE_TOLERANCE)]
_Version = Annotated[str, Field(pattern=r"^v[0-9a-f]{8}$")]
_FOR_EACH_ARM = Field(max_length=limits.ARMS, fail_fast=True)


class LoggedChoice(Body):
    arm: Label | None = None
    probability: _Probability | None = None
    value_version: _Version | None = None


class LoggedSlot(LoggedChoice):
    slot_probability: _Probability | None = None


class LoggedEvent(Outcomes):
    time: Moment
    event_id: Identifier | None = None
    retry_id: Identifier | None = None
    late: bool = False
    metadata: MetadataText = None


class LoggedDeadline(Body):
    default: Number
    combine: Combine | None = None
    due: Moment | None = None


class LoggedNote(Body):
    algorithm: Label
    numbers: Annotated[list[float], _FOR_EACH_ARM]
    by_arm: Annotated[list[_Share], _FOR_EACH_ARM] | None = None


class LogRecord(Outcomes, LoggedChoice):
    problem: ProblemName
    """The problem to restore it to."""
    decision_id: Identifier
    time: Moment
    status: Literal["pending", "held", "applied", "defaulted", "late", "void"]
    segment: LongIdentifier | None = None
    unit: LongIdentifier | None = None
    value: Values | None = None
    eligible: Labels | None = None
    choices: Annotated[list[LoggedSlot], _FOR_EACH_ARM] | None = None
    context: Context | None = None
    metadata: MetadataText = None
    distribution: dict[Label, _Share] | None = None
    answered_at: Moment | None = None
    events: Annotated[list[LoggedEvent], Field(max_length=limits.EVENTS, fail_fast=True)] | None = (
        None
    )
    deadline: LoggedDeadline | None = None
    imported: bool | None = None
    count: Count | None = None
    metrics: dict[Label, Number | None] | None = None
    late_metrics: dict[Label, Number] | None = None
    change_began: Moment | None = None
    replaced_arms: Labels | None = None
    note: LoggedNote | None = None
