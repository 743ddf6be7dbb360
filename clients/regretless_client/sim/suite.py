"""The synthetic worlds whose losses are fixed before play starts."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from regretless_client.sim.environment import numbered_arms
from regretless_client.sim.losses import LossSequence, Oblivious, coin_flips, every_round
from regretless_client.sim.regret import Flags, Floats

BERN8_MEANS = (0.4375, *[0.5625] * 7)
CLICK_RATES = np.array([0.04, 0.03, 0.03, 0.025, 0.02, 0.02, 0.015, 0.01])
CORRUPT_ROUNDS = 500

MOST_DEMAND = 40
ORDER_QUANTITIES = np.arange(10, 32, 2)
COST_OF_LEFTOVER, COST_OF_LOST_SALE = 1.0, 3.0
ORDER_COSTS: Floats = np.maximum(
    COST_OF_LEFTOVER * (ORDER_QUANTITIES - np.arange(MOST_DEMAND + 1)[:, None]),
    COST_OF_LOST_SALE * (np.arange(MOST_DEMAND + 1)[:, None] - ORDER_QUANTITIES),
)
"""One row a level of demand and one column a quantity."""


def odd_phases(rounds: int) -> Flags:
    """Whether each round lies in an odd phase, when phase k lasts ⌈1.6^k⌉ rounds."""
    odd = np.zeros(rounds, dtype=np.bool_)
    start = phase = 0
    while start < rounds:
        end = start + math.ceil(1.6**phase)
        odd[start:end] = phase % 2
        start, phase = end, phase + 1
    return odd


def _bernoulli(summary: str, means: Callable[[int], Floats]) -> Oblivious:
    return Oblivious(
        summary=summary,
        arms=numbered_arms(means(1).shape[1]),
        generate=lambda rounds, rng: coin_flips(means(rounds), rng),
    )


def _stable(summary: str, means: Sequence[float] | Floats) -> Oblivious:
    return _bernoulli(summary, lambda rounds: every_round(means, rounds))


def _first_arm_changes(summary: str, before: Sequence[float], after: float) -> Oblivious:
    def means(rounds: int) -> Floats:
        table = every_round(before, rounds).copy()
        table[rounds // 3 :, 0] = after
        return table

    return _bernoulli(summary, means)


def _phases(rounds: int) -> Floats:
    level = np.where(odd_phases(rounds), 0.875, 0.0)
    return np.add.outer(level, [0.0, *[0.125] * 7])


def _season(rounds: int) -> Floats:
    level = 0.45 + 0.35 * np.sin(2 * np.pi * np.arange(1, rounds + 1) / 10_000)
    return np.add.outer(level, [0.0, 0.02, 0.04, 0.06, 0.08])


def _flicker(rounds: int) -> Floats:
    level = np.where(np.arange(rounds) // 300 % 2, 0.8, 0.1)
    return np.add.outer(level, [0.0, *[0.1] * 4])


def _narrow(rounds: int, rng: np.random.Generator) -> LossSequence:
    means = every_round(np.linspace(0.10, 0.14, 8), rounds)
    return LossSequence(means, rng.normal(means, 0.02).clip(0.0, 1.0))


def _corrupt(rounds: int, rng: np.random.Generator) -> LossSequence:
    means = every_round(BERN8_MEANS, rounds).copy()
    means[:CORRUPT_ROUNDS] = [1.0, *[0.0] * 7]
    return replace(coin_flips(means, rng), scored=np.arange(rounds) >= CORRUPT_ROUNDS)


def _swap(rounds: int, rng: np.random.Generator) -> LossSequence:
    losses = np.eye(2)[1 - np.arange(rounds) // 200 % 2]
    return LossSequence(losses, losses)


def _ftl_worst(rounds: int, rng: np.random.Generator) -> LossSequence:
    losses = np.eye(2)[1 - np.arange(rounds) % 2]
    losses[0] = 0.0, 0.5
    return LossSequence(losses, losses)


def _orders(rounds: int, rng: np.random.Generator) -> LossSequence:
    chances = np.array([math.comb(MOST_DEMAND, k) / 2**MOST_DEMAND for k in range(MOST_DEMAND + 1)])
    demand = rng.binomial(MOST_DEMAND, 0.5, rounds)
    return LossSequence(every_round(chances @ ORDER_COSTS, rounds), ORDER_COSTS[demand])


SUITE: Mapping[str, Oblivious] = {
    "bern8": _stable("Eight arms, one better by 0.125", BERN8_MEANS),
    "bern32": _stable("32 arms, evenly from 0.3 to 0.7", np.linspace(0.3, 0.7, 32)),
    "bern2": _stable("Two arms, 0.02 apart", (0.48, 0.5)),
    "ctr": _stable("Eight click rates from 1% to 4%", 1 - CLICK_RATES),
    "rareerr": _stable("Five error rates from 1% to 10%", (0.01, 0.02, 0.03, 0.05, 0.1)),
    "narrow": Oblivious(
        summary="Eight arms from 0.10 to 0.14, with little noise",
        arms=numbered_arms(8),
        generate=_narrow,
    ),
    "phases": _bernoulli("One best arm, while all losses jump in ever longer phases", _phases),
    "corrupt": Oblivious(
        summary=f"bern8 after {CORRUPT_ROUNDS} unscored rounds in which the best arm looks worst",
        arms=numbered_arms(8),
        generate=_corrupt,
        bounds_apply=False,
    ),
    "season": _bernoulli("Five close arms on a wave 10,000 rounds long", _season),
    "degrade": _first_arm_changes(
        "The best arm becomes the worst a third of the way in", (0.3, 0.4, 0.5, 0.5, 0.5), 0.6
    ),
    "improve": _first_arm_changes(
        "A poor arm becomes the best a third of the way in", (0.5, 0.4, 0.5, 0.5, 0.5), 0.2
    ),
}
"""The eleven worlds of the scoreboard, which scores dynamic regret."""

OBLIVIOUS: Mapping[str, Oblivious] = {
    **SUITE,
    "flicker": _bernoulli("One best arm, while all losses jump every 300 rounds", _flicker),
    "swap": Oblivious(
        summary="Two arms swap losses of 0 and 1 every 200 rounds, fed back 100 rounds late",
        arms=numbered_arms(2),
        generate=_swap,
        feedbacks=("full", "bandit"),
        delay=100,
    ),
    "ftl-worst": Oblivious(
        summary="Whichever of two arms leads loses next: follow-the-leader's worst case",
        arms=numbered_arms(2),
        generate=_ftl_worst,
        feedbacks=("full", "bandit"),
    ),
    "orders": Oblivious(
        summary="How much to stock, when a leftover costs 1 and a lost sale 3",
        arms=tuple(f"order-{quantity}" for quantity in ORDER_QUANTITIES),
        generate=_orders,
        loss_range=(0.0, float(ORDER_COSTS.max())),
    ),
}
