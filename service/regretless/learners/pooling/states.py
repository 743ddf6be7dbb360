"""What pooling keeps beside the plain learners' states."""

from typing import Any

from msgspec import Struct

from regretless.learners.interface import Positions, State


class Pool(State, frozen=True):
    """What all segments share, beside the parent."""

    outcomes: float

    @staticmethod
    def empty(arms: int) -> "Pool":
        return Pool(0.0)

    def carried(self, origin: Positions) -> "Pool":
        return self


class Tie(State, frozen=True):
    """How one segment stands to the parent."""

    outcomes: float

    def carried(self, origin: Positions) -> "Tie":
        return self


class Pooled(Struct, frozen=True):
    """One segment, and what it shares with the others."""

    parent: Any
    """A state of the learner, which all segments teach."""
    pool: Pool
    state: Any
    """The segment's own state of the learner."""
    tie: Tie | None
    """None until the segment has learned in the pool."""
