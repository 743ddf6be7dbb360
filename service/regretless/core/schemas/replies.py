"""What /select and /feedback answer, and the notices in other replies."""

from typing import Any, Literal

from msgspec import Struct

Assignment = Literal["new", "repeated", "reassigned"]
FeedbackStatus = Literal["applied", "duplicate", "held", "late"]


class Chosen(Struct, omit_defaults=True, gc=False):
    arm: str
    value: Any
    probability: float
    slot_probability: float | None = None
    """In a slate: the chance of this arm in this slot, where `probability` is that of any slot."""


class SelectReply(Struct, omit_defaults=True, gc=False):
    """With `choices`, the top-level arm, value and probability are those of the first."""

    problem: str
    decision_id: str
    arm: str
    value: Any
    probability: float
    assignment: Assignment
    choices: list[Chosen] | None = None
    distribution: dict[str, float] | None = None


class FeedbackReply(Struct, omit_defaults=True, gc=False):
    status: FeedbackStatus
    clipped: bool = False
    missing: list[str] = []


class Notice(Struct):
    code: str
    detail: str
