"""What the service answers. Parsing ignores unknown fields, so that a newer service still works."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self, get_args

Json = dict[str, Any]

# The id of every fallback decision. The id alone must show that it is one, because callers often
# keep nothing else until the outcome is known.
FALLBACK_ID = "regretless-fallback"

# The `arm` of every decision of a problem with parameters. What was chosen is in its `value`.
POINT = "point"

_Status = Literal["applied", "duplicate", "held", "late", "skipped"]
_STATUSES = get_args(_Status)


@dataclass(frozen=True, slots=True)
class Choice:
    """One arm of a slate or a duel."""

    arm: str
    value: Any
    probability: float
    slot_probability: float | None = None
    """In a slate: the chance of this arm in this slot, where `probability` is that of any slot."""


@dataclass(frozen=True, slots=True)
class Decision:
    """The arm to play. For a slate or a duel, that is the first of `choices`.

    For a problem with parameters, `value` has the one to use for each.
    """

    problem: str
    decision_id: str
    arm: str
    value: Any = None
    probability: float = 1.0
    assignment: Literal["new", "repeated", "reassigned", "fallback"] = "new"
    distribution: Mapping[str, float] | None = None
    choices: tuple[Choice, ...] = ()

    @property
    def is_fallback(self) -> bool:
        """Whether the service gave no decision, and this is the caller's own fallback."""
        return self.assignment == "fallback"


@dataclass(frozen=True, slots=True)
class Receipt:
    """What became of one feedback. `skipped` is the feedback of a fallback, which is not sent."""

    status: _Status
    clipped: bool = False
    missing: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Segment:
    segment: str
    learned: int


@dataclass(frozen=True, slots=True)
class Problem:
    """A problem and what it has learned. `details` is the whole reply, with every setting."""

    name: str
    arms: Mapping[str, Json]
    feedback: str
    metric: str
    learned: int
    distribution: Mapping[str, float]
    warnings: Sequence[Json]
    details: Json = field(repr=False)
    relearning: Json | None = None
    """The progress of a relearn that is under way."""
    relearned: Json | None = None
    """The same, once it has finished."""
    verdict: Json | None = None
    lifts: Mapping[str, Json] | None = None
    """For an experiment: each arm against the control."""
    parameters: Mapping[str, Json] | None = None
    """In place of `arms`, for a problem that tunes ranges."""
    recommended: Json | None = None
    """The best value known for each of those."""

    @classmethod
    def parse(cls, reply: Json) -> Self:
        return cls(
            reply["name"],
            reply["arms"],
            reply["feedback"],
            reply["metric"],
            reply["learned"],
            reply["distribution"],
            reply.get("warnings", []),
            reply,
            reply.get("relearning"),
            reply.get("relearned"),
            reply.get("verdict"),
            reply.get("lifts"),
            reply.get("parameters"),
            reply.get("recommended"),
        )


def parse_decision(reply: Json) -> Decision:
    choices = reply.get("choices")
    return Decision(
        reply["problem"],
        reply["decision_id"],
        reply["arm"],
        reply.get("value"),
        reply["probability"],
        reply["assignment"],
        reply.get("distribution"),
        tuple(
            Choice(c["arm"], c.get("value"), c["probability"], c.get("slot_probability"))
            for c in choices
        )
        if choices
        else (),
    )


def parse_receipt(reply: Json) -> Receipt:
    if reply["status"] not in _STATUSES:  # Many other servers answer {"status": "ok"}.
        raise ValueError("not the status of a feedback")
    return Receipt(reply["status"], bool(reply.get("clipped")), tuple(reply.get("missing") or ()))
