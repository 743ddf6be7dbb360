"""The base of the learners that take one loss a round, of any scale and offset.

They learn from residuals: a loss less the running level, clipped if it is an outlier. If one of the
first losses proves to have been an outlier, all that was learned is spoilt, and they start again.
"""

from abc import abstractmethod
from typing import ClassVar, TypeVar

from msgspec.structs import replace

from regretless.learners.common.loss_scale import (
    UNKNOWN_SCALE,
    LossScale,
    check_first_losses,
    loss_scale_from_v1,
)
from regretless.learners.common.upgrades import renamed
from regretless.learners.interface import Learner, O, Round, State, StoredFields

UNSCALED: tuple[LossScale, tuple[float, ...]] = (UNKNOWN_SCALE, ())
"""The fields of a `ScaledState` before any loss."""


class ScaledState(State, frozen=True):
    scale: LossScale
    first_extremes: tuple[float, ...] | None
    """What `check_first_losses` keeps. None once that check has ended."""


S = TypeVar("S", bound=ScaledState)


class ScaleFreeLearner(Learner[S, O]):
    scale_free = True
    level_step_size: ClassVar[float] = 0.02
    """How quickly the running level follows the losses."""

    @abstractmethod
    def update(self, state: S, round: Round, before: LossScale) -> S:
        """Learn the round. `state.scale` already includes it, so take residuals from `before`."""

    def own_loss(self, state: S, round: Round) -> float:
        """The one loss of a round that the scale follows."""
        return round.losses[0]

    def start_again(self, state: S) -> S:
        """The state to go on from when one of the first losses was an outlier."""
        return self.start()

    def learn(self, state: S, round: Round) -> S:
        loss, before = self.own_loss(state, round), state.scale
        # Twice is enough to show that a loss is no lone outlier.
        for _ in range(min(round.count, 2)):
            if state.first_extremes is None:
                break
            extremes, corrected = check_first_losses(state.first_extremes, loss)
            if corrected:
                state, before = self.start_again(state), corrected
            state = replace(state, first_extremes=extremes)
        if self.takes_counts and round.probabilities is None:  # Such history has no order.
            scale = before.pooled(loss, round.count)
        else:
            scale = before.after(loss, self.level_step_size)
        return self.update(replace(state, scale=scale), round, before)


def scaled_state_from_v1(fields: StoredFields) -> StoredFields:
    fields = renamed(fields, baseline="scale", opening="first_extremes")
    fields["scale"] = loss_scale_from_v1(fields["scale"])
    if fields["first_extremes"] is not None:
        fields["first_extremes"] = fields["first_extremes"]["extremes"]
    return fields
