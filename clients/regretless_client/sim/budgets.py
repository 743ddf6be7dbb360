"""Worlds with limits on the means of other metrics: a router under a budget, and a guardrail.

Regret is against the best mixture of arms that meets the limits, so overspending can make it
negative. Read it beside the use of the limits.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from regretless_client.sim.environment import (
    Context,
    Environment,
    Episode,
    Fields,
    Move,
    numbered_arms,
)
from regretless_client.sim.production import lognormal
from regretless_client.sim.regret import Floats, Regret

WINDOW = 1000
MEAN_USE, WINDOW_USE = "Use of limit", "Use in 1,000, p95"
HIGHEST_PRICE = 1000.0

# Of 28 language models, in the published results of MMLU-Pro (Wang et al., 2024; Apache-2.0).
ALL_ERROR_RATES = (
    *(0.7640, 0.6364, 0.8165, 0.4785, 0.6579, 0.3703, 0.4738, 0.5573, 0.6341, 0.7581),
    *(0.7119, 0.7019, 0.7077, 0.5801, 0.6006, 0.5843, 0.5065, 0.5276, 0.7346, 0.5780),
    *(0.7506, 0.7314, 0.6336, 0.3593, 0.2975, 0.6759, 0.5054, 0.5797),
)
# Gemini 1.5 Pro and Flash, Llama 3.1 70B Instruct, Qwen 1.5 110B and Llama 3.1 8B Instruct.
ERROR_RATES = tuple(ALL_ERROR_RATES[model] for model in (24, 23, 5, 16, 7))
# All prices are made up. Those of the 28 rise steeply with quality, and every third is a bargain.
PRICES = (5.0, 2.0, 3.0, 2.5, 0.2)
ALL_PRICES = 0.1 * np.exp(7 * (0.82 - np.array(ALL_ERROR_RATES))) * np.resize([0.6, 1.0, 1.6], 28)


@dataclass(frozen=True)
class Change:
    """From this fraction of the run on, an arm has another mean."""

    at: float
    series: str
    arm: int
    mean: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Budgeted(Environment):
    means: Mapping[str, ArrayLike]
    """Of `loss` and of each metric: one for each arm, or one such row for each type of request.
    An arm is not eligible where its loss is NaN.
    """
    limits: Mapping[str, Mapping[str, float]]
    sigmas: Mapping[str, float] = field(default_factory=lambda: {"cost": 0.5})
    """Of the series that are lognormal. The others are 0 or 1."""
    changes: Sequence[Change] = ()
    traffic: Sequence[float] = (1.0,)
    """Each type of request's share."""
    type_is: Literal["context", "segment"] | None = None
    reported: float = 1.0
    """The share of decisions whose metrics are sent."""
    feedbacks: tuple[str, ...] = ("bandit",)

    def settings(self, feedback: str) -> Fields:
        metrics = {name: dict(bounds) for name, bounds in self.limits.items()}
        return super().settings(feedback) | {"metrics": metrics}

    def start(self, rounds: int, seed: int, feedback: str) -> "BudgetEpisode":
        return BudgetEpisode(self, rounds, np.random.default_rng(seed))

    @cached_property
    def phases(self) -> dict[str, Floats]:
        """Each series' means, by phase, type of request and arm. Every change starts a phase."""
        shape = len(self.changes) + 1, len(self.traffic), len(self.arms)
        phases = {name: np.zeros(shape) + np.array(means) for name, means in self.means.items()}
        for phase, change in enumerate(self.changes, 1):
            phases[change.series][phase:, :, change.arm] = change.mean
        return phases

    @cached_property
    def least_losses(self) -> Floats:
        """For each phase, the mean loss of the best mixture that meets the limits."""
        excesses = [
            (self.phases[name] / limit - 1) * (1 if side == "at_most" else -1)
            for name, bounds in self.limits.items()
            for side, limit in bounds.items()
        ]
        return np.array(
            [
                _dual_value(losses, [excess[phase] for excess in excesses], self.traffic)
                for phase, losses in enumerate(np.nan_to_num(self.phases["loss"], nan=np.inf))
            ]
        )


def _dual_value(losses: Floats, excesses: Sequence[Floats], traffic: Sequence[float]) -> float:
    """By duality, the least loss within the limits is the most that prices on them can impose."""
    if not excesses:
        return float(losses.min(axis=1) @ traffic)
    first, *others = excesses
    return _concave_maximum(lambda price: _dual_value(losses + price * first, others, traffic))


def _concave_maximum(function: Callable[[float], float]) -> float:
    low, high = 0.0, HIGHEST_PRICE
    while high - low > 1e-8:
        middle, step = (low + high) / 2, (high - low) / 100
        if function(middle - step) < function(middle + step):
            low = middle - step
        else:
            high = middle + step
    return function(low)


