"""The sums by which each arm is compared with each other one.

Given that one of arms i and j was played, it was i with a known chance. An outcome of i therefore
weighs q = pⱼ / (pᵢ + pⱼ), and one of j the reverse: the overlap weights of Li, Morgan and Zaslavsky
(2018). They are at most 1, and are 0 unless both arms could have been played. With r the loss less
the pair's level,

    lead[i, j] = Σ q·r over j's outcomes − Σ q·r over i's,    weight[i, j] = Σ q² over both.

If i's mean loss is lower by δ, lead − δ·weight is a martingale, however the level and the
probabilities move.
"""

import numpy as np
from msgspec.structs import astuple

from regretless.learners.experiment.batch import Batch
from regretless.learners.experiment.boundary import TINY, boundary
from regretless.learners.experiment.spread import Spread
from regretless.learners.interface import NEW_ARM, Floats, Positions, State

SURGE_LIMIT = 1.0
"""In standard deviations of the whole lead."""
SURGE_SPAN = 0.1
"""As a share of the pair's evidence so far."""


class Pairs(State, frozen=True):
    """Item [i, j] of each array is about arm i, against arm j."""

    overlaps: Floats
    """Σ q over i's outcomes."""
    losses: Floats
    """Σ q·loss over i's outcomes."""
    own_weights: Floats
    """Σ q² over i's outcomes."""
    leads: Floats
    steady_leads: Floats
    """The leads less any sudden gains, such as from one enormous order or from a rival's outage.

    Dropping gains only lowers a lower bound, so it costs no validity.
    """
    variances: Floats
    """The sum of the squares of the steady lead's terms."""
    own_variances: Floats
    """The part of that which i's outcomes brought."""
    cubes: Floats
    surges: Floats
    """What the steady lead has lately gained beyond its usual pace."""

    @staticmethod
    def empty(arms: int) -> "Pairs":
        return Pairs(*[np.zeros((arms, arms))] * len(Pairs.__struct_fields__))

    def carried(self, origin: Positions) -> "Pairs":
        return Pairs(*(carry_pairs(sums, origin) for sums in astuple(self)))

    @property
    def weights(self) -> Floats:
        return self.own_weights + self.own_weights.T

    def after(self, batch: Batch, before: Spread, priors: Floats) -> "Pairs":
        played, levels = batch.played, before.levels
        own_chances = batch.probabilities[np.arange(len(batch.arms)), batch.arms, None]
        q = batch.probabilities / (batch.probabilities + own_chances) * (1 - played.T)
        # A pair's level has to be set before its outcomes are seen.
        has_level = before.counts > 0
        q *= has_level[batch.arms, None] & has_level
        own_levels = levels[batch.arms, None]
        terms = q * (batch.losses[:, None] - own_levels + q * (own_levels - levels))
        squared = terms * terms
        sums, squares, cubes = played @ terms, played @ squared, played @ (squared * terms)
        own_weights = played @ (q * q)

        gains = sums.T - sums
        surges = self._surges(gains, own_weights + own_weights.T)
        excess = np.maximum(surges - SURGE_LIMIT * np.sqrt(self.variances + priors), 0)
        dropped = np.minimum(excess, np.maximum(gains, 0))
        kept = 1 - dropped / (np.abs(gains) + TINY)
        # What is kept of a surge may have one cause, so it counts as one term if that is more.
        as_one_term = (dropped > 0) * (gains - dropped) ** 2
        return Pairs(
            self.overlaps + played @ q,
            self.losses + (played * batch.losses) @ q,
            self.own_weights + own_weights,
            self.leads + gains,
            self.steady_leads + (gains - dropped),
            self.variances + np.maximum(kept**2 * (squares + squares.T), as_one_term),
            self.own_variances + kept**2 * squares,
            self.cubes + kept**3 * (cubes.T - cubes),
            surges - excess,
        )

    def margins(self, priors: Floats, alpha: float) -> Floats:
        """How far each steady lead may be above its expectation."""
        jumps = np.maximum(-self.cubes, 0) / (self.variances + TINY)
        return boundary(self.variances, priors, jumps, alpha)

    def _surges(self, gains: Floats, added_weights: Floats) -> Floats:
        weights = self.weights
        growth = added_weights / (weights + added_weights + TINY)
        usual = np.maximum(self.steady_leads, 0) * added_weights / (weights + 1)
        surges: Floats = self.surges * np.exp(-growth / SURGE_SPAN) + gains - usual
        return surges


def carry_pairs(values: Floats, origin: Positions) -> Floats:
    """A value for each pair of arms, after the arms have changed. A new pair's is 0."""
    is_new = origin == NEW_ARM
    return np.where(is_new[:, None] | is_new, 0.0, values[np.ix_(origin, origin)])
