"""The shares kept for arms that the best mixture leaves out.

An arm's gap is what a decision given to it loses, counting what it uses at the limits' prices. It
gets a share because its gap may be noise, as in Maillard sampling, and because it may have changed:

    doubt = 0.3 · (the share that it would take) · exp(−2.5 gap² / the gap's variance)
    probes = c / (arms · (gap + 0.15) · ∛outcomes), times the signs that it has improved

An arm that fell is probed more, by the square root of the chance that it returns in this round.

Bian and Jun (2022), "Maillard sampling: Boltzmann exploration done optimally".
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regretless.learners.constraints.programme import Programme
from regretless.learners.constraints.tracked_means import TrackedMeans
from regretless.learners.interface import Floats, Positions

# These were tuned together in simulation. Gaps are in deviations of the objective.
DOUBT, DOUBT_DECAY = 0.3, 2.5
LEAST_ROOM = 0.05
PROBING, USUAL_GAIN, SETTLING = 0.035, 0.15, 500
OVERDRAWN_PROBING = 5.0
"""Times as much while a limit cannot be met, since only an arm's change can end that."""
MOST_PROBES = 0.07
"""Of one arm. Late outcomes make a higher share wasteful."""


class Priced(NamedTuple):
    """The objective or a metric, as a part of the gaps."""

    tracked: TrackedMeans
    price: float
    """The loss from one deviation more of it. Negative if more is better."""
    chance_ratio: float
    """The likelihood ratio up to which a run of good values is taken for chance."""


def exploration(
    programme: Programme, variances: Floats, parts: Sequence[Priced], eligible: Positions
) -> Floats:
    """They sum to less than 1. `variances` are those of the gaps. The objective comes first."""
    gaps = programme.gaps
    room = np.maximum(programme.room(), LEAST_ROOM)
    shares = DOUBT * room * np.exp(gaps * gaps / variances * -DOUBT_DECAY)
    shares += _probes(gaps, OVERDRAWN_PROBING if programme.is_overdrawn else 1.0, parts, eligible)
    for arm in programme.support:
        shares[arm] = 0.0
    return shares / (1 + float(shares.sum()))


def _probes(gaps: Floats, urgency: float, parts: Sequence[Priced], eligible: Positions) -> Floats:
    # Where a limit's price is high, so is the gain from finding that an arm now uses less.
    unit = max(abs(part.price) for part in parts)
    costs = gaps + USUAL_GAIN * unit
    outcomes = parts[0].tracked.scale.count + SETTLING
    probes = PROBING * urgency * unit / (len(gaps) * outcomes ** (1 / 3)) / costs
    signs = np.ones(len(gaps))
    for tracked, price, chance_ratio in parts:
        np.maximum(signs, tracked.signs_of_shift(-price, chance_ratio)[eligible], out=signs)
        if changes := tracked.last_changes():
            moved, ages = changes
            gains = np.maximum(price * moved[eligible] - gaps, 0.0)
            probes = np.maximum(probes, np.sqrt(gains / (costs * (ages[eligible] + SETTLING))))
    limited: Floats = np.minimum(probes * signs**3, MOST_PROBES)
    return limited
