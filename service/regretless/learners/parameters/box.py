"""The points that a problem allows."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from regretless.learners.interface import Axis, Floats
from regretless.learners.points import Move

MARGIN = 1.0
"""A trial that is further than this outside the ranges says nothing about them."""


class Box:
    def __init__(self, axes: Sequence[Axis]) -> None:
        self.size = len(axes)
        self.choices = np.array([axis.choices for axis in axes])
        self.is_choice = self.choices > 0
        self.is_number = ~self.is_choice
        self.numbers = np.flatnonzero(self.is_number)
        self.choice_axes: list[int] = np.flatnonzero(self.is_choice).tolist()
        self.has_start = np.array([axis.start is not None for axis in axes])
        middle = np.where(self.is_choice, 0.0, 0.5)
        self._top = np.where(self.is_choice, self.choices - 1.0, 1.0)
        self._cells = np.array([float(axis.cells) for axis in axes])
        self._integers = np.flatnonzero(self._cells)
        self.half_cells = np.divide(0.5, self._cells, np.zeros(self.size), where=self._cells > 0)
        starts = np.array([axis.start or 0.0 for axis in axes])
        self.start = self.nearest(np.where(self.has_start, starts, middle))

    def nearest(self, points: Floats) -> Floats:
        """The allowed point that is nearest to each."""
        points = points.clip(0.0, self._top)
        if len(self._integers):
            cells = self._cells[self._integers]
            below = np.minimum(np.floor(points[..., self._integers] * cells), cells - 1)
            points[..., self._integers] = (below + 0.5) / cells
        return points

    def moved(self, point: Floats, move: Move) -> Floats:
        """The allowed point that is nearest to one of an earlier box."""
        [point] = move.points(point[None])
        return self.nearest(np.where(np.isnan(point), self.start, point))

    def uniform(self, rng: Generator, count: int) -> Floats:
        """Random points, whose integers are not yet rounded."""
        draws = rng.random((count, self.size))
        return np.where(self.is_choice, np.floor(draws * self.choices), draws)

    def is_near(self, points: Floats) -> np.typing.NDArray[np.bool_]:
        """Whether each is within the margin. One with a NaN is not."""
        return np.asarray(((points >= -MARGIN) & (points <= self._top + MARGIN)).all(axis=-1))
