"""Where each arm's losses lie, and how widely they are spread."""

import math

import numpy as np

from regretless.learners.common.arm_changes import carry
from regretless.learners.experiment.batch import Batch
from regretless.learners.experiment.boundary import TINY
from regretless.learners.interface import Floats, Positions, State

LEVEL_MEMORY = 200
"""In outcomes of all arms."""
OUTLIERS = 3
PRIOR_OUTCOMES = 20
PRIOR_JUMPS = 4
ENOUGH_EFFECTIVE_OUTCOMES = 128
ENOUGH_OUTCOMES = 1000
CAUTION = 3.0


class Spread(State, frozen=True):
    """A deviation is a loss less its arm's level. Arrays have one item an arm."""

    counts: Floats
    levels: Floats
    """Means of the recent losses."""
    recent_counts: Floats
    absolutes: Floats
    squares: Floats
    """Like `absolutes`, a sum over deviations that were cut to the least of the `outliers`."""
    rises: Floats
    """The largest deviations upwards."""
    falls: Floats
    outliers: Floats
    """The sizes of the few largest deviations of any arm, in rising order."""
    is_binary: bool
    """Every loss has been 0, 1 or −1, as with clicks and errors."""

    @staticmethod
    def empty(arms: int) -> "Spread":
        zeros = np.zeros(arms)
        return Spread(zeros, zeros, zeros, zeros, zeros, zeros, zeros, np.zeros(OUTLIERS), True)

    def carried(self, origin: Positions) -> "Spread":
        by_arm = self.counts, self.levels, self.recent_counts, self.absolutes, self.squares
        counts, levels, recent, absolutes, squares = (carry(each, origin) for each in by_arm)
        rises, falls = carry(self.rises, origin), carry(self.falls, origin)
        return Spread(
            counts, levels, recent, absolutes, squares, rises, falls, self.outliers, self.is_binary
        )

    def levels_for(self, batch: Batch) -> Floats:
        """An arm with no outcome yet is given the batch's median."""
        if self.counts.all():
            return self.levels
        return np.where(self.counts > 0, self.levels, np.median(batch.losses))

    def after(self, batch: Batch, played: Floats, levels: Floats) -> "Spread":
        deviations = batch.losses - levels[batch.arms]
        sizes = np.abs(deviations)
        outliers = np.sort(np.concatenate((self.outliers, sizes)))[-OUTLIERS:]
        sizes = np.minimum(sizes, outliers[0])
        counts, by_arm = played.sum(axis=1), played * deviations
        recent_counts = self.recent_counts * math.exp(-len(sizes) / LEVEL_MEMORY) + counts
        return Spread(
            self.counts + counts,
            levels + played @ np.copysign(sizes, deviations) / (recent_counts + TINY),
            recent_counts,
            self.absolutes + played @ sizes,
            self.squares + played @ sizes**2,
            np.maximum(self.rises, by_arm.max(axis=1)),
            np.maximum(self.falls, -by_arm.min(axis=1)),
            outliers,
            self.is_binary and bool((np.sign(batch.losses) == batch.losses).all()),
        )

    def prior_variances(self) -> Floats:
        """The boundary's ρ for the lead of each row's arm over each column's.

        It is worth a few outcomes, or a few of the largest setbacks that the lead could meet.
        """
        if self.is_binary:
            return np.full((len(self.counts), len(self.counts)), PRIOR_OUTCOMES / 4)
        typical = self.squares.sum() / (self.absolutes.sum() + TINY)
        setbacks = np.maximum(self.rises[:, None], self.falls)
        priors: Floats = np.maximum(PRIOR_OUTCOMES * typical**2, PRIOR_JUMPS * setbacks**2)
        return priors

    def caution(self) -> Floats:
        """For each arm, the factor by which its bounds are widened. Infinity means no bound.

        Until an arm has shown enough of its tail, its variance is likely to be far too low. The
        effective count (Σ|d|)² / Σd² is near the count for normal losses, and for revenue it is
        near the number of orders.
        """
        if self.is_binary and self.outliers[-1]:
            return np.ones_like(self.counts)
        is_known = self.absolutes**2 > ENOUGH_EFFECTIVE_OUTCOMES * self.squares
        return np.where(is_known, 1.0, np.where(self.counts < ENOUGH_OUTCOMES, np.inf, CAUTION))
