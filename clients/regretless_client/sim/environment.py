"""What the simulator plays against. Arms are positions here, and rounds count from 0."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from regretless_client.sim.regret import Floats, Regret

Fields: TypeAlias = dict[str, Any]
Context: TypeAlias = Mapping[str, float | str]


@dataclass(frozen=True)
class Move:
    """A player's decision in one round."""

    arms: Sequence[int]
    """One arm, or those of a slate or a duel in the order of the reply."""
    distribution: Floats | None = None
    """Over all arms. Present for a blend, and when the episode `needs_distribution`."""
    value: Mapping[str, Any] | None = None
    """In place of arms, where the environment has parameters."""


class Episode(ABC):
    """One player's run. Each round is played once, in order."""

    needs_distribution = False

    def context(self, round: int) -> Context | None:
        return None

    def segment(self, round: int) -> str | None:
        return None

    def eligible(self, round: int) -> Sequence[int] | None:
        """None when every arm may be chosen."""
        return None

    @abstractmethod
    def play(self, round: int, move: Move) -> Fields:
        """Record the move, and return the outcome as the fields of POST /feedback."""

    @abstractmethod
    def regret(self) -> Regret:
        """Score the run, once every round has been played."""

    def figures(self, described: Fields) -> dict[str, float]:
        """What else this world measures, by heading. NaN is a figure that the run did not give.

        `described` is the problem as GET shows it at the end, and empty for a local baseline.
        """
        return {}


@dataclass(frozen=True, kw_only=True, eq=False)
class Environment(ABC):
    """A world, before its length and its seed are chosen."""

    summary: str
    arms: tuple[str, ...]
    loss_range: tuple[float, float] = (0.0, 1.0)
    """Given to the learners that need a range."""
    feedbacks: tuple[str, ...] = ("bandit", "full")
    """The values of a problem's `feedback` that it can serve, the default first."""
    algorithm: str = "auto"
    """The name of the service's learner that is meant for this environment."""
    picks: int = 1
    """Arms in one decision."""
    delay: int = 0
    """Decisions made between a decision and its feedback, unless the user says otherwise."""
    length: int | None = None
    """The number of rounds, if it is a recording."""
    bounds_apply: bool = False
    """Whether the published worst-case bounds hold for the regret that it reports."""

    @property
    def parameters(self) -> Mapping[str, Mapping[str, Any]]:
        """In place of `arms`, as a problem declares them."""
        return {}

    def settings(self, feedback: str) -> Fields:
        """The body of PUT /problems/{name}, less `algorithm`, `range` and `seed`."""
        return {"arms": list(self.arms), "feedback": feedback}

    @abstractmethod
    def start(self, rounds: int, seed: int, feedback: str) -> Episode:
        """Start one run. Runs with the same seed get the same random outcomes."""


def numbered_arms(count: int) -> tuple[str, ...]:
    return tuple(f"arm-{number}" for number in range(1, count + 1))
