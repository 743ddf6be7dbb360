"""Each arm's count and mean of some quantity."""

import math

import numpy as np

from regretless.learners.common.arm_changes import carry
from regretless.learners.interface import Floats, Positions, State


class ArmMeans(State, frozen=True):
    counts: Floats
    means: Floats

    @staticmethod
    def empty(arms: int) -> "ArmMeans":
        return ArmMeans(np.zeros(arms), np.zeros(arms))

    def after(self, arm: int, value: float, times: float = 1) -> "ArmMeans":
        counts, means = self.counts.copy(), self.means.copy()
        counts[arm] = count = counts.item(arm) + times
        mean = means.item(arm)
        means[arm] = mean + (value - mean) * times / count
        return ArmMeans(counts, means)

    def merged(self, other: "ArmMeans") -> "ArmMeans":
        counts = self.counts + other.counts
        part = other.counts / np.maximum(counts, 1)
        return ArmMeans(counts, self.means + part * (other.means - self.means))

    def replaced(self, arm: int, count: float, mean: float) -> "ArmMeans":
        counts, means = self.counts.copy(), self.means.copy()
        counts[arm], means[arm] = count, mean
        return ArmMeans(counts, means)

    def without(self, arm: int, count: float, mean: float) -> "ArmMeans":
        """Less that many of the arm's values, which have that mean. At least one value is kept."""
        return self.after(arm, mean, -max(0.0, min(count, self.counts.item(arm) - 1)))

    def capped(self, count: float) -> "ArmMeans":
        return ArmMeans(np.minimum(self.counts, count), self.means)

    def surest_best(self, deviation: float) -> int:
        """The arm with the lowest upper confidence bound. `deviation` is that of one value."""
        upper_bounds = self.means + 2 * deviation / np.sqrt(np.maximum(self.counts, 1))
        return int(np.where(self.counts > 0, upper_bounds, np.inf).argmin())

    def carried(self, origin: Positions) -> "ArmMeans":
        return ArmMeans(carry(self.counts, origin), carry(self.means, origin))


def deviation_after(deviation: float, error: float, step: float) -> float:
    """Welford's update, as the mean moves by `step` · `error`. On the root, it cannot overflow."""
    return math.hypot(deviation, error * math.sqrt(step)) * math.sqrt(1 - step)
