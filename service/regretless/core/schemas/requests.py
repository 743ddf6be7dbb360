"""The bodies of /select and /feedback."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from regretless.core import limits
from regretless.core.schemas.fields import (
    PRINTABLE_PATTERN,
    Body,
    Identifier,
    Label,
    Labels,
    LongIdentifier,
    MetadataText,
    Moment,
    Number,
    ProblemName,
)
from regretless.core.schemas.parameters import Slopes, Values


def _as_features(context: Any) -> Any:
    """A boolean is a number, and null is absent."""
    if not isinstance(context, dict):
        return context
    if len(context) > limits.CONTEXT_NAMES:
        raise ValueError(f"takes at most {limits.CONTEXT_NAMES} names")
    return {
        name: float(value) if isinstance(value, bool) else value
        for name, value in context.items()
        if value is not None
    }


_ContextNumber = Annotated[float, Field(ge=-1e30, le=1e30)]
_ContextText = Annotated[str, Field(max_length=limits.LABEL, pattern=PRINTABLE_PATTERN)]
ContextValue = _ContextNumber | _ContextText
Context = Annotated[
    dict[Label, ContextValue],
    BeforeValidator(
        _as_features,
        json_schema_input_type=dict[Label, ContextValue | bool | None],
    ),
]
Count = Annotated[int, Field(ge=1, le=limits.COUNT)]
Metrics = Annotated[dict[Label, Number | None], Field(max_length=limits.METRICS)]
_ByArm = dict[Label, Number | None]


class SelectRequest(Body):
    problem: ProblemName
    decision_id: Identifier | None = None
    """Your own id for the decision. Sending it again returns the same decision."""
    unit: LongIdentifier | None = None
    """A user or conversation that keeps its decision. In place of `decision_id`."""
    segment: LongIdentifier | None = None
    """A separate learner inside the problem."""
    eligible: Labels | None = None
    """Only these arms may be chosen now."""
    context: Context | None = None
    """Named numbers and strings, for the `contextual` algorithm."""
    include_distribution: bool = False
    metadata: MetadataText = None
    """Any JSON. It is only logged."""


class _Subject(Body):
    problem: ProblemName
    decision_id: Identifier | None = None
    unit: LongIdentifier | None = None
    """Stands for that unit's current decision."""
    round_id: Identifier | None = None
    """Your own id for a round that had no select."""


class Outcomes(Body):
    """Each feedback model takes some of these fields, and refuses the others."""

    loss: Number | None = None
    reward: Number | None = None
    losses: _ByArm | None = None
    rewards: _ByArm | None = None
    winner: Label | None = None
    tie: bool | None = None
    predictions: _ByArm | None = None
    actual: Number | None = None
    gradient: Slopes | None = None
    """The outcome's slope along each parameter, in that parameter's own units."""

    def outcome_fields(self) -> set[str]:
        """The names of those that were sent with a value. A flag that is false has none."""
        sent = self.model_fields_set & _OUTCOME_FIELDS
        return {
            at for at in sent if (value := getattr(self, at)) is not None and value is not False
        }


_OUTCOME_FIELDS = frozenset(Outcomes.model_fields)
_OF_A_ROUND = ("segment", "arm", "value", "probability", "context", "eligible", "count")


class FeedbackRequest(Outcomes, _Subject):
    metrics: Metrics | None = None
    """The problem's other metrics, with the outcome or without it. A null is not sent yet."""
    event_id: Identifier | None = None
    """Tells a decision's outcomes apart under `deadline.combine`."""
    retry_id: Identifier | None = None
    """For SDKs: stands for `event_id` where one is needed, but does not claim a new outcome."""
    metadata: MetadataText = None

    segment: LongIdentifier | None = None
    occurred_at: Moment | None = None
    """With `unit`: picks the decision that it had then. With `round_id`: the round's time."""
    arm: Label | None = None
    value: Values | None = None
    """With `round_id`, for a problem with parameters: what was tried."""
    probability: Annotated[float, Field(ge=limits.SMALLEST_PROBABILITY, le=1)] | None = None
    context: Context | None = None
    eligible: Labels | None = None
    """With `round_id`: the arms that could have been chosen. By default, those not paused now."""
    count: Count | None = None
    """With `round_id` and no `probability`: how many times the arm had this outcome."""

    @model_validator(mode="after")
    def _names_one_round(self) -> Self:
        if (self.decision_id, self.unit, self.round_id).count(None) != 2:
            raise ValueError("send exactly one of decision_id, unit and round_id")
        if self.occurred_at is not None and self.decision_id is not None:
            raise ValueError("occurred_at goes only with unit or round_id")
        if self.round_id is None:
            for field in _OF_A_ROUND:
                if getattr(self, field) is not None:
                    raise ValueError(f"{field} goes only with round_id; a decision knows its own")
        elif self.probability is not None and self.count not in (None, 1):
            raise ValueError("count is for totals, which have no probability; send one of the two")
        return self
