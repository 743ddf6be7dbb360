"""All that has been learned about one state of the world."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from regretless.learners.interface import Floats, State
from regretless.learners.parameters.box import Box
from regretless.learners.parameters.kernel import Kernel, Metric
from regretless.learners.parameters.level import Level
from regretless.learners.parameters.sites import Sites
from regretless.learners.parameters.surface import Fit, Surface, Warp
from regretless.learners.points import Estimates, Move

FIRST_FIT = 4
SETTLED = 30
"""The trials before which errors say more about the model than about the level."""
AGE_AFTER_DOUBT = 200
MEMORY_WHILE_MOVING = 30_000


class Batch(NamedTuple):
    """Trials that are learned together."""

    points: Floats
    losses: Floats
    times: Floats
    errors: Floats
    """The losses, less what the model expected."""


class Model(State, frozen=True):
    sites: Sites
    """Their means are less the level."""
    kernel: Kernel
    """For the next fit."""
    fit: Fit | None
    """None until two losses differ."""
    level: Level
    origin: Floats
    """Where the search began."""
    age: int
    """The trials that it has learned, or fewer if it has had reason to explore again."""

    @staticmethod
    def blank(box: Box, origin: Floats) -> "Model":
        return Model(Sites.none(box), Kernel.usual(box), None, Level.at(0.0), origin, 0)

    @property
    def deviation(self) -> float:
        """Of an outcome around what `expected` and the level predict."""
        least = self.fit.warp.unit / 20 if self.fit else 0.0
        return max(self.level.deviation, self.sites.noise / 2, least)

    def expected(self, box: Box, points: Floats) -> Floats:
        """The mean loss at each point, less the level."""
        if self.fit is None:
            return np.full(len(points), self.sites.means[0] if len(self.sites.means) else 0.0)
        scores = self.fit.scores(Metric(self.fit.kernel, box), self.sites, points)
        return self.fit.warp.losses(scores)

    def learned(self, box: Box, batch: Batch) -> "Model":
        """It must then be `fitted`."""
        points, losses, _, errors = batch
        level, levels = self.level, np.full(len(losses), self.level.now)
        if self.age >= SETTLED and self.fit:
            level, levels = level.after(errors, self.deviation)
        sites = self.sites.with_trials(points, losses - levels, self.kernel, box)
        if level.is_moving:
            # A moving level would hide a change of shape, so the past counts for less.
            sites = sites.doubted(MEMORY_WHILE_MOVING / len(losses))
        return replace(self, sites=sites, fit=None, level=level, age=self.age + len(losses))

    def fitted(self, box: Box) -> tuple["Model", Surface | None]:
        warp = Warp.of(self.sites.clipped_means(), self.sites.noise)
        if warp is None or self.age < FIRST_FIT:
            return replace(self, fit=None), None
        surface = Surface(Metric(self.kernel, box), self.sites, warp, self.origin, self.age)
        return replace(self, fit=surface.fit, kernel=surface.next_kernel()), surface

    def estimate(self, box: Box, points: Floats) -> Estimates | None:
        if (fit := self.fit) is None:
            return None
        surface = Surface(Metric(fit.kernel, box), self.sites, fit.warp, fit.origin, fit.age)
        means, deviations = surface.predict(points)
        bands = (fit.warp.losses(means + sigmas * deviations) for sigmas in (0, -2, 2))
        return Estimates(*(losses + self.level.now for losses in bands))

    def moved(self, box: Box, move: Move) -> "Model":
        """It must then be `fitted`."""
        return Model(
            self.sites.moved(box, move),
            self.kernel.moved(box, move),
            None,
            self.level,
            moved_point(self.origin, box, move),
            min(self.age, AGE_AFTER_DOUBT),
        )


def moved_point(point: Floats, box: Box, move: Move) -> Floats:
    """The nearest that today's parameters allow."""
    [point] = move.points(point[None])
    return box.nearest(np.where(np.isnan(point), box.start, point))
