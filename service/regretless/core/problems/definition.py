"""A problem as it is stored: its settings and its arms.

A field at its default is not stored, so a default must never change, and an older release can read
every problem that uses nothing new. One that does use something new is refused, and stays whole.
"""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from regretless.core.schemas.fields import Combine, Metric
from regretless.core.schemas.parameters import Scalar


class _Stored(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Deadline(_Stored, frozen=True):
    seconds: float
    default: float | None = None
    combine: Combine | None = None


class Experiment(_Stored, frozen=True):
    control: str | None = None
    """An arm's name. While there is no such arm, the first one stands in."""
    share: float = 1.0
    tolerance: float = 0.0
    roll_out: bool = False


class Ruling(_Stored, frozen=True):
    winner: int
    """An arm's id."""
    decisions: int
    time: int


class ExperimentRun(_Stored, frozen=True):
    """How far a problem's latest experiment has come."""

    number: int = 0
    """Rises when an experiment begins afresh, so that earlier decisions do not count in it."""
    verdict: Ruling | None = None
    conclusion: Ruling | None = None

    @property
    def ruling(self) -> Ruling | None:
        return self.conclusion or self.verdict


class MetricSettings(_Stored, frozen=True):
    """Of a number that is measured beside the objective."""

    at_least: float | None = None
    at_most: float | None = None
    default: float | None = None

    @property
    def is_limited(self) -> bool:
        return self.at_least is not None or self.at_most is not None


class Parameter(_Stored, frozen=True):
    """Either a range or a list of choices."""

    low: float | None = None
    high: float | None = None
    log: bool = False
    integer: bool = False
    choices: tuple[Scalar, ...] | None = None
    start: Scalar | None = None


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
    parameters: dict[str, Parameter] | None = None
    choose: int | None = None
    switching_cost: float | None = None
    pool_segments: bool = False
    pooling_run: int = 0
    """How often pooling has been turned off. What was pooled before that is stale."""
    metrics: dict[str, MetricSettings] = {}
    experiment: Experiment | None = None
    experiment_run: ExperimentRun = ExperimentRun()
    """The service sets it. It is kept here so that a list of problems can show it."""

    @property
    def testing_share(self) -> float:
        """The part of the traffic that seeks a verdict. After one, the learner has it all."""
        is_running = self.experiment_run.ruling is None
        return self.experiment.share if self.experiment and is_running else 0.0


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

    def with_run(self, run: ExperimentRun) -> "Definition":
        return replace(self, settings=replace(self.settings, experiment_run=run))
