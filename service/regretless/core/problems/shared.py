"""What a problem learns from all its segments together.

Each such state is stored, cached, reset and relearned just as a segment's learner is, under a name
that no segment can have. A problem has only those that its settings call for.
"""

from collections.abc import Callable
from typing import Any, Generic, Protocol, Self, TypeVar

from regretless.core.problems.definition import Settings
from regretless.learners import pooling
from regretless.learners.codec import Format
from regretless.learners.constraints import TrackedMeans, Usage
from regretless.learners.experiment import Evidence
from regretless.learners.interface import Learner, Positions, State, Upgrade

# A segment's name holds no control character.
PARENT = "\tparent learner"
POOL = "\tpool"
EXPERIMENT = "\texperiment"
METRICS = "\tmetrics"


def is_segment(name: str) -> bool:
    """Whether it is a user's named segment, and so counts towards the limit."""
    return name >= " "


class Keeper(Format, Protocol):
    """All that storage asks of a learner."""

    def start(self) -> Any: ...

    def adapt(self, state: Any, origin: Positions) -> Any: ...

    def state_bytes(self, state: Any) -> int: ...


class RunEvidence(State, frozen=True):
    run: int
    """The number of the experiment that it is for."""
    decisions: int
    evidence: Evidence

    def carried(self, origin: Positions) -> "RunEvidence":
        return RunEvidence(self.run, self.decisions, self.evidence.carried(origin))


class Usages(State, frozen=True):
    by_metric: dict[str, Usage]
    objective: TrackedMeans
    """The arms' losses, against which their usage is traded."""

    def carried(self, origin: Positions) -> "Usages":
        by_metric = {name: each.carried(origin) for name, each in self.by_metric.items()}
        return Usages(by_metric, self.objective.carried(origin))


class _Carried(Protocol):
    def carried(self, origin: Positions) -> Self: ...


S = TypeVar("S", bound=_Carried)


class _StateKeeper(Generic[S]):
    """For a state that follows a change of arms by itself."""

    state_version = 1
    upgrades: tuple[Upgrade, ...] = ()

    def __init__(self, state_type: type[S], start: Callable[[], S], size: int) -> None:
        self.state_type: Any = state_type
        self.start = start
        self._size = size

    def adapt(self, state: S, origin: Positions) -> S:
        return state.carried(origin)

    def state_bytes(self, state: S) -> int:
        return self._size


def keepers_of(settings: Settings, learner: Learner[Any, Any]) -> dict[str, Keeper]:
    arms, keepers = len(learner.setup.prior), dict[str, Keeper]()
    if settings.pool_segments:
        keepers[PARENT] = learner
        keepers[POOL] = _StateKeeper(pooling.Pool, lambda: pooling.Pool.empty(arms), 50 * arms)
    if settings.experiment:
        run = settings.experiment_run.number
        keepers[EXPERIMENT] = _StateKeeper(
            RunEvidence, lambda: RunEvidence(run, 0, Evidence.empty(arms)), 64 * arms**2
        )
    if settings.metrics:
        size = 150 * arms * (1 + len(settings.metrics))
        keepers[METRICS] = _StateKeeper(Usages, lambda: Usages({}, TrackedMeans.empty(arms)), size)
    return keepers
