"""What the service answers. Parsing ignores unknown fields, so that a newer service still works."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

Json = dict[str, Any]

# Recognisable on its own, because callers often keep only the id until the outcome is known.
FALLBACK_ID = "regretless-fallback"


@dataclass(frozen=True, slots=True)
class Choice:
    """One arm of a slate or a duel."""

    arm: str
    value: Any
    probability: float


@dataclass(frozen=True, slots=True)
class Decision:
    """The arm to play. For a slate or a duel, that is the first of `choices`."""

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
        """Whether the service was down, and this is the caller's own fallback."""
        return self.assignment == "fallback"


@dataclass(frozen=True, slots=True)
class Receipt:
    """What became of one feedback. `skipped` is the feedback of a fallback, which is not sent."""

    status: Literal["applied", "duplicate", "held", "late", "skipped"]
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

    @classmethod
    def parse(cls, name: str, reply: Json) -> Self:
        return cls(
            name,
            reply["arms"],
            reply["feedback"],
            reply["metric"],
            reply["learned"],
            reply["distribution"],
            reply.get("warnings", []),
            reply,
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
        tuple(Choice(c["arm"], c.get("value"), c["probability"]) for c in choices)
        if choices
        else (),
    )


def parse_receipt(reply: Json) -> Receipt:
    return Receipt(reply["status"], bool(reply.get("clipped")), tuple(reply.get("missing") or ()))


def fallback_decision(problem: str, fallback: str | Sequence[str], value: Any) -> Decision:
    if isinstance(fallback, str):
        return Decision(problem, FALLBACK_ID, fallback, value, 1.0, "fallback", {fallback: 1.0})
    values = value or [None] * len(fallback)
    choices = tuple(Choice(*pair, 1.0) for pair in zip(fallback, values, strict=False))
    weights = dict.fromkeys(fallback, 1 / len(fallback))
    return Decision(problem, FALLBACK_ID, fallback[0], values[0], 1.0, "fallback", weights, choices)
