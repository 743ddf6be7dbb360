"""The mean loss everywhere, as a Gaussian process over the sites.

It is fitted to *scores*: the sites' means, standardised, with the bad ones pressed together so that
a cliff does not hide the shape of the good region. Its prior is a shallow bowl around the point
where the search began, so that a place which has not been tried looks worse the further out it is.
"""

import math

import numpy as np

from regretless.learners.interface import Floats, State
from regretless.learners.parameters.box import Box
from regretless.learners.parameters.kernel import Kernel
from regretless.learners.parameters.sites import Sites

KNEE, KNEE_BY_NOISE, KNEE_BY_SPAN = 1.4, 0.34, 0.025
"""The last keeps a crowd of sites at the best point from pressing all others together."""
LEAST_SCALE = 0.25
"""In deviations of the noise. Sites can agree by chance, as when nearly none has had a click."""
PESSIMISM, PESSIMISM_GROWTH = 0.34, 0.4
BOWL, BOWL_GROWTH, BOWL_LIFE = 4.2, -0.42, 900
SITE_NOISE, SITE_SIGNAL = 0.004, 0.002
"""A site's trials were not all at its point, so its mean errs by these shares of each variance."""
MERGE_WEIGHT = 12.0
"""How hard the noise that was seen in merging pulls on the kernel's."""
SMALLEST_SCALE = 1e-100


class Warp(State, frozen=True):
    """From losses to scores: linear up to the median, and logarithmic above it."""

    median: float
    knee: float
    centre: float
    spread: float
    lowest: float
    highest: float

    @staticmethod
    def of(losses: Floats, noise: float) -> "Warp | None":
        """None if the losses are all equal."""
        ordered, half = np.sort(losses), len(losses) // 2
        if not half or ordered[-1] - ordered[0] < SMALLEST_SCALE:
            return None
        lowest, highest = ordered.item(0), ordered.item(-1)
        median = (ordered.item(half) + ordered.item(-1 - half)) / 2
        below = float((median - ordered[:half]).mean())
        width = below if below > 1e-12 * (highest - median) else highest - median
        knee = KNEE * width + KNEE_BY_NOISE * noise + KNEE_BY_SPAN * (highest - lowest)
        bent = Warp(median, knee, 0.0, 1.0, lowest, highest).scores(losses)
        spread = math.hypot(bent.std(), LEAST_SCALE * noise / knee)
        return Warp(median, knee, float(bent.mean()), spread, lowest, highest)

    @property
    def span(self) -> float:
        return self.highest - self.lowest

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
    age: int
    weights: Floats

    def scores(self, box: Box, sites: Sites, points: Floats) -> Floats:
        covariances = self.kernel.covariances(box, points, sites.points)
        return _prior(box, sites, self.age, points) + covariances @ self.weights


def _prior(box: Box, sites: Sites, age: int, points: Floats) -> Floats:
    offsets = (points.clip(0.0, 1.0) - box.start) * box.is_number
    bowl = BOWL * box.size**BOWL_GROWTH / (1 + age / BOWL_LIFE)
    # Pessimism would expect an untried place to do worse than no sale at all.
    pessimism = 0.0 if sites.has_sales else PESSIMISM + PESSIMISM_GROWTH * math.log1p(age / 100)
    prior: Floats = pessimism + bowl * np.vecdot(offsets, offsets)
    return prior


class Surface:
    def __init__(self, box: Box, kernel: Kernel, sites: Sites, warp: Warp, age: int) -> None:
        self.box, self.sites = box, sites
        self._noises = math.exp(kernel.log_noise) * (1 / sites.counts + SITE_NOISE)
        covariances = kernel.covariances(box, sites.points, sites.points)
        covariances += np.diag(self._noises + SITE_SIGNAL * math.exp(kernel.log_signal))
        self._precision = np.linalg.inv(covariances)
        scores = warp.scores(sites.clipped_means())
        weights = self._precision @ (scores - _prior(box, sites, age, sites.points))
        self.fit = Fit(kernel, warp, age, weights)
        self.site_scores = scores - weights * self._noises

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """The mean and the deviation of each point's score."""
        box, fit = self.box, self.fit
        covariances = fit.kernel.covariances(box, points, self.sites.points)
        means = _prior(box, self.sites, fit.age, points) + covariances @ fit.weights
        explained = np.vecdot(covariances @ self._precision, covariances)
        return means, np.sqrt(np.maximum(fit.kernel.variances(box, points) - explained, 1e-6))

    def next_kernel(self) -> Kernel:
        fit, sites = self.fit, self.sites
        pull = (fit.weights[:, None] * fit.weights - self._precision) / 2
        noise_slope = float(pull.diagonal() @ self._noises)
        if sites.noise:
            gap = 2 * math.log(sites.noise / fit.warp.unit) - fit.kernel.log_noise
            noise_slope += MERGE_WEIGHT * min(1.0, sites.merges / 100) * min(max(gap, -2.0), 2.0)
        return fit.kernel.stepped(self.box, sites.points, pull, noise_slope)
