"""The mean loss everywhere, as a Gaussian process over the sites.

It is fitted to *scores*: the sites' means, standardised, with the bad ones pressed together so that
a cliff does not hide the shape of the good region. Its prior is a shallow bowl around the point
where the search began, so that a place which has not been tried looks worse the further out it is.
"""

import math

import numpy as np

from regretless.learners.interface import Floats, State
from regretless.learners.parameters.kernel import Kernel, Metric
from regretless.learners.parameters.sites import Sites

KNEE, KNEE_BY_NOISE = 1.0, 0.2
LEAST_SCALE = 0.5
"""In deviations of the noise. Sites can agree by chance, as when nearly none has had a click."""
PESSIMISM, PESSIMISM_GROWTH = 0.15, 0.35
BOWL, BOWL_LIFE = 3.6, 1000
SHARED_VARIANCE = 0.9
"""Of the constant that all scores share."""
SITE_NOISE, SITE_SIGNAL = 0.003, 0.001
"""A site's trials were not all at its point, so its mean errs by these shares of each variance."""
MERGE_WEIGHT = 9.0
"""How hard the noise that was seen in merging pulls on the kernel's."""
SMALLEST_SCALE = 1e-150


class Warp(State, frozen=True):
    """From losses to scores: linear up to the median, and logarithmic above it."""

    median: float
    knee: float
    centre: float
    spread: float

    @staticmethod
    def of(losses: Floats, noise: float) -> "Warp | None":
        """None if the losses are all equal."""
        ordered, half = np.sort(losses), len(losses) // 2
        if not half or ordered[-1] - ordered[0] < SMALLEST_SCALE:
            return None
        median = (ordered.item(half) + ordered.item(-1 - half)) / 2
        below = float((median - ordered[:half]).mean())
        width = below if below > 1e-12 * (ordered[-1] - median) else ordered.item(-1) - median
        knee = KNEE * width + KNEE_BY_NOISE * noise
        bent = Warp(median, knee, 0.0, 1.0).scores(losses)
        spread = math.hypot(bent.std(), LEAST_SCALE * noise / knee)
        return Warp(median, knee, float(bent.mean()), spread)

    @property
    def unit(self) -> float:
        """The loss that one score stands for, among the good ones."""
        return self.knee * self.spread

    def scores(self, losses: Floats) -> Floats:
        excess = (losses - self.median) / self.knee
        bent = np.minimum(excess, np.log1p(np.abs(excess)))
        return (bent - self.centre) / self.spread

    def losses(self, scores: Floats) -> Floats:
        bent = np.minimum(scores * self.spread + self.centre, 50.0)
        return self.median + self.knee * np.where(bent > 0, np.expm1(bent), bent)


class Fit(State, frozen=True):
    """What it takes, with the sites, to predict a mean."""

    kernel: Kernel
    warp: Warp
    origin: Floats
    """Where the search began."""
    age: int
    weights: Floats

    def scores(self, metric: Metric, sites: Sites, points: Floats) -> Floats:
        covariances = metric.covariances(points, sites.points) + SHARED_VARIANCE
        return _prior(metric, self.origin, self.age, points) + covariances @ self.weights


def _prior(metric: Metric, origin: Floats, age: int, points: Floats) -> Floats:
    box = metric.box
    offsets = np.where(box.is_choice, 0.0, points.clip(0.0, 1.0) - origin)
    bowl = BOWL / box.size**0.25 / (1 + age / BOWL_LIFE)
    pessimism = PESSIMISM + PESSIMISM_GROWTH * math.log1p(age / 100)
    prior: Floats = pessimism + bowl * np.vecdot(offsets, offsets)
    return prior


class Surface:
    def __init__(self, metric: Metric, sites: Sites, warp: Warp, origin: Floats, age: int) -> None:
        self.metric, self.sites = metric, sites
        self._noises = metric.noise * (1 / sites.counts + SITE_NOISE)
        covariances = metric.covariances(sites.points, sites.points) + SHARED_VARIANCE
        covariances += np.diag(self._noises + SITE_SIGNAL * metric.signal)
        self._precision = np.linalg.inv(covariances)
        scores = warp.scores(sites.clipped_means())
        weights = self._precision @ (scores - _prior(metric, origin, age, sites.points))
        self.fit = Fit(metric.kernel, warp, origin, age, weights)
        self.site_scores = scores - weights * self._noises

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """The mean and the deviation of each point's score."""
        metric, fit = self.metric, self.fit
        covariances = metric.covariances(points, self.sites.points) + SHARED_VARIANCE
        means = _prior(metric, fit.origin, fit.age, points) + covariances @ fit.weights
        explained = np.vecdot(covariances @ self._precision, covariances)
        return means, np.sqrt(np.maximum(metric.signal + SHARED_VARIANCE - explained, 1e-6))

    def next_kernel(self) -> Kernel:
        weights, sites = self.fit.weights, self.sites
        pull = (weights[:, None] * weights - self._precision) / 2
        noise_slope = float(pull.diagonal() @ self._noises)
        if sites.noise:
            seen = 2 * math.log(sites.noise / self.fit.warp.unit)
            gap = min(max(seen - self.metric.kernel.log_noise, -2.0), 2.0)
            noise_slope += MERGE_WEIGHT * min(1.0, sites.merges / 100) * gap
        return self.metric.stepped(sites.points, pull, noise_slope)
