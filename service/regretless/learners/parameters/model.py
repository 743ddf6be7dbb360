"""All that has been learned about one state of the world."""

import math

import numpy as np
from msgspec.structs import replace

from regretless.learners.interface import Floats, State
from regretless.learners.parameters.box import Box
from regretless.learners.parameters.kernel import Kernel
from regretless.learners.parameters.level import Level
from regretless.learners.parameters.sites import Sites
from regretless.learners.parameters.surface import SMALLEST_SCALE, Fit, Surface, Warp
from regretless.learners.points import Estimates, Move

FIRST_FIT = 4
YOUNG, LEAST_DOUBT = 60, 0.02
SETTLED = 30
"""The trials before which errors say more about the model than about the level."""
MEMORY, MEMORY_GROWTH = 600, 0.5
"""A trial's weight falls by 1/e over so many more, and this share of the model's age."""
AGE_AFTER_MOVE, OLDEST = 200, 20_000
"""Age stops at the second, so that a model never stops forgetting or exploring."""
FIRST_CHECK, LAST_CHECK, ORDINARY, WILD_GAP = 10, 40, 7, 30.0


class Model(State, frozen=True):
    sites: Sites
    """Their means are less the level."""
    kernel: Kernel
    """For the next fit."""
    fit: Fit | None
    """None until two losses differ."""
    level: Level
    age: int
    """The trials that it has learned, or fewer if it has had reason to explore again."""

    @staticmethod
    def blank(box: Box) -> "Model":
        return Model(Sites.none(box), Kernel.usual(box), None, Level.zero(), 0)

    @property
    def doubt(self) -> float:
        """How wrong `expected` may be. While the model is young, by all that it has seen."""
        if self.fit is None:
            return SMALLEST_SCALE
        return self.fit.warp.span * min(max((YOUNG / self.age) ** 3, LEAST_DOUBT), 1.0)

    @property
    def deviation(self) -> float:
        """Of an outcome around what `expected` and the level predict."""
        return max(self.level.deviation, self.sites.noise, self.doubt)

    def expected(self, box: Box, points: Floats) -> Floats:
        """The mean loss at each point, less the level."""
        if self.fit is None:
            return np.full(len(points), self.sites.means[0] if len(self.sites.means) else 0.0)
        warp = self.fit.warp
        return warp.losses(self.fit.scores(box, self.sites, points)).clip(warp.lowest, warp.highest)

    def trust(self, points: Floats) -> Floats:
        """1 among the sites, and less beyond them, where a large error is no sign of change."""
        centre = self.sites.points.sum(axis=0) / len(self.sites.points)
        known, offsets = self.sites.points - centre, points - centre
        radius = np.vecdot(known, known).max() + 1e-4
        trust: Floats = radius / np.maximum(np.vecdot(offsets, offsets), radius)
        return trust * trust

    def overrates_noise(self, losses: Floats) -> bool:
        """Whether these are far steadier than all that it has learned."""
        noise = self.sites.noise
        return noise > 2 * self.doubt and bool(0 < np.ptp(losses) < noise / 8)

    def levels(self, errors: Floats) -> tuple[Level, Floats]:
        """The level after these errors, and what it was as each one came."""
        if self.age < SETTLED or not self.fit:
            return self.level, np.full(len(errors), self.level.now)
        return self.level.after(errors, self.deviation, self.doubt)

    def learned(self, box: Box, points: Floats, losses: Floats, level: Level) -> "Model":
        """`losses` are less their levels. The model must then be `fitted`."""
        memory = MEMORY + MEMORY_GROWTH * self.age
        sites = self.sites.faded(math.exp(-len(losses) / memory))
        sites = sites.with_trials(points, losses, self.kernel, box)
        if FIRST_CHECK <= sites.trials <= LAST_CHECK and (wild := _wild_start(sites.means)).any():
            points, losses = sites.points[~wild], sites.means[~wild]
            return Model.blank(box).learned(box, points, losses, Level.zero())
        return Model(sites, self.kernel, None, level, min(self.age + len(losses), OLDEST))

    def fitted(self, box: Box) -> tuple["Model", Surface | None]:
        warp = Warp.of(self.sites.clipped_means(), self.sites.noise)
        if warp is None or self.age < FIRST_FIT:
            return replace(self, fit=None), None
        surface = Surface(box, self.kernel, self.sites, warp, self.age)
        return replace(self, fit=surface.fit, kernel=surface.next_kernel()), surface

    def estimate(self, box: Box, points: Floats) -> Estimates | None:
        if (fit := self.fit) is None:
            return None
        means, deviations = Surface(box, fit.kernel, self.sites, fit.warp, fit.age).predict(points)
        bands = (fit.warp.losses(means + sigmas * deviations) for sigmas in (0, -2, 2))
        return Estimates(*(losses + self.level.now for losses in bands))

    def moved(self, box: Box, move: Move) -> "Model":
        """It must then be `fitted`."""
        sites, age = self.sites.moved(box, move), min(self.age, AGE_AFTER_MOVE)
        if not len(sites.means):
            return Model.blank(box)
        return Model(sites, self.kernel.moved(box, move), None, self.level, age)


def _wild_start(losses: Floats) -> np.typing.NDArray[np.bool_]:
    """Marks a run of wild losses that began before anything could show it to be wild."""
    none = np.zeros(len(losses), np.bool_)
    if len(losses) <= ORDINARY:
        return none
    distances = abs(losses - np.sort(losses[-ORDINARY:])[ORDINARY // 2])
    ordered = np.sort(distances)[ORDINARY - 1 :]
    edges = ordered[:-1][(ordered[1:] > WILD_GAP * ordered[:-1]) & (ordered[:-1] > 0)]
    if not len(edges):
        return none
    places = np.flatnonzero(wild := distances > edges[-1])
    is_over = places[-1] < min(2 * len(places) + FIRST_FIT, len(losses) - ORDINARY)
    is_alike = distances.max() < 4 * distances[wild].min()
    return np.asarray(wild) if places[0] < FIRST_FIT and is_over and is_alike else none
