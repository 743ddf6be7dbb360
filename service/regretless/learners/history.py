"""Outcomes that came with no probability, as a head start for importance-weighted learners.

They cannot be weighted, so only each arm's count and mean are kept. Order and uneven coverage
then do not matter: two arms are compared with the confidence that the rarer one allows.
"""

import numpy as np
from msgspec import Struct

from regretless.learners.arms import carry
from regretless.learners.interface import Floats, Positions


class History(Struct, frozen=True):
    counts: Floats
    sums: Floats


def record(history: History | None, arm: int, loss: float, arms: int) -> History:
    counts = np.zeros(arms) if history is None else history.counts.copy()
    sums = np.zeros(arms) if history is None else history.sums.copy()
    counts[arm] += 1
    sums[arm] += loss
    return History(counts, sums)


def carry_history(history: History | None, origin: Positions) -> History | None:
    if history is None:
        return None
    return History(carry(history.counts, origin), carry(history.sums, origin))


def warmed(
    losses: Floats, rounds: float, history: History | None, deviation: float = 0.5
) -> tuple[Floats, float]:
    """Cumulative losses and rounds, plus what the history is worth in even two-arm trials.

    Each arm is compared with the one that is best for certain. An unseen arm ties with it.
    `deviation` is the standard deviation of one loss.
    """
    if history is None or not history.counts.any():
        return losses, rounds
    counts = history.counts
    divisors = np.maximum(counts, 1)
    means = history.sums / divisors
    best = np.where(counts > 0, means + 2 * deviation / np.sqrt(divisors), np.inf).argmin()
    trials = 4 * counts * counts[best] / (counts + counts[best])
    trials[best] = 0
    return losses + trials * (means - means[best]), rounds + float(trials.max())
