"""A warm start for importance-weighted learners, from history that came with no probabilities.

Such outcomes cannot be weighted, so only each arm's count and mean are kept. Order and uneven
coverage then do not matter: two arms are compared with the confidence that the rarer one allows.
"""

from regretless.learners.common.arm_means import ArmMeans
from regretless.learners.interface import Floats


def warm_start(history: ArmMeans | None, deviation: float) -> tuple[Floats | float, float]:
    """The cumulative losses and the number of rounds that the history is worth.

    Each arm is compared with the arm of the lowest upper confidence bound, as if in an evenly split
    test of the same precision. An unseen arm ties with that arm. `deviation` is that of one loss.
    """
    if history is None or not history.counts.any():
        return 0.0, 0.0
    counts, means, best = history.counts, history.means, history.surest_best(deviation)
    rounds = 4 * counts * counts[best] / (counts + counts[best])
    rounds[best] = 0
    return rounds * (means - means[best]), float(rounds.max())
