"""Tuning parameters from gradients: FTRL-Proximal on a box, with a rate for each axis.

It plays the x in [0, 1] that minimises

    Σ gₛx + Σ σₛ(x − xₛ)² / 2η,    where σ₁ + … + σₜ = √Vₜ

and xₛ is where gradient gₛ was taken. V sums the squared gradients, so their scale does not matter.
A late gradient adds to V by how far the point has since moved the same way, which shortens the
steps just when they would overshoot. So that it can follow a change, the minimiser is held near
the box, and V shrinks while tiny steps keep going one way.

McMahan (2017), "A survey of algorithms and analysis for adaptive online learning". McMahan and
Streeter (2014), "Delay-tolerant algorithms for asynchronous distributed online learning".
"""

import numpy as np
from msgspec.structs import replace

from regretless.learners.common.auto_options import AutoOptions
from regretless.learners.common.loss_scale import LIMIT_GROWTH
from regretless.learners.interface import Floats, Setup, State
from regretless.learners.parameters.box import Box
from regretless.learners.points import NEW_AXIS, Move, PointLearner, Trial

RATE = 0.2
CAUTION = 8.0
"""From a `start`, V begins as if there had been so many gradients."""
OVERHANG = 0.1
"""How far outside the box the minimiser may lie."""
FIRST_GRADIENTS, FIRST_OUTLIERS = 16, 2
MEMORY = 64
ONE_WAY = 0.25
"""The squared mean of the recent gradients, as a share of their mean square."""
SHRINKAGE, TINY_MOVE = 0.95, 0.005


class Sums(State, frozen=True):
    """Each has one entry for each axis."""

    target: Floats
    """The minimiser, if there were no box."""
    total: Floats
    """V, which late gradients can lower."""
    peak: Floats
    """The highest that V has been."""
    largest: Floats
    """The size of the largest gradient."""
    recent: Floats
    recent_square: Floats

    @staticmethod
    def at(point: Floats) -> "Sums":
        return Sums(point, *np.zeros((5, len(point))))


class GradientState(State, frozen=True):
    sums: Sums
    count: int
    first: Floats
    """A row for each of the first trials, until they are checked: its point, and its gradient."""


class Gradient(PointLearner[GradientState, AutoOptions]):
    name = "auto"
    kind = "gradient"
    options_type = AutoOptions
    state_type = GradientState

    def __init__(self, options: AutoOptions, setup: Setup) -> None:
        super().__init__(options, setup)
        self._box = Box(setup.axes)
        self._caution = CAUTION * self._box.has_start

    def start(self) -> GradientState:
        return GradientState(Sums.at(self._box.start), 0, np.empty((0, 2 * self._box.size)))

    def propose(self, state: GradientState) -> tuple[Floats, Floats]:
        return self.recommend(state)[None], np.ones(1)

    def recommend(self, state: GradientState) -> Floats:
        return state.sums.target.clip(0.0, 1.0)

    def update(self, state: GradientState, trial: Trial) -> GradientState:
        assert trial.gradient is not None
        point, count, first = trial.point.clip(0.0, 1.0), state.count + 1, state.first
        sums = self._stepped(state.sums, point, trial.gradient)
        if len(first) == state.count:
            first = np.vstack([first, np.concatenate([point, trial.gradient])])
        if len(first) == FIRST_GRADIENTS:
            sums, first = self._in_hindsight(sums, *np.hsplit(first, 2)), first[:0]
        return GradientState(sums, count, first)

    def move(self, state: GradientState, move: Move) -> GradientState:
        sums, is_kept = state.sums, move.origin != NEW_AXIS

        def carried(values: Floats, power: int) -> Floats:
            return np.where(is_kept, values[move.origin] / move.stretch**power, 0.0)

        # The steps stay as long as they were in the parameter's own units, up to the longest.
        peak = np.maximum(carried(sums.peak, 4), carried(sums.largest, 1) ** 2).clip(0.0, 1e100)
        sums = Sums(
            self._box.moved(self.recommend(state), move),
            peak,
            peak,
            carried(sums.largest, 1).clip(0.0, 1e50),
            carried(sums.recent, 1).clip(-1e50, 1e50),
            carried(sums.recent_square, 2).clip(0.0, 1e100),
        )
        return replace(self.start(), sums=sums, count=state.count)

    def slopes(self, state: GradientState) -> Floats | None:
        if not state.count:
            return None
        return state.sums.recent / (1 - (1 - 1 / MEMORY) ** state.count)

    def state_bytes(self, state: GradientState) -> int:
        return 100 + 48 * self._box.size + state.first.nbytes

    def _stepped(self, sums: Sums, point: Floats, gradient: Floats) -> Sums:
        limit = np.where(sums.largest > 0, LIMIT_GROWTH * sums.largest, np.inf)
        gradient = gradient.clip(-limit, limit)
        square, now = gradient * gradient, sums.target.clip(0.0, 1.0)
        total, peak = sums.total, sums.peak
        if self.options.recover:
            is_slow = (sums.recent**2 > ONE_WAY * sums.recent_square) & (now == sums.target)
            is_slow &= abs(point - now) + RATE * abs(gradient) / np.sqrt(peak + 1e-300) < TINY_MOVE
            shrinkage = np.where(is_slow & (gradient * sums.recent > 0), SHRINKAGE, 1.0)
            total, peak = total * shrinkage, peak * shrinkage

        old = np.sqrt(peak)
        total = total + square * (1 + self._caution * (peak == 0))
        total += 2 * gradient * (point - now) * old / RATE
        peak = np.maximum(np.maximum(peak, total), square)
        new = np.sqrt(peak)
        step = ((new - old) * (point - sums.target) - RATE * gradient) / (new + 1e-300)
        return Sums(
            (sums.target + step).clip(-OVERHANG, 1 + OVERHANG),
            total,
            peak,
            np.maximum(sums.largest, abs(gradient)),
            sums.recent + (gradient - sums.recent) / MEMORY,
            sums.recent_square + (square - sums.recent_square) / MEMORY,
        )

    def _in_hindsight(self, sums: Sums, points: Floats, gradients: Floats) -> Sums:
        """The first gradients had none to be limited by. If one was wild, learn them again."""
        usual = np.sort(abs(gradients), axis=0)[-1 - FIRST_OUTLIERS]
        if not ((usual > 0) & (sums.largest > LIMIT_GROWTH**2 * usual)).any():
            return sums
        limit = np.where(usual > 0, usual, np.inf)
        sums = Sums.at(self._box.start)
        for point, gradient in zip(points, gradients.clip(-limit, limit), strict=True):
            sums = self._stepped(sums, point, gradient)
        return sums
