"""How alike the losses at two points are, and the learning of that.

The kernel is Matérn-5/2 with a length scale for each axis, so that it can ignore an idle parameter.
Added to it are a constant, and a slope and a curve along each number, which carry a trend to where
nothing has been tried. After each fit, every setting takes one step up its log posterior.

Rasmussen and Williams (2006), "Gaussian processes for machine learning", chapters 4 and 5.
"""

import math

import numpy as np

from regretless.learners.interface import Floats, State
from regretless.learners.parameters.box import Box
from regretless.learners.points import NEW_AXIS, Move

# The priors are normal in the logarithms. A growth is a power of the number of parameters.
LENGTH, LENGTH_GROWTH, CHOICE_LENGTH, LENGTH_DEVIATION = 0.29, 0.57, 1.3, 0.5
LENGTH_POOLING = 0.5
"""How far each length scale's prior follows the mean of them all."""
SIGNAL, SIGNAL_DEVIATION, LEAST_SIGNAL = 1.7, 1.0, 0.08
NOISE, NOISE_DEVIATION = 0.13, 1.4
STEP_SIZE, LONGEST_STEP = 0.045, 0.3
CONSTANT, SLOPE, CURVE, TREND_GROWTH = 0.55, 0.36, 1.6, -0.3
"""The variances of the trend's coefficients."""
CHOICE_SLOPE = 3.0
"""Each choice has slopes of its own too, or one that began badly would never be tried again."""


class Kernel(State, frozen=True):
    log_lengths: Floats
    log_signal: float
    """Of the variance of the mean loss from place to place."""
    log_noise: float
    """Of the variance of one outcome."""

    @staticmethod
    def usual(box: Box) -> "Kernel":
        length = LENGTH * (box.size / 2) ** LENGTH_GROWTH
        log_lengths = np.where(box.is_choice, math.log(CHOICE_LENGTH), math.log(length))
        return Kernel(log_lengths, math.log(SIGNAL), math.log(NOISE))

    def moved(self, box: Box, move: Move) -> "Kernel":
        usual = Kernel.usual(box).log_lengths
        kept = (self.log_lengths[move.origin] + np.log(move.stretch)).clip(usual - 2, usual + 2)
        log_lengths = np.where(move.origin == NEW_AXIS, usual, kept)
        return Kernel(log_lengths, self.log_signal, self.log_noise)

    def squared_distances(self, box: Box, points: Floats, others: Floats) -> Floats:
        """In length scales. Two different choices are 1 apart."""
        weights = np.exp(-2 * self.log_lengths)
        left, right = points * (weights * box.is_number), others * (weights * box.is_number)
        squares: Floats = left @ (-2 * others.T)
        squares += np.vecdot(left, points)[:, None]
        squares += np.vecdot(right, others)
        for axis in box.choice_axes:
            squares += (points[:, axis, None] != others[:, axis]) * weights[axis]
        return np.abs(squares, out=squares)

    def covariances(self, box: Box, points: Floats, others: Floats) -> Floats:
        distances = np.sqrt(5 * self.squared_distances(box, points, others))
        covariances: Floats = _trends(box, points) @ _trends(box, others).T
        covariances += _polynomial(distances) * np.exp(self.log_signal - distances) + CONSTANT
        if box.choice_axes:
            shared = sum(points[:, axis, None] == others[:, axis] for axis in box.choice_axes)
            slopes = _offsets(box, points) @ _offsets(box, others).T
            covariances += shared * slopes * (CHOICE_SLOPE / len(box.choice_axes))
        return covariances

    def variances(self, box: Box, points: Floats) -> Floats:
        trends = _trends(box, points)
        variances: Floats = np.vecdot(trends, trends) + (math.exp(self.log_signal) + CONSTANT)
        if box.choice_axes:
            variances += CHOICE_SLOPE * (_offsets(box, points) ** 2).sum(axis=1)
        return variances

    def stepped(self, box: Box, points: Floats, pull: Floats, noise_slope: float) -> "Kernel":
        """`pull` is the log likelihood's slope in each covariance of `points`."""
        distances = np.sqrt(5 * self.squared_distances(box, points, points))
        pull = pull * np.exp(self.log_signal - distances)
        signal_slope = float(np.vdot(pull, _polynomial(distances)))
        # Each pair pulls on a length scale by this, times its squared distance along that axis.
        pull *= (distances + 1) * (5 / 3)
        slopes = 2 * (points * (pull.sum(axis=1)[:, None] * points - pull @ points)).sum(axis=0)
        for axis in box.choice_axes:
            slopes[axis] = np.vdot(pull, points[:, axis, None] != points[:, axis])
        slopes *= np.exp(-2 * self.log_lengths)

        excess = self.log_lengths - Kernel.usual(box).log_lengths
        slopes -= (excess - LENGTH_POOLING * excess.sum() / box.size) / LENGTH_DEVIATION**2
        signal_slope -= (self.log_signal - math.log(SIGNAL)) / SIGNAL_DEVIATION**2
        noise_slope -= (self.log_noise - math.log(NOISE)) / NOISE_DEVIATION**2
        steps = (STEP_SIZE * slopes).clip(-LONGEST_STEP, LONGEST_STEP)
        return Kernel(
            (self.log_lengths + steps).clip(-4.0, 3.0),
            _stepped(self.log_signal, signal_slope, math.log(LEAST_SIGNAL)),
            _stepped(self.log_noise, noise_slope, -9.0),
        )


def _polynomial(distances: Floats) -> Floats:
    return distances * (distances / 3 + 1) + 1


def _offsets(box: Box, points: Floats) -> Floats:
    return points[:, box.numbers] - 0.5


def _trends(box: Box, points: Floats) -> Floats:
    scale = (box.size / 2) ** TREND_GROWTH
    offsets = _offsets(box, points)
    curves = math.sqrt(CURVE * scale) * (offsets * offsets - 1 / 12)
    return np.concatenate([math.sqrt(SLOPE * scale) * offsets, curves], axis=1)


def _stepped(value: float, slope: float, lowest: float) -> float:
    step = min(max(STEP_SIZE * slope, -LONGEST_STEP), LONGEST_STEP)
    return min(max(value + step, lowest), 5.0)
