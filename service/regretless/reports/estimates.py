"""Mean outcomes weighted by the logged probabilities, with intervals that allow for the unseen.

A plain normal interval fails where it matters: no clicks yet, or a rare, heavy outcome that has not
come up. So each bound is worked out as if two more outcomes, of a heavy weight, had been extreme on
its side. Rounds that the weights fail to account for count as extreme too. Where wins are rare
and differ in size, the extreme lies beyond them, since most of a heavy tail has yet to be seen.
"""

import math

import numpy as np
from msgspec import Struct

from regretless.core.problems.problem import Problem
from regretless.learners.interface import Floats
from regretless.reports.sums import Sums

Z = 1.96
_IMAGINED = 2
_TAIL_STRETCH = 4.0
"""The extreme is up to this many times the size of the large wins so far."""
_TAIL_WINS = 12.0
"""But it is not stretched beyond this many times the mean win."""
_RARE = 0.2
"""Wins are rare if the outcomes' total is as if it came from less than this share of them."""
_UNEVEN = 0.25
"""The variance of the wins' logarithms from which they count as fully uneven."""
_MOMENTS = ("y", "yy", "yyy")
# Stored sums keep about 15 digits, so a smaller relative spread is rounding.
_PRECISION = 1e-13


class Scale(Struct):
    """What outcomes look like, over all arms."""

    mean: float
    deviation: float
    """0 if nothing shows how far outcomes can differ, and then no interval can be given."""
    low: float
    high: float
    """The extremes that are imagined."""
    floor: float
    ceiling: float
    """No mean lies beyond these."""


class Estimate(Struct):
    mean: Floats
    variance: Floats
    heavy_share: Floats
    """The part of the mean that one heavy outcome makes up."""
    unseen: Floats
    """The part of the rounds for which no outcome stands."""


def ratio(above: Floats, below: Floats, otherwise: float = 0.0) -> Floats:
    ratios = np.full(np.shape(above), otherwise)
    np.divide(above, below, out=ratios, where=below > 0)
    return ratios


def scale_of(sums: Sums, known_range: tuple[float, float] | None) -> Scale:
    """`sums` are running sums."""
    count = float(sums["n"][-1].sum())
    mean, second, third = (float(sums[name][-1].sum()) / max(count, 1) for name in _MOMENTS)
    variance = second - mean**2
    floor, ceiling = known_range or (-math.inf, math.inf)
    if not sums["negative"][-1].any():
        floor = max(floor, 0.0)
        if 0 < mean == second == third < 1:  # Only zeros and ones give this.
            ceiling = min(ceiling, 1.0)
    if variance <= _PRECISION * second:
        lowest, highest = known_range or (mean, mean)
        return Scale(mean, (highest - lowest) / 2, lowest, highest, floor, ceiling)

    # The two values that have these three moments: 0 and 1 for clicks, however rare they are.
    third_central = third - 3 * mean * variance - mean**3
    shift = third_central / variance / 2 if abs(third_central) > _PRECISION * abs(third) else 0.0
    half = math.sqrt(shift**2 + variance)
    low, high = mean + shift - half, mean + shift + half
    stretch = _stretch(mean, second, third, count)
    if third > 0:
        high = max(high, min(high * stretch, ceiling))
    else:
        low = min(low, max(low * stretch, floor))
    return Scale(mean, math.sqrt(variance), low, high, floor, ceiling)


def _stretch(mean: float, second: float, third: float, count: float) -> float:
    """The factor on the extreme. It is 1 for outcomes that are common, or all of one size."""
    rate = mean**2 / second
    # For lognormal wins among zeros, this is the exponential of the logarithms' variance.
    dispersion = (third / second) * (mean / second)
    if rate >= _RARE or dispersion < 0.99:  # It is below 1 only if outcomes have both signs.
        return 1.0
    # One or two wins cannot show how much they differ.
    unevenness = math.log(dispersion) / _UNEVEN + 1 / (rate * count) ** 2
    # The extreme is already dispersion² times the mean win.
    stretch = max(1.0, min(_TAIL_STRETCH, _TAIL_WINS / dispersion**2))
    return 1 + (stretch - 1) * (1 - rate / _RARE) * min(1.0, max(0.0, unevenness))


def arm_means(
    sums: Sums, scale: Scale, problem: Problem, of_these_rounds: bool = False
) -> Estimate:
    """Each arm's mean over the rounds in which it was eligible.

    `of_these_rounds` asks what the arm would have got in those very rounds, rather than on average.
    An outcome that was sure to be seen then adds no error.
    """
    w, ww = sums["w"], sums["ww"]
    mean = ratio(sums["wy"], w, scale.mean)
    scatter = sums["wwyy"] - 2 * mean * sums["wwy"] + mean**2 * ww
    if of_these_rounds and problem.feedback_model.weights_are_inverse_chances:
        scatter -= sums["wyy"] - mean * sums["wy"]
    heavy_share = ratio(ww, w * w)
    # The second term is one outcome's worth of the spread over all arms.
    variance = ratio(np.maximum(scatter, 0), w * w) + (heavy_share * scale.deviation) ** 2
    # The weights should add up to the rounds, give or take their own noise.
    missed = np.maximum(sums["rounds"] - w - Z * np.sqrt(ww), 0)
    if not problem.action_space.draws_independently:
        # A whole block shares one draw, which adds noise that only the weights' sum shows.
        missed = abs(sums["rounds"] - w)
    return Estimate(mean, variance, heavy_share, ratio(missed, np.maximum(sums["rounds"], w)))


def plain_variances(sums: Sums) -> Floats:
    """Of one outcome of each arm."""
    return np.maximum(ratio(sums["yy"], sums["n"]) - ratio(sums["y"], sums["n"]) ** 2, 0)


def mixed(arms: Estimate, parts: Floats) -> Estimate:
    """The mean of a mixture of the arms. `parts` sum to 1 in each row."""
    return Estimate(
        (parts * arms.mean).sum(axis=1),
        (parts**2 * arms.variance).sum(axis=1),
        (parts**2 * arms.heavy_share).sum(axis=1),
        (parts * arms.unseen).sum(axis=1),
    )


def imagined_margin(variance: Floats, weight: Floats, distance: Floats | float, z: float) -> Floats:
    """The normal margin, with the imagined outcomes added at this weight and distance."""
    step = weight * distance
    margin: Floats = _IMAGINED * step + z * np.sqrt(variance + _IMAGINED * step**2)
    return margin


def bounds(estimate: Estimate, scale: Scale, z: float = Z) -> tuple[Floats, Floats]:
    def margin(room: Floats) -> Floats:
        distance = np.maximum(room, scale.deviation)
        imagined = imagined_margin(estimate.variance, estimate.heavy_share, distance, z)
        imagined += estimate.unseen * distance
        # At worst, every round was extreme.
        width: Floats = np.minimum(imagined, distance + z * np.sqrt(estimate.variance))
        return width

    mean = estimate.mean
    low, high = mean - margin(mean - scale.low), mean + margin(scale.high - mean)
    return np.maximum(low, scale.floor), np.minimum(high, scale.ceiling)
