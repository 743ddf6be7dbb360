"""A problem as it is stored: its settings and its arms.

A field at its default is not stored, so a default must never change, and an older release can read
every problem that uses nothing new. One that does use something new is refused, and stays whole.
"""

from typing import Any, Literal

from msgspec import Struct

from regretless.core.schemas.fields import Combine, Metric


class _Stored(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Deadline(_Stored, frozen=True):
    seconds: float
    default: float | None = None
    combine: Combine | None = None


class Settings(_Stored, frozen=True):
    feedback: str
    metric: Metric = "loss"
    algorithm: dict[str, Any] = {}
    """The name, and every option that the learner had when the problem was made."""
    range: tuple[float, float] | None = None
    clip: bool = False
    deadline: Deadline | Literal["never"] | None = None
    sticky_seconds: float = 30 * 86_400.0
    retention_days: float | None = None
    choose: int | None = None
    switching_cost: float | None = None


class Arm(_Stored, frozen=True):
    id: int
    """Never reused, so a decision's arm cannot be mistaken for a later one."""
    name: str
    value: str | None = None
    """JSON text."""
    prior: float = 1.0
    paused: bool = False
    min_share: float = 0.0
    max_share: float = 1.0
    features: tuple[float, ...] | None = None
    reveals: tuple[str, ...] = ()


class Roster(_Stored, frozen=True):
    live: tuple[Arm, ...] = ()
    """In order of id. An arm's place here is its position in the learner."""
    removed: tuple[Arm, ...] = ()
    """The latest to be removed, in order, until the store moves them to its archive."""
    archived: int = 0
    """How many were removed before those."""
    replaced: tuple[Arm, ...] = ()
    """Arms with the values that they had before a change, until the store archives those too."""


class Definition(Struct, frozen=True):
    settings: Settings
    roster: Roster
    secret: str
    """Keys the draws. It must reach no reply and no log."""
    generation: int = 0
    """Rises with each reset and each relearn. Only this generation's learners serve."""
    next_generation: int = 0
    """While a relearn is under way: the generation that it builds. Otherwise 0."""
    is_relearned: bool = False
    """A relearn has begun since the last reset, and so has undone it."""

    @property
    def is_rebuilding(self) -> bool:
        """A relearn is under way, and no reset has overtaken the generation that it builds."""
        return self.next_generation > self.generation
