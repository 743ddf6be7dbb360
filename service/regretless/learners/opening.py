"""A check on the first losses, which set the scale and so have nothing to be limited by."""

from msgspec import Struct

from regretless.learners.baseline import Baseline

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
