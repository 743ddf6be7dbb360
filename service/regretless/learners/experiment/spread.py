"""Where each arm's losses lie, and how widely they are spread."""

import math

import numpy as np
from msgspec.structs import replace

from regretless.learners.common.arm_changes import carry
from regretless.learners.experiment.batch import Batch
from regretless.learners.experiment.boundary import TINY
from regretless.learners.interface import Floats, Positions, State

LEVEL_MEMORY = 200
"""In outcomes of all arms."""
OUTLIERS = 3
"""No deviation counts for more than the third largest, so that an enormous one sets no scale."""
PRIOR_OUTCOMES = 20
PRIOR_BINARY_VARIANCE = 8.0
"""It makes the bounds on rates tightest after about 250 conversions."""
PRIOR_JUMPS = 4
ENOUGH_EFFECTIVE_OUTCOMES = 128
ENOUGH_OUTCOMES = 1000
CAUTION = 2.0
LEAST_RELATIVE_DEVIATION = 0.25

_BY_ARM = "counts", "levels", "recent_counts", "absolutes", "squares", "rises", "falls"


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
    has_positives: bool
    has_negatives: bool

    @staticmethod
    def empty(arms: int) -> "Spread":
        zeros, outliers = np.zeros(arms), np.zeros(OUTLIERS)
        return Spread(zeros, zeros, zeros, zeros, zeros, zeros, zeros, outliers, True, False, False)

    def carried(self, origin: Positions) -> "Spread":
        return replace(self, **{name: carry(getattr(self, name), origin) for name in _BY_ARM})

    def after(self, batch: Batch) -> "Spread":
        played, levels, signs = batch.played, self.levels.copy(), np.sign(batch.losses)
        counts = played.sum(axis=1)
        for arm in np.flatnonzero(counts * (self.counts == 0)):
            levels[arm] = np.median(batch.losses[batch.arms == arm])
        deviations = batch.losses - levels[batch.arms]
        sizes, by_arm = np.abs(deviations), played * deviations
        outliers = np.sort(np.concatenate((self.outliers, sizes)))[-OUTLIERS:]
        sizes = np.minimum(sizes, outliers[0])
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
            self.is_binary and bool((signs == batch.losses).all()),
            self.has_positives or bool(signs.max() > 0),
            self.has_negatives or bool(signs.min() < 0),
        )

    def prior_variances(self) -> Floats:
        """The boundary's ρ for the lead of each row's arm over each column's.

        It is worth a few typical outcomes, or a few of the largest setbacks that the lead could
        meet. The gap between the levels gives a scale to outcomes that never vary.
        """
        if self.is_binary:
            return np.full((len(self.counts), len(self.counts)), PRIOR_BINARY_VARIANCE)
        absolutes = self.absolutes[:, None] + self.absolutes + TINY
        typical = (self.squares[:, None] + self.squares) / absolutes
        typical[typical == 0] = self.outliers[-1]
        setbacks = np.maximum(self.rises[:, None], self.falls)
        gaps = self.levels[:, None] - self.levels
        priors = np.maximum(PRIOR_OUTCOMES * typical**2, PRIOR_JUMPS * setbacks**2)
        floored: Floats = np.maximum(priors, gaps**2)
        return floored

    def caution(self) -> Floats:
        """For each arm, the factor by which its bounds are widened. Infinity means no bound.

        Until an arm has shown enough of its tail, its variance is likely to be far too low. The
        effective count (Σ|d|)² / Σd² is near the count for normal losses, and for revenue it is
        near the number of orders.
        """
        if self.is_binary and (self.has_positives or self.has_negatives):
            return np.ones_like(self.counts)
        is_known = self.absolutes**2 > ENOUGH_EFFECTIVE_OUTCOMES * self.squares
        return np.where(is_known, 1.0, np.where(self.counts < ENOUGH_OUTCOMES, np.inf, CAUTION))

    def relative_deviations(self) -> Floats:
        """Each arm's standard deviation over the largest, where that is a guide to its noise.

        It is 1 for an arm whose tail is not known, lest a lack of luck starve it. It is 1 for
        rates too, whose variances would be equal if the arms were.
        """
        if self.is_binary or not self.squares.any():
            return np.ones_like(self.counts)
        deviations = np.sqrt(self.squares / np.maximum(self.counts, 1))
        relative = np.maximum(deviations / deviations.max(), LEAST_RELATIVE_DEVIATION)
        return np.where(self.caution() > 1, 1.0, relative)
