"""Worlds that each seed draws anew. They check what was tuned on the fixed worlds."""

import numpy as np

from regretless_client.sim.environment import numbered_arms
from regretless_client.sim.losses import LossSequence, Oblivious, coin_flips, every_round
from regretless_client.sim.production import latencies, outage_rounds, with_outage

ARMS = 7


def _brownout(rounds: int, rng: np.random.Generator) -> LossSequence:
    """The quickest arm slows down over a while, and then recovers at once."""
    means = every_round(np.sort(rng.uniform(100, 400, ARMS)), rounds).copy()
    during = outage_rounds(rounds, rng.uniform(0.2, 0.6), int(rng.integers(500, 3000)))
    means[during, 0] *= np.linspace(1, rng.uniform(3, 8), during.stop - during.start)
    return latencies(means, rng)


def _provider(rounds: int, rng: np.random.Generator) -> LossSequence:
    """The best three arms fail together, and later all arms do."""
    sequence = coin_flips(every_round(np.sort(rng.uniform(0.02, 0.4, ARMS)), rounds), rng)
    for arms, at in (3, rng.uniform(0.1, 0.4)), (ARMS, rng.uniform(0.6, 0.8)):
        during = outage_rounds(rounds, at, int(rng.integers(100, 1500)))
        for arm in range(arms):
            sequence = with_outage(sequence, arm, during, 1.0)
    return sequence


def _releases(rounds: int, rng: np.random.Generator) -> LossSequence:
    """Six times, one arm is replaced by a better or a worse version."""
    means = every_round(rng.uniform(0.1, 0.6, ARMS), rounds).copy()
    for round in np.sort(rng.integers(rounds, size=6)):
        means[round:, rng.integers(ARMS)] = rng.uniform(0.05, 0.6)
    return coin_flips(means, rng)


def _fatigue(rounds: int, rng: np.random.Generator) -> LossSequence:
    """Each arm's click rate fades at a pace of its own."""
    fading = np.exp(-np.outer(np.arange(rounds) / rounds, rng.uniform(0, 2, ARMS)))
    return coin_flips(1 - rng.uniform(0.05, 0.25, ARMS) * fading, rng)


FAMILIES = {
    draw.__name__.strip("_"): Oblivious(summary="", arms=numbered_arms(ARMS), generate=draw)
    for draw in (_brownout, _provider, _releases, _fatigue)
}
