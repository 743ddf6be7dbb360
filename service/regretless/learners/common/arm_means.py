"""Each arm's count and mean of some quantity."""

import numpy as np

from regretless.learners.common.arm_changes import carry
from regretless.learners.interface import Floats, Positions, State


class ArmMeans(State, frozen=True):
    counts: Floats
    means: Floats

    @staticmethod
    def empty(arms: int) -> "ArmMeans":
        return ArmMeans(np.zeros(arms), np.zeros(arms))

    def after(self, arm: int, value: float, times: int = 1) -> "ArmMeans":
        counts, means = self.counts.copy(), self.means.copy()
        counts[arm] = count = counts.item(arm) + times
        mean = means.item(arm)
        means[arm] = mean + (value - mean) * times / count
        return ArmMeans(counts, means)

    def merged(self, other: "ArmMeans") -> "ArmMeans":
        counts = self.counts + other.counts
        part = other.counts / np.maximum(counts, 1)
        return ArmMeans(counts, self.means + part * (other.means - self.means))

    def carried(self, origin: Positions) -> "ArmMeans":
        return ArmMeans(carry(self.counts, origin), carry(self.means, origin))
