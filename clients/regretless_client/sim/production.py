"""The worlds of a production day: outages, timeouts, drift, stalls and rare large orders.

Events fall at fixed fractions of the run, so a short run has them too.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from regretless_client.sim.environment import numbered_arms
from regretless_client.sim.losses import LossSequence, Oblivious, coin_flips, every_round
from regretless_client.sim.regret import Floats

ERROR_RATES = (0.1, 0.2, 0.25, 0.3)
LATENCIES = (200.0, 260.0, 300.0, 420.0)
OUTAGE_ROUNDS = 600
LONGEST_WAIT = 10_000.0
LARGEST_ORDER = 50_000.0


def lognormal(means: Floats, sigma: Floats | float, rng: np.random.Generator) -> Floats:
    return means * np.exp(sigma * rng.standard_normal(means.shape) - np.square(sigma) / 2)


def latencies(means: Floats, rng: np.random.Generator) -> LossSequence:
    return LossSequence(means, lognormal(means, 0.5, rng).clip(max=LONGEST_WAIT))


def with_outage(sequence: LossSequence, arm: int, during: slice, loss: float) -> LossSequence:
    """A copy in which the arm loses exactly `loss` in those rounds."""
    means, losses = sequence.means.copy(), sequence.losses.copy()
    means[during, arm] = losses[during, arm] = loss
    return LossSequence(means, losses)


def outage_rounds(rounds: int, at: float = 0.25, length: int = OUTAGE_ROUNDS) -> slice:
    start = round(at * rounds)
    return slice(start, start + min(length, rounds // 5))


def _outage(rounds: int, rng: np.random.Generator) -> LossSequence:
    healthy = coin_flips(every_round(ERROR_RATES, rounds), rng)
    return with_outage(healthy, 0, outage_rounds(rounds), 1.0)


def _outages(rounds: int, rng: np.random.Generator) -> LossSequence:
    sequence = coin_flips(every_round(ERROR_RATES, rounds), rng)
    for arm in rng.choice(4, 8, p=[0.55, 0.15, 0.15, 0.15]):
        sequence = with_outage(sequence, arm, outage_rounds(rounds, rng.random(), 300), 1.0)
    return sequence


def _timeout(rounds: int, rng: np.random.Generator) -> LossSequence:
    healthy = latencies(every_round(LATENCIES, rounds), rng)
    return with_outage(healthy, 0, outage_rounds(rounds), 5000.0)


def _busy(rounds: int, rng: np.random.Generator) -> LossSequence:
    load = 1 + 0.3 * np.sin(2 * np.pi * np.arange(rounds) / 6000)
    sequence = latencies(np.outer(load, LATENCIES), rng)
    for at in 8 / 30, 20 / 30:
        sequence = with_outage(sequence, 0, outage_rounds(rounds, at), 2000.0)
    return sequence


def _shifts(rounds: int, rng: np.random.Generator) -> LossSequence:
    level = np.where(np.arange(rounds) // 1700 % 2, 0.4, 0.1)
    healthy = coin_flips(np.add.outer(level, [0.0, 0.1, 0.1, 0.15]), rng)
    return with_outage(healthy, 0, outage_rounds(rounds, 0.55), 1.0)


def _rota(rounds: int, rng: np.random.Generator) -> LossSequence:
    turns = np.array([[0.5, 0.35, 0.5], [0.3, 0.45, 0.5]])
    return coin_flips(turns[np.arange(rounds) // 2500 % 2], rng)


def _drift(rounds: int, rng: np.random.Generator) -> LossSequence:
    """Ornstein-Uhlenbeck walks of deviation 0.08, with a time constant of 5,000 rounds."""
    walks, kept = rng.normal(0, 0.08, (rounds, 5)), math.exp(-1 / 5000)
    for round in range(1, rounds):
        walks[round] = kept * walks[round - 1] + math.sqrt(1 - kept**2) * walks[round]
    return coin_flips((0.4 + walks).clip(0, 1), rng)


def _stalls(rounds: int, rng: np.random.Generator) -> LossSequence:
    chances = np.array([0.02, 0.001, 0.002, 0.001])
    usual = latencies(every_round(LATENCIES, rounds), rng)
    losses = np.where(rng.random(usual.losses.shape) < chances, LONGEST_WAIT, usual.losses)
    return LossSequence(usual.means + chances * (LONGEST_WAIT - usual.means), losses)


def _revenue(rare_order: float, rounds: int, rng: np.random.Generator) -> LossSequence:
    chances, sizes = np.array([0.05, 0.01]), every_round([20.0, rare_order], rounds)
    orders = lognormal(sizes, np.array([0.6, 1.5]), rng).clip(max=LARGEST_ORDER)
    return LossSequence(-chances * sizes, np.where(rng.random(sizes.shape) < chances, -orders, 0.0))


def _world(
    summary: str,
    arms: int,
    generate: Callable[[int, np.random.Generator], LossSequence],
    loss_range: Sequence[float] = (0.0, 1.0),
) -> Oblivious:
    low, high = loss_range
    return Oblivious(
        summary=summary, arms=numbered_arms(arms), generate=generate, loss_range=(low, high)
    )


_WAITS, _ORDERS = (0.0, LONGEST_WAIT), (-LARGEST_ORDER, 0.0)

PRODUCTION: Mapping[str, Oblivious] = {
    "outage": _world("The best of four models fails for 600 rounds", 4, _outage),
    "outages": _world("Eight outages of 300 rounds, most of them of the best model", 4, _outages),
    "timeout": _world("The quickest of four models times out for 600 rounds", 4, _timeout, _WAITS),
    "busy": _world("Two spells of timeouts, on a daily cycle of load", 4, _busy, _WAITS),
    "shifts": _world("An outage, while all losses jump every 1,700 rounds", 4, _shifts),
    "rota": _world("Two of three arms take turns at being best, every 2,500 rounds", 3, _rota),
    "drift": _world("Five arms whose losses wander, each on its own", 5, _drift),
    "stalls": _world("The model that is usually quickest stalls too often", 4, _stalls, _WAITS),
    "jackpot": _world(
        "Rare large orders earn more than frequent small ones", 2, partial(_revenue, 150.0), _ORDERS
    ),
    "no-jackpot": _world(
        "Rare large orders earn less than frequent small ones", 2, partial(_revenue, 50.0), _ORDERS
    ),
}
