"""The trials, in a table of bounded size.

Each trial starts as a site of its own. When there are too many, those that cost least are merged
into heavier neighbours, by the criterion of Ward (1963), "Hierarchical grouping to optimize an
objective function".
"""

import math

import numpy as np
from msgspec.structs import replace

from regretless.learners.interface import Floats, State
from regretless.learners.parameters.box import Box
from regretless.learners.parameters.kernel import Kernel
from regretless.learners.points import Move

CAPACITY, CAPACITY_BEYOND_CHOICES = 64, 24
EXTREMES = 32
"""How many of the lowest losses are kept, and of the highest."""
TRIALS_PER_OUTLIER, MOST_OUTLIERS = 60, 7
TRIALS_PER_WILD_LOSS, WILD_GAP = 40, 20.0
"""More are clipped if they lie so many spans from the rest. Any beyond those count in full."""
MARGIN = 0.6
"""How far a loss may lie beyond the usual ones, as a share of their span."""
SALE_MARGIN = 8.0
"""The same for a sale. One at a higher price than any so far is not wild."""
LEAST_TRIALS_TO_CLIP = 6
NOISE_DECAY = 0.995


class Sites(State, frozen=True):
    points: Floats
    counts: Floats
    means: Floats
    trials: int
    extremes: Floats
    """The lowest and the highest losses, in order."""
    merges: float
    merged_squares: float
    """What the sites' differences were when they merged, which is mostly noise. Both decay."""

    @staticmethod
    def none(box: Box) -> "Sites":
        return Sites(np.empty((0, box.size)), np.empty(0), np.empty(0), 0, np.empty(0), 0.0, 0.0)

    @property
    def noise(self) -> float:
        """The deviation of one outcome, or 0 if there have been too few merges to tell."""
        return math.sqrt(self.merged_squares / self.merges) if self.merges > 5 else 0.0

    @property
    def has_sales(self) -> bool:
        """Whether many trials share the worst loss and the wins differ in size, as with revenue."""
        low, high = self._usual_losses()
        if low == high or 2 * np.count_nonzero(self.extremes == high) <= EXTREMES:
            return False
        return bool(np.ptp(self.extremes[self.extremes < high]))

    def clipped_means(self) -> Floats:
        """No loss counts for much more than the usual ones, whenever it came."""
        low, high = self._usual_losses()
        if low == high:
            return self.means
        below = SALE_MARGIN if self.has_sales else MARGIN
        return self.means.clip(low - below * (high - low), high + MARGIN * (high - low))

    def with_trials(self, points: Floats, losses: Floats, kernel: Kernel, box: Box) -> "Sites":
        extremes = np.sort(np.concatenate([self.extremes, losses]))
        if len(extremes) > 2 * EXTREMES:
            extremes = np.concatenate([extremes[:EXTREMES], extremes[-EXTREMES:]])
        sites = replace(
            self,
            points=np.concatenate([self.points, points]),
            counts=np.concatenate([self.counts, np.ones(len(losses))]),
            means=np.concatenate([self.means, losses]),
            trials=self.trials + len(losses),
            extremes=extremes,
        )
        capacity = max(CAPACITY, int(box.choices.max()) + CAPACITY_BEYOND_CHOICES)
        excess = len(sites.means) - capacity
        return sites._merged(excess, kernel, box) if excess > 0 else sites

    def faded(self, share: float) -> "Sites":
        return replace(self, counts=np.maximum(self.counts * share, 1e-3))

    def moved(self, box: Box, move: Move) -> "Sites":
        points = move.points(self.points)
        kept = box.is_near(points)
        return replace(self, points=points[kept], counts=self.counts[kept], means=self.means[kept])

    def _usual_losses(self) -> tuple[float, float]:
        if self.trials < LEAST_TRIALS_TO_CLIP:
            return 0.0, 0.0
        outliers = min(1 + self.trials // TRIALS_PER_OUTLIER, MOST_OUTLIERS)
        most = min(1 + self.trials // TRIALS_PER_WILD_LOSS, EXTREMES - 1)
        extremes = self.extremes
        low, high = extremes.item(most), extremes.item(-1 - most)
        if gap := WILD_GAP * (high - low):
            first, last = extremes.searchsorted([low - gap, high + gap]).tolist()
        else:
            first, last = 0, len(extremes)
        return extremes.item(max(first, outliers)), extremes.item(
            min(last, len(extremes) - outliers) - 1
        )

    def _merged(self, excess: int, kernel: Kernel, box: Box) -> "Sites":
        # With the heaviest first, each site may join any that is before it.
        order = np.argsort(-self.counts, kind="stable")
        points, counts, means = self.points[order], self.counts[order], self.clipped_means()[order]
        places = np.arange(len(order))
        variances = 1 / counts[:, None] + 1 / counts
        costs = kernel.squared_distances(box, points, points) / variances
        low, high = self._usual_losses()
        if low == high:
            # Nearly all losses are equal. The rest may be rare wins or wild, so they stay apart.
            costs[(means[:, None] != low) | (means != low)] = 1e300
        costs[places[:, None] <= places] = np.inf
        partners = costs.argmin(axis=1)
        leaving = np.sort(np.argsort(costs[places, partners], kind="stable")[:excess])
        homes = places.copy()
        for site in leaving.tolist():
            homes[site] = homes[partners[site]]

        gaps = means - means[homes]
        squares = (gaps * gaps / variances[places, homes]).sum()
        # Sums of differences from the home site keep equal losses exactly equal.
        shifts = np.where(box.is_choice, 0.0, points - points[homes])
        staying = np.flatnonzero(homes == places)
        members = (homes == staying[:, None]) * counts
        totals = members.sum(axis=1)
        decay = NOISE_DECAY**excess
        return replace(
            self,
            points=points[staying] + members @ shifts / totals[:, None],
            counts=totals,
            means=means[staying] + members @ gaps / totals,
            merges=self.merges * decay + excess,
            merged_squares=self.merged_squares * decay + float(squares),
        )
