"""Outcomes that came with no probability, as a head start for importance-weighted learners.

They cannot be weighted, so only each arm's count and mean are kept. Order and uneven coverage
then do not matter: two arms are compared with the confidence that the rarer one allows.
"""

import numpy as np

from regretless.learners.interface import Floats
from regretless.learners.tally import Tally


def head_start(history: Tally | None, deviation: float) -> tuple[Floats | float, float]:
    """The cumulative losses and the rounds of even two-arm trials that would say as much.

    Each arm is compared with the one that is most surely good, and an unseen arm ties with that
    one. `deviation` is the standard deviation of one loss.
    """
    if history is None or not history.counts.any():
        return 0.0, 0.0
    counts, means = history.counts, history.means
    at_worst = means + 2 * deviation / np.sqrt(np.maximum(counts, 1))
    best = np.where(counts > 0, at_worst, np.inf).argmin()
    trials = 4 * counts * counts[best] / (counts + counts[best])
    trials[best] = 0
    return trials * (means - means[best]), float(trials.max())
