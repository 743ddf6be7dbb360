"""Worlds in which the question is which arm wins, and how soon. A reward is a negative loss."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from regretless_client.sim.environment import Environment, Episode, Fields, numbered_arms
from regretless_client.sim.losses import LossEpisode, LossSequence
from regretless_client.sim.production import LARGEST_ORDER, latencies, lognormal
from regretless_client.sim.regret import Floats

Indices: TypeAlias = NDArray[np.intp]
Noise: TypeAlias = Callable[[Floats, Indices, np.random.Generator], Floats]
"""Draws losses, given their means and their arms."""

DAY = 10_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Experiment(Environment):
    means: Floats
    """Each arm's mean loss over a day."""
    noise: Noise
    swings: Floats | float = 0.0
    """How far the means move each way during a day, which starts at a random phase."""
    outage: range = range(0)
    """Rounds in which the first arm always has the worst loss of the range."""
    tolerance: float = 0.0
    feedbacks: tuple[str, ...] = ("bandit",)

    def settings(self, feedback: str) -> Fields:
        return super().settings(feedback) | {"experiment": {"tolerance": self.tolerance}}

    def start(self, rounds: int, seed: int, feedback: str) -> Episode:
        rng = np.random.default_rng(seed)
        grid = np.meshgrid(np.arange(rounds), np.arange(len(self.arms)), indexing="ij")
        return _Trial(self, self.sample(grid[0], grid[1], rng.random(), rng))

    def means_at(self, rounds: Indices, arms: Indices, phase: float) -> Floats:
        """Apart from any outage. `phase` is in days."""
        wave = np.sin(2 * np.pi * (rounds / DAY + phase))
        means: Floats = self.means[arms] + wave * np.broadcast_to(self.swings, len(self.arms))[arms]
        return means

    def sample(
        self, rounds: Indices, arms: Indices, phase: float, rng: np.random.Generator
    ) -> LossSequence:
        """The loss of each of those arms in its round."""
        means = self.means_at(rounds, arms, phase)
        losses = self.noise(means, arms, rng)
        if self.outage:
            is_down = (arms == 0) & (rounds >= self.outage.start) & (rounds < self.outage.stop)
            means[is_down] = losses[is_down] = self.loss_range[1]
        return LossSequence(means, losses)

    def deserves_to_win(self, arm: int) -> bool:
        """With no tolerance, neither of two equal arms does."""
        return bool(self.means[arm] < np.delete(self.means, arm).min() + self.tolerance)


class _Trial(LossEpisode):
    def __init__(self, world: Experiment, sequence: LossSequence) -> None:
        super().__init__(world.arms, sequence, "bandit")
        self._world = world

    def figures(self, described: Fields) -> dict[str, float]:
        right = wrong = math.nan
        verdict = described.get("verdict") or {}
        if (winner := verdict.get("winner")) is not None:
            if self._world.deserves_to_win(self._world.arms.index(winner)):
                right = verdict["decisions"]
            else:
                wrong = verdict["decisions"]
        return {"Decisions to a right verdict": right, "To a wrong one": wrong}


def clicks(summary: str, rates: Sequence[float], swing: float = 0.0) -> Experiment:
    """`swing` is a share of each rate."""
    means = -np.array(rates)
    return Experiment(
        summary=summary,
        arms=numbered_arms(len(rates)),
        means=means,
        swings=swing * means,
        noise=lambda means, arms, rng: np.where(rng.random(means.shape) < -means, -1.0, 0.0),
        loss_range=(-1.0, 0.0),
    )


def scores(summary: str, means: Sequence[float], swing: float = 0.0) -> Experiment:
    """Normal rewards, of deviation 1."""
    return Experiment(
        summary=summary,
        arms=numbered_arms(len(means)),
        means=-np.array(means, dtype=np.float64),
        swings=swing,
        noise=lambda means, arms, rng: rng.normal(means).clip(-10, 10),
        loss_range=(-10.0, 10.0),
    )


def sales(summary: str, rates: Sequence[float], mean_orders: Sequence[float]) -> Experiment:
    """Orders are lognormal, with σ = 1.5."""
    sizes = np.array(mean_orders)

    def noise(means: Floats, arms: Indices, rng: np.random.Generator) -> Floats:
        orders = lognormal(sizes[arms], 1.5, rng).clip(max=10 * LARGEST_ORDER)
        return np.where(rng.random(means.shape) < -means / sizes[arms], -orders, 0.0)

    return Experiment(
        summary=summary,
        arms=numbered_arms(len(rates)),
        means=-sizes * rates,
        noise=noise,
        loss_range=(-10 * LARGEST_ORDER, 0.0),
    )


def waits(summary: str, means: Sequence[float], swing: float = 0.0) -> Experiment:
    """Lognormal latencies. `swing` is a share of each mean."""
    return Experiment(
        summary=summary,
        arms=numbered_arms(len(means)),
        means=np.array(means, dtype=np.float64),
        swings=swing * np.array(means),
        noise=lambda means, arms, rng: latencies(means, rng).losses,
        loss_range=(0.0, 10_000.0),
    )


_FIVE_SCORES = (0.0, 0.1, 0.2, 0.3, 0.4)

EXPERIMENTS: Mapping[str, Experiment] = {
    "ab-checkout": clicks("Conversion rates of 3% and 68% more", (0.03, 0.0504)),
    "ab-clicks": clicks("Click rates of 3% and 3.6%", (0.03, 0.036)),
    "ab-scores": scores("Five normal scores, a tenth of a deviation apart", _FIVE_SCORES),
    "ab-scores-daily": scores("ab-scores on a daily cycle of two deviations", _FIVE_SCORES, 2.0),
    "ab-jackpot": sales("5% buy for $20, or 1% for $150", (0.05, 0.01), (20.0, 150.0)),
    "ab-sales": sales("Four pages that sell to 2% to 3%", (0.02, 0.02, 0.022, 0.03), [50.0] * 4),
    "ab-latency": waits("Servers at 200, 210 and 400 ms, under a daily load", (200, 210, 400), 0.3),
    "ab-outage": replace(
        clicks("Success rates of 90% and 88%; the better fails for 200 rounds", (0.9, 0.88)),
        outage=range(2000, 2200),
    ),
    "aa-clicks": clicks("Two equal click rates of 1%", (0.01, 0.01)),
    "aa-daily": clicks("Two equal click rates of 3%, on a daily cycle of 80%", (0.03, 0.03), 0.8),
    "aa-four-daily": clicks("aa-daily with four arms", [0.03] * 4, 0.8),
    "aa-fourteen": clicks("14 equal click rates of 3%", [0.03] * 14),
    "aa-tied": clicks("Two equal click rates of 3%, and two of 1.5%", (0.03, 0.03, 0.015, 0.015)),
    "aa-scores-daily": scores("Two equal scores, on a daily cycle of two deviations", (0, 0), 2.0),
    "aa-sales": sales("Two pages that both sell to 2%", (0.02, 0.02), (50.0, 50.0)),
    "aa-jackpot": sales("5% buy for $20, or 1% for $100", (0.05, 0.01), (20.0, 100.0)),
}
"""No arm deserves to win in those whose names start with `aa`."""
