"""Each arm's count and mean of some quantity."""

import numpy as np
from msgspec import Struct

from regretless.learners.arms import carry
from regretless.learners.interface import Floats, Positions


class Tally(Struct, frozen=True):
    counts: Floats
    means: Floats

    @staticmethod
    def empty(arms: int) -> "Tally":
        return Tally(np.zeros(arms), np.zeros(arms))

    def after(self, arm: int, value: float) -> "Tally":
        counts, means = self.counts.copy(), self.means.copy()
        counts[arm] = count = counts.item(arm) + 1
        mean = means.item(arm)
        means[arm] = mean + (value - mean) / count
        return Tally(counts, means)

    def merged(self, other: "Tally") -> "Tally":
        counts = self.counts + other.counts
        part = other.counts / np.maximum(counts, 1)
        return Tally(counts, self.means + part * (other.means - self.means))

    def carried(self, origin: Positions) -> "Tally":
        return Tally(carry(self.counts, origin), carry(self.means, origin))
