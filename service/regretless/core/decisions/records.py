"""A row of the log: what was chosen, and what came of it."""

from collections.abc import Sequence

import msgspec
import numpy as np
from msgspec import Struct

from regretless.core.errors import damaged, unreadable
from regretless.core.problems.arm_sets import ArmSet
from regretless.core.schemas.fields import Combine
from regretless.core.schemas.parameters import Point
from regretless.learners.interface import Note, Positions

_DOUBLE = np.dtype("<f8")

UNKNOWN_DIGEST = ""
"""Of a restored decision: the log does not say whether its request named the eligible arms."""

_STATUSES = frozenset(("pending", "held", "applied", "defaulted", "void"))
_REMEDY = "Restore a backup to get it back."


class _Record(Struct, array_like=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """Stored by position, so a new field goes at the end, with a default."""


class Choice(_Record):
    """What was chosen, and all that its feedback will need. It is fixed at select."""

    arms: list[int]
    probabilities: list[float] | None
    """As really played. None for history that did not record them."""
    eligible: ArmSet
    note_numbers: tuple[float, ...] = ()
    note_by_arm: bytes = b""
    """Little-endian doubles, one for each eligible arm."""
    default: float | None = None
    combine: Combine | None = None
    generation: int = 0
    """Under a deadline: how many resets came before it."""
    eligible_digest: str | None = None
    """A digest of the request's `eligible`, to tell a retry from a reused id."""
    metadata: str | None = None
    context: dict[str, float | str] | None = None
    distribution: bytes = b""
    """Kept when the reply showed it, so that a retry shows the same."""
    segment_reset_at: int = 0
    """Under a deadline: when its segment had last been reset."""
    count: int = 1
    """How many identical imported rounds it stands for."""
    value_versions: Sequence[str] = ()
    """Of the values that were served, one for each of `arms`. Empty if they are not known."""
    slot_probabilities: list[float] | None = None
    """If the arms' order matters: the chance of each to be just where it is."""
    experiment_run: int = 0
    """The number of the experiment that it is part of, if any. It then keeps its `distribution`."""
    value: Point | None = None
    """What was served, if it is this decision's own and not its arm's."""

    def had_other_eligible(self, digest: str | None) -> bool:
        return self.eligible_digest not in (digest, UNKNOWN_DIGEST)

    def keep_note(self, note: Note) -> None:
        self.note_numbers = note.numbers
        if note.by_arm is not None:
            self.note_by_arm = note.by_arm.astype(_DOUBLE, copy=False).tobytes()

    def note(self, places: Positions | slice = slice(None)) -> Note:
        """The learner's note, for those places among the eligible arms."""
        if not self.note_by_arm:
            return Note(self.note_numbers)
        return Note(self.note_numbers, np.frombuffer(self.note_by_arm, _DOUBLE)[places])


class Event(_Record):
    """One feedback, in the user's units and before any clipping."""

    time: int
    arms: list[int]
    values: list[float]
    actual: float | None = None
    id: str | None = None
    late: bool = False
    metadata: str | None = None
    retry_id: str | None = None
    null_arms: list[int] = []
    """Arms reported as null, which the deadline's default must leave alone."""
    gradient: dict[str, float] | None = None

    @property
    def key(self) -> str | None:
        return self.id or self.retry_id

    def agrees_with(self, other: "Event") -> bool:
        if self.gradient != other.gradient:
            return False
        return (self.arms, self.values, self.actual) == (other.arms, other.values, other.actual)


class Reading(_Record):
    """One of the problem's other metrics, for one decision."""

    sent: float | None
    counted: float | None = None
    """What was sent, or the default if that came late or never. None until the deadline."""
    key: str | None = None
    """By which a retry is known after the decision's unit has moved on."""


class Outcome(_Record):
    """What has come of a decision so far."""

    events: list[Event]
    own: float | None = None
    """The outcome of the service's own play, where the events alone do not give it."""
    changed: bool = False
    """Learning this made the learner conclude that the world had changed."""
    is_unanswered_foregone: bool = False
    """It was foregone, and was settled with no feedback, so it does not count as learned."""
    change_began: int | None = None
    """If `changed`: when. Release 0.1.0 left it out, and the decision's time stands in."""
    metrics: dict[str, Reading] = {}
    provisional: float | None = None
    """While it is held in an experiment: its result so far, as the totals have it."""

    def counted_metrics(self) -> dict[str, float]:
        return {name: at.counted for name, at in self.metrics.items() if at.counted is not None}


class Result(Struct, gc=False):
    """Values of the feedback model's measure: from one feedback, or for a whole decision."""

    arms: list[int]
    values: list[float]
    actual: float | None = None
    """What the values were predicting, if they are predictions."""
    null_arms: Sequence[int] = ()
    """Arms reported as null."""
    gradient: dict[str, float] | None = None
    """By parameter. With one, there may be no values."""

    def by_arm(self) -> dict[int, float]:
        return dict(zip(self.arms, self.values, strict=True))


class Decision(Struct, array_like=True, gc=False):
    problem_id: int
    id: str
    time: int
    segment: str
    """Empty for no segment."""
    status: str
    """One of `_STATUSES`. `read` checks that, so that one damaged row cannot fail a bulk read."""
    choice: str
    outcome: str | None = None
    due: int | None = None
    """When the deadline falls. None once it is settled, or if there is none."""
    unit: str | None = None
    sticky: int = 0
    """1 while this is its unit's current decision."""
    imported: int | None = None
    """For a round that had no select: when it was received."""
    previous: str | None = None
    """The decision that its unit had before."""

    @property
    def is_settled(self) -> bool:
        return self.status in ("applied", "defaulted")

    @property
    def received(self) -> int:
        """When it entered the log."""
        return self.imported or self.time

    def read(self) -> tuple[Choice, Outcome]:
        try:
            if self.status in _STATUSES:
                outcome = _decode_outcome(self.outcome) if self.outcome else Outcome([])
                return _decode_choice(self.choice), outcome
        except msgspec.DecodeError as error:
            raise unreadable(f"decision {self.id!r}", error, _REMEDY) from None
        raise damaged(f"decision {self.id!r}", _REMEDY)


_decode_choice = msgspec.json.Decoder(Choice).decode
_decode_outcome = msgspec.json.Decoder(Outcome).decode
_encode = msgspec.json.Encoder().encode


def change_began(decision: Decision, outcome: Outcome) -> int:
    return decision.time if outcome.change_began is None else outcome.change_began


def as_text(record: Choice | Outcome) -> str:
    return _encode(record).decode()
