"""The reply of GET /problems/{name}/report. A figure is null where the data does not give it."""

from typing import Literal

from msgspec import Struct, field

from regretless.core.experiments.results import Verdict
from regretless.core.schemas.parameters import Point, Scalar
from regretless.core.schemas.replies import Notice
from regretless.learners.experiment import Lift

Interval = tuple[float, float]
ArmState = Literal["active", "paused", "removed"]


class Counts(Struct):
    decisions: int
    learned: int
    pending: int
    """Not learned yet: waiting for feedback, or for a deadline."""
    defaulted: int
    late: int
    self_duels: int
    """Duels of an arm with itself that had no vote. They are neither learned nor pending."""
    void: int
    """Decisions that a relearn made void. They are neither learned nor pending."""
    unweighted: int
    """Outcomes left out of the estimates: with no probability, or of an ineligible arm."""


class ArmReport(Struct):
    arm: str
    state: ArmState
    share: float | None
    picks: float
    rounds: int
    """The learned rounds in which it was eligible."""
    outcomes: int
    unweighted: int
    mean: float | None
    """Weighted by the logged probabilities."""
    interval: Interval | None
    enough_data: bool
    plain_mean: float | None
    """Of all its outcomes. It misleads when the world drifts."""


class Comparison(Struct):
    against: list[str]
    """The rival arms. Empty for an even split, or when there is not enough data to name any."""
    exact: bool
    """Otherwise it is an estimate."""
    enough_data: bool
    rounds: int
    total: float | None
    per_round: float | None
    interval: Interval | None
    """Of `total`. An exact figure has none."""


class Curve(Struct):
    """A running total at the end of each step."""

    total: list[float | None]
    low: list[float | None]
    high: list[float | None]


class ShareSeries(Struct):
    arm: str | None
    """Null for all the other arms together."""
    shares: list[float | None]


class History(Struct):
    step_seconds: int
    times: list[str]
    """When each step starts."""
    decisions: list[int]
    outcome: list[float | None]
    """The service's own mean outcome in each step."""
    shares: list[ShareSeries]
    gain: Curve
    regret: Curve


class Change(Struct):
    """The learner concluded that the world had changed, `count` times within this step."""

    start: str = field(name="from")
    stop: str = field(name="to")
    count: int


class Switches(Struct):
    """Among the latest `decisions` of the range."""

    decisions: int
    switches: int
    cost: float


class ArmMetric(Struct):
    outcomes: int
    mean: float | None
    """Weighted by the logged probabilities."""
    interval: Interval | None


class MetricReport(Struct):
    outcomes: int
    mean: float | None
    """Over the service's own decisions, which is what a limit is on."""
    at_least: float | None
    at_most: float | None
    arms: dict[str, ArmMetric]


class Provisional(Struct):
    """An arm's decisions that still await their deadline. No verdict rests on them."""

    waiting: int
    answered: int
    """Those that have had feedback."""
    mean: float
    """As if their deadlines fell now."""


class Effect(Struct):
    """What one parameter does to the outcome, with the others as recommended."""

    values: list[Scalar]
    mean: list[float]
    """The estimated outcome at each of `values`."""
    low: list[float]
    high: list[float]
    size: float | None
    """The gap between the best and the worst of those means."""
    slope: float | None
    """Under gradient feedback, in place of the rest: the mean of the recent gradients."""


class Report(Struct):
    problem: str
    kind: str
    measure: str
    better: Literal["lower", "higher"]
    start: str | None = field(name="from")
    stop: str | None = field(name="to")
    """The range that the figures cover. A note says so if it is wider than was asked."""
    segment: str | None
    counts: Counts
    outcome: float | None
    """The service's own mean outcome."""
    arms: list[ArmReport]
    gain: Comparison
    """Positive when the service did better."""
    regret: Comparison
    """Positive when the best arm in hindsight would have done better."""
    changes: list[Change]
    switches: Switches | None
    history: History
    notes: list[Notice]
    warnings: list[Notice]
    """About the whole problem's latest traffic, whatever the range and segment."""
    metrics: dict[str, MetricReport] = {}
    verdict: Verdict | None = None
    lifts: dict[str, Lift] | None = None
    """These two are of the whole experiment, whatever the range and segment."""
    provisional: dict[str, Provisional] | None = None
    recommended: Point | None = None
    effects: dict[str, Effect] | None = None
    """For a problem with parameters, by name. It has no `arms`, and so no gain or regret."""
