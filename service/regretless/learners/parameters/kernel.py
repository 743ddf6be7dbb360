"""How alike the losses at two points are, and the learning of that.

The kernel is Matérn-5/2 in a distance that has a length scale for each axis and a shear between
each two numbers, so that it can ignore an idle parameter and follow a slanting ridge. After each
fit, every setting takes one step up its log posterior.

Rasmussen and Williams (2006), "Gaussian processes for machine learning", chapters 4 and 5.
"""

import math

import numpy as np

from regretless.learners.interface import Floats, State
from regretless.learners.parameters.box import Box
from regretless.learners.points import NEW_AXIS, Move

# The priors are normal, and all but the shear's are for logarithms.
LENGTH, LENGTH_GROWTH, CHOICE_LENGTH, LENGTH_DEVIATION = 0.26, 0.7, 2.5, 0.9
LENGTH_POOLING = 0.3
"""How far each length scale's prior follows the mean of them all."""
SHEAR_DEVIATION = 0.37
SIGNAL, SIGNAL_DEVIATION, LEAST_SIGNAL = 2.0, 1.0, 0.17
NOISE, NOISE_DEVIATION = 0.15, 1.8
STEP_SIZE, SHEAR_STEP_SIZE, LONGEST_STEP = 0.066, 0.017, 0.3


class Kernel(State, frozen=True):
    log_lengths: Floats
    shear: Floats
    """Symmetric, with a row for each number. Its exponential turns the scaled numbers."""
    log_signal: float
    """Of the variance of the mean loss from place to place."""
    log_noise: float
    """Of the variance of one outcome."""

    @staticmethod
    def usual(box: Box) -> "Kernel":
        numbers = len(box.numbers)
        shear = np.zeros((numbers, numbers))
        return Kernel(_usual_log_lengths(box), shear, math.log(SIGNAL), math.log(NOISE))

    def moved(self, box: Box, move: Move) -> "Kernel":
        """The shear is soon learned again."""
        usual = Kernel.usual(box)
        stretched = self.log_lengths[move.origin] + np.log(move.stretch)
        kept = stretched.clip(usual.log_lengths - 2, usual.log_lengths + 2)
        log_lengths = np.where(move.origin == NEW_AXIS, usual.log_lengths, kept)
        return Kernel(log_lengths, usual.shear, self.log_signal, self.log_noise)


def _usual_log_lengths(box: Box) -> Floats:
    length = LENGTH * (box.size / 2) ** LENGTH_GROWTH
    return np.where(box.is_choice, math.log(CHOICE_LENGTH), math.log(length))


class Metric:
    """A kernel, ready for use."""

    def __init__(self, kernel: Kernel, box: Box) -> None:
        self.kernel, self.box = kernel, box
        self.signal, self.noise = math.exp(kernel.log_signal), math.exp(kernel.log_noise)
        self.lengths = np.exp(kernel.log_lengths)
        self._choices = np.flatnonzero(box.is_choice).tolist()
        rates, directions = np.linalg.eigh(kernel.shear)
        self._turn = (directions * np.exp(rates)) @ directions.T
        self.unturn = (directions * np.exp(-rates)) @ directions.T

    def squared_distances(self, points: Floats, others: Floats) -> Floats:
        left, right = self._embedded(points), self._embedded(others)
        squares: Floats = left @ (-2 * right.T)
        squares += np.vecdot(left, left)[:, None]
        squares += np.vecdot(right, right)
        for axis in self._choices:
            squares += (points[:, axis, None] != others[:, axis]) / self.lengths[axis] ** 2
        return np.abs(squares, out=squares)

    def covariances(self, points: Floats, others: Floats) -> Floats:
        distances = np.sqrt(5 * self.squared_distances(points, others))
        covariances: Floats = (distances * (distances / 3 + 1) + 1) * self._decay(distances)
        return covariances

    def stepped(self, points: Floats, pull: Floats, noise_slope: float) -> Kernel:
        """The next kernel. `pull` is the log likelihood's slope in each covariance of `points`."""
        kernel, box = self.kernel, self.box
        distances = np.sqrt(5 * self.squared_distances(points, points))
        pull = pull * self._decay(distances)
        signal_slope = float(np.vdot(pull, distances * (distances / 3 + 1) + 1))
        # Each pair pulls on a length scale by this, times its squared distance along that axis.
        pull *= (distances + 1) * (5 / 3)
        embedded = self._embedded(points)
        strain = 2 * embedded.T @ (pull.sum(axis=1)[:, None] * embedded - pull @ embedded)
        length_slopes = np.empty(box.size)
        length_slopes[box.numbers] = strain.diagonal()
        for axis in self._choices:
            differs = points[:, axis, None] != points[:, axis]
            length_slopes[axis] = pull[differs].sum() / self.lengths[axis] ** 2

        excess = kernel.log_lengths - _usual_log_lengths(box)
        length_slopes -= (excess - LENGTH_POOLING * excess.mean()) / LENGTH_DEVIATION**2
        others = max(box.size - 1, 1)
        shear_slopes = -(strain + strain.T) - kernel.shear * (others / SHEAR_DEVIATION**2)
        np.fill_diagonal(shear_slopes, 0.0)
        shear_steps = SHEAR_STEP_SIZE / math.sqrt(others) * shear_slopes
        signal_slope -= (kernel.log_signal - math.log(SIGNAL)) / SIGNAL_DEVIATION**2
        noise_slope -= (kernel.log_noise - math.log(NOISE)) / NOISE_DEVIATION**2
        length_steps = (STEP_SIZE * length_slopes).clip(-LONGEST_STEP, LONGEST_STEP)
        return Kernel(
            (kernel.log_lengths + length_steps).clip(-4.0, 3.0),
            (kernel.shear + shear_steps.clip(-LONGEST_STEP, LONGEST_STEP)).clip(-2.0, 2.0),
            _stepped(kernel.log_signal, signal_slope, math.log(LEAST_SIGNAL), 5.0),
            _stepped(kernel.log_noise, noise_slope, -9.0, 5.0),
        )

    def _embedded(self, points: Floats) -> Floats:
        numbers = self.box.numbers
        embedded: Floats = (points[:, numbers] - 0.5) / self.lengths[numbers] @ self._turn
        return embedded

    def _decay(self, distances: Floats) -> Floats:
        return np.exp(self.kernel.log_signal - distances)


def _stepped(value: float, slope: float, lowest: float, highest: float) -> float:
    step = min(max(STEP_SIZE * slope, -LONGEST_STEP), LONGEST_STEP)
    return min(max(value + step, lowest), highest)
