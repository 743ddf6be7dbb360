"""Worlds of every kind whose true means are known, for measuring the report's intervals."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np


def clicks(random, means):
    return (random.random(means.shape) < means).astype(float)


def latencies(random, means):
    return means * random.lognormal(-0.5, 1.0, means.shape)


def orders(chances, sigmas):
    """Mostly nothing, and otherwise a lognormal amount."""
    chances, sigmas = np.array(chances), np.array(sigmas)

    def noise(random, means):
        amounts = means / chances * random.lognormal(-(sigmas**2) / 2, sigmas, means.shape)
        return amounts * (random.random(means.shape) < chances)

    return noise


def steady(*means):
    return lambda t: np.tile(means, (len(t), 1))


def waves(t, period, phases=0.0):
    return np.sin(2 * np.pi * t[:, None] / period + phases)


def shown(decision):
    return [int(choice["arm"]) for choice in decision.get("choices") or [decision]]


def by_name(arms, values):
    return {str(arm): float(value) for arm, value in zip(arms, values, strict=True)}


@dataclass
class Bandit:
    means: Callable
    """From round numbers to each arm's mean outcome in them."""
    noise: Callable = clicks
    settings: dict = field(default_factory=dict)
    eligible: Callable | None = None
    arm: Callable = lambda arm: {}
    """An arm's settings."""
    request: Callable = lambda t: {}
    """More fields for a round's select."""
    checkpoints: tuple = (300, 1000, 3000)

    def play(self, random, decision, means, outcomes):
        """The feedback, each arm's true mean as the report defines it, and the service's own."""
        [arm] = shown(decision)
        return {self.settings.get("metric", "loss"): outcomes.item(arm)}, means, means[arm]


@dataclass
class ByArm(Bandit):
    """Full feedback, or a graph."""

    def play(self, random, decision, means, outcomes):
        [arm] = shown(decision)
        seen = [arm, *map(int, self.arm(arm).get("reveals", range(len(means))))]
        return {"losses": by_name(seen, outcomes[seen])}, means, means[arm]


@dataclass
class Slate(Bandit):
    seen: tuple = (1.0, 1.0, 1.0)

    def play(self, random, decision, means, outcomes):
        arms = shown(decision)
        rewards = outcomes[arms] * (random.random(len(arms)) < self.seen)
        own = means[arms] @ self.seen / len(arms)
        return {"rewards": by_name(arms, rewards)}, means * np.mean(self.seen), own


@dataclass
class Duel(Bandit):
    """An arm beats another with a chance of a half, plus the difference of their means."""

    request: Callable = lambda t: {"include_distribution": True}

    def play(self, random, decision, means, outcomes):
        first, second = shown(decision)
        winner = first if random.random() < 0.5 + means[first] - means[second] else second
        opponent = means @ list(decision["distribution"].values())
        return {"winner": str(winner)}, 0.5 + means - opponent, 0.5


@dataclass
class Blend(Bandit):
    """The means are the forecasters' squared errors."""

    def play(self, random, decision, means, outcomes):
        predictions = by_name(range(len(means)), random.normal(0, np.sqrt(means)))
        return {"predictions": predictions, "actual": 0.0}, means, np.nan


def comings_and_goings(random, t):
    """One arm arrives late, one leaves early, and the best is offered one time in ten."""
    always = np.ones(len(t), bool)
    return np.stack([random.random(len(t)) < 0.1, t > 700, always, always, t < 400], axis=1)


def seasonal(t):
    return FIVE + 0.25 * waves(t, 1300)


REWARD = {"metric": "reward", "deadline": "never"}
SLATE, SWITCHING = REWARD | {"choose": 3}, {"switching_cost": 1.0}
FIVE = np.array([0.3, 0.4, 0.45, 0.5, 0.6])
ITEMS = steady(0.1, 0.12, 0.14, 0.16, 0.18, 0.2, 0.22, 0.3)
JACKPOT, LONG = orders([0.05, 0.01], [0.6, 1.5]), (1000, 3000, 10_000)

WORLDS = {
    "stable": Bandit(steady(*FIVE)),
    "seasonal level": Bandit(seasonal),
    "seasonal leader": Bandit(lambda t: 0.5 + 0.3 * waves(t, 1300, np.arange(4) * np.pi / 2)),
    "abrupt swap": Bandit(lambda t: np.where(t[:, None] < 1500, FIVE, FIVE[::-1])),
    "low click rates": Bandit(steady(0.002, 0.005, 0.01, 0.02), settings=REWARD),
    "rarely played arms": Bandit(steady(0.05, 0.5, 0.7, 0.9, 0.95)),
    "far apart, normal noise": Bandit(steady(1.0, 2, 3, 4), np.random.Generator.normal),
    "50 arms": Bandit(steady(*np.linspace(0.2, 0.8, 50))),
    "seasonal latencies": Bandit(lambda t: 400 * FIVE * (1 + 0.5 * waves(t, 1300)), latencies),
    "changing arms": Bandit(seasonal, eligible=comings_and_goings),
    "jackpot": Bandit(steady(1.0, 1.5), JACKPOT, REWARD, checkpoints=LONG),
    "jackpot, a fifth each at least": Bandit(
        steady(1.0, 1.5), JACKPOT, REWARD, arm=lambda arm: {"min_share": 0.2}, checkpoints=LONG
    ),
    "switching cost": Bandit(steady(*FIVE), settings=SWITCHING),
    "switching cost, seasonal": Bandit(seasonal, settings=SWITCHING),
    "slate, equal slots": Slate(ITEMS, settings=SLATE),
    "slate, unequal slots": Slate(ITEMS, settings=SLATE, seen=(1, 0.5, 0.25)),
    "slate, only slots differ": Slate(steady(*[0.6] * 5), settings=SLATE, seen=(1, 0.5, 0.1)),
    "duel": Duel(steady(*FIVE), settings={"feedback": "duel"}),
    "graph": ByArm(
        seasonal, settings={"feedback": "graph"}, arm=lambda arm: {"reveals": [str((arm + 1) % 5)]}
    ),
    "linear": Bandit(
        steady(*(0.5 + 0.2 * np.cos(np.arange(8)))),
        settings={"algorithm": "linear"},
        arm=lambda arm: {"features": [np.cos(arm).item(), np.sin(arm).item()]},
    ),
    "contextual": Bandit(
        lambda t: np.where(t[:, None] % 3, FIVE, FIVE[::-1]),
        settings={"algorithm": "contextual"},
        request=lambda t: {"context": {"day": "abc"[t % 3]}},
    ),
    "full feedback, latencies": ByArm(steady(*400 * FIVE), latencies, {"feedback": "full"}),
    "blend": Blend(steady(*FIVE), settings={"feedback": "blend"}),
}
