"""A check on the first losses, which set the scale and so have nothing to be limited by."""

from collections.abc import Callable
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from regretless.learners.baseline import Baseline
from regretless.learners.interface import State

WILD = 10.0


class Opening(Struct, frozen=True):
    extremes: tuple[float, ...] = ()
    """The two lowest losses and the two highest, in order."""

    def after(self, loss: float) -> "Opening":
        ordered = sorted((*self.extremes, loss))
        if len(ordered) > 4:
            del ordered[2]
        return Opening(tuple(ordered))

    @property
    def spread(self) -> float:
        """Without the lowest loss and the highest. The opening is over once this is positive."""
        return self.extremes[2] - self.extremes[1] if len(self.extremes) == 4 else 0.0

    def correction(self) -> Baseline | None:
        """The baseline to start again from, if the lowest or the highest loss was wild."""
        if self.extremes[3] - self.extremes[0] <= WILD * self.spread:
            return None
        return Baseline(self.extremes[1] + self.spread / 2, self.spread, self.spread, 1.0)


class Gauged(State, frozen=True, kw_only=True):
    """The state of a learner that measures losses against a running baseline."""

    baseline: Baseline = Baseline()
    opening: Opening | None = Opening()


G = TypeVar("G", bound=Gauged)


def check_opening(state: G, loss: float, restart: Callable[[G], G]) -> G:
    """Start again if one of the first losses proves to have been wild."""
    if state.opening is None:
        return state
    opening = state.opening.after(loss)
    if not opening.spread:
        return replace(state, opening=opening)
    if baseline := opening.correction():
        state = replace(restart(state), baseline=baseline)
    return replace(state, opening=None)