class BudgetEpisode(Episode):
    def __init__(self, world: Budgeted, rounds: int, rng: np.random.Generator) -> None:
        self._world, self.arms = world, len(world.arms)
        starts = [change.at * rounds for change in world.changes]
        self._phases = np.searchsorted(starts, np.arange(rounds), side="right")
        self._types = rng.choice(len(world.traffic), rounds, p=world.traffic)
        self._is_reported = rng.random(rounds) < world.reported
        self._chosen = np.zeros(rounds, dtype=np.intp)
        self._values = {}
        for name, by_phase in world.phases.items():
            means, sigma = by_phase[self._phases, self._types], world.sigmas.get(name)
            if sigma is None:
                self._values[name] = (rng.random(means.shape) < means).astype(np.float64)
            else:
                self._values[name] = lognormal(means, sigma, rng)
        self._eligible = [
            np.flatnonzero(~absent).tolist() if absent.any() else None
            for absent in np.isnan(world.phases["loss"][0])
        ]

    def context(self, round: int) -> Context | None:
        return {"type": self._type_name(round)} if self._world.type_is == "context" else None

    def segment(self, round: int) -> str | None:
        return self._type_name(round) if self._world.type_is == "segment" else None

    def eligible(self, round: int) -> Sequence[int] | None:
        eligible: list[int] | None = self._eligible[self._types.item(round)]
        return eligible

    def play(self, round: int, move: Move) -> Fields:
        self._chosen[round] = arm = move.arms[0]
        metrics = {name: values.item(round, arm) for name, values in self._values.items()}
        outcome = {"loss": metrics.pop("loss")}
        return outcome | {"metrics": metrics} if self._is_reported[round] else outcome

    def regret(self) -> Regret:
        least = self._world.least_losses[self._phases]
        expected = self._world.phases["loss"][self._phases, self._types, self._chosen]
        regret = (expected - least).cumsum()
        return Regret((self._suffered("loss") - least).cumsum(), regret, regret)

    def figures(self, described: Fields) -> dict[str, float]:
        """Windows are of the first limit alone: a rare event's count in one is mostly noise."""
        whole = max(self.use(name, len(self._chosen)).item() for name in self._world.limits)
        windows = self.use(next(iter(self._world.limits)), min(WINDOW, len(self._chosen)))
        return {MEAN_USE: whole, WINDOW_USE: float(np.percentile(windows, 95))}

    def use(self, metric: str, window: int) -> Floats:
        """For each whole window of so many rounds. It is above 1 where a limit was broken."""
        values, bounds = self._suffered(metric), self._world.limits[metric]
        means = values[: len(values) // window * window].reshape(-1, window).mean(axis=1)
        over = means / bounds.get("at_most", np.inf)
        use: Floats = np.maximum(over, bounds.get("at_least", 0.0) / np.maximum(means, 1e-9))
        return use

    def _suffered(self, series: str) -> Floats:
        return self._values[series][np.arange(len(self._chosen)), self._chosen]

    def _type_name(self, round: int) -> str:
        return f"type-{self._types.item(round) + 1}"


def router(summary: str, error_rates: ArrayLike, prices: ArrayLike) -> Budgeted:
    """The fewest wrong answers for a mean cost of at most 1."""
    return Budgeted(
        summary=summary,
        arms=numbered_arms(np.shape(prices)[-1]),
        means={"loss": error_rates, "cost": prices},
        limits={"cost": {"at_most": 1.0}},
    )


def _outage_of(arm: int) -> tuple[Change, Change]:
    return Change(0.25, "loss", arm, 1.0), Change(0.262, "loss", arm, ERROR_RATES[arm])


_FIVE = router("Five language models, under a budget", ERROR_RATES, PRICES)
_GUARD = Budgeted(
    summary="A budget, and a guardrail on rare misses",
    arms=numbered_arms(5),
    means={
        "loss": (0.2, 0.3, 0.35, 0.45, 0.5),
        "cost": (2.0, 0.8, 1.2, 0.3, 0.6),
        "miss": (0.02, 0.03, 0.002, 0.004, 0.001),
    },
    limits={"cost": {"at_most": 1.0}, "miss": {"at_most": 0.01}},
)
_BY_DIFFICULTY = replace(
    router(
        "A budget that buys most on the hard requests, which a context tells apart",
        [(0.08, 0.1, 0.14), (0.2, 0.3, 0.4), (0.25, 0.55, 0.8)],
        (3.0, 1.2, 0.2),
    ),
    traffic=(0.5, 0.25, 0.25),
)

BUDGETS: Mapping[str, Budgeted] = {
    "budget": _FIVE,
    "budget-28": router("28 language models, under a budget", ALL_ERROR_RATES, ALL_PRICES),
    "price-cut": replace(
        _FIVE,
        summary="A model that the budget ruled out becomes cheap",
        changes=[Change(0.5, "cost", 2, 0.9)],
    ),
    "price-rise": replace(
        _FIVE,
        summary="The model that the budget is spent on triples its price",
        changes=[Change(0.5, "cost", 1, 6.0)],
    ),
    "budget-outage": replace(
        _FIVE, summary="The model that the budget is spent on fails a while", changes=_outage_of(1)
    ),
    "cheap-outage": replace(
        _FIVE, summary="The only model within the budget fails a while", changes=_outage_of(4)
    ),
    "sampled-costs": replace(
        _FIVE, summary="A budget, with one cost in ten reported", reported=0.1
    ),
    "dear-requests": replace(
        _FIVE,
        summary="A budget, when three requests in ten may go only to dear models",
        means={"loss": [ERROR_RATES, (*ERROR_RATES[:3], np.nan, np.nan)], "cost": PRICES},
        traffic=(0.7, 0.3),
    ),
    "quality-floor": replace(
        _FIVE,
        summary="The least cost for 55% right answers",
        means={"loss": PRICES, "right": 1 - np.array(ERROR_RATES)},
        limits={"right": {"at_least": 0.55}},
        sigmas={"loss": 0.5},
        loss_range=(0.0, 100.0),
    ),
    "guardrail": _GUARD,
    "breach": replace(
        _GUARD,
        summary="The arm that kept the guardrail starts to miss",
        changes=[Change(0.5, "miss", 2, 0.05)],
    ),
    "budget-contexts": replace(_BY_DIFFICULTY, type_is="context", algorithm="contextual"),
    "budget-segments": replace(
        _BY_DIFFICULTY,
        summary="A budget that buys most in the hard segments",
        type_is="segment",
    ),
}
