"""Weigh forecasts instead of picking one: full-feedback `auto` on the gradient of the blend's loss.

The losses are convex, so regret on the gradients bounds regret against the best fixed weighting,
which can be far better than the best single forecaster.
"""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from msgspec.structs import replace
from pydantic import Field, model_validator

from regretless.learners.auto_full import AutoFull, AutoFullState
from regretless.learners.auto_options import AutoOptions
from regretless.learners.estimators import played_shares
from regretless.learners.interface import (
    Context,
    Floats,
    Learner,
    Note,
    Options,
    Plan,
    Positions,
    Round,
    Setup,
)


class BlendOptions(Options):
    loss: Literal["squared", "absolute", "pinball"] = "squared"
    quantile: float | None = Field(default=None, gt=0, lt=1)

    @model_validator(mode="after")
    def _quantile_goes_with_pinball(self) -> Self:
        if (self.loss == "pinball") != (self.quantile is not None):
            raise ValueError('the "pinball" loss needs a quantile, and no other loss takes one')
        return self


class Blend(Learner[AutoFullState, BlendOptions]):
    name = "auto"
    kind = "blend"
    options_type = BlendOptions
    state_type = AutoFullState
    scale_free = True
    takes_notes = True

    def __init__(self, options: BlendOptions, setup: Setup) -> None:
        super().__init__(options, setup)
        self._experts = AutoFull(AutoOptions(), setup)

    def start(self) -> AutoFullState:
        return self._experts.start()

    def adapt(self, state: AutoFullState, origin: Positions) -> AutoFullState:
        return self._experts.adapt(state, origin)

    def plan(self, state: AutoFullState, eligible: Positions, context: Context | None) -> Plan:
        return self._experts.plan(state, eligible, context)

    def note(
        self,
        state: AutoFullState,
        eligible: Positions,
        played: Floats,
        chosen: Sequence[int],
        context: Context | None,
    ) -> Note:
        return self._experts.note(state, eligible, played, chosen, context)

    def learn(self, state: AutoFullState, round: Round) -> AutoFullState:
        assert round.actual is not None
        errors = np.array(round.losses) - round.actual
        blended = float(played_shares(round, self.setup.prior) @ errors)
        gradient = self._slope(blended) * (errors - blended)
        return self._experts.learn(state, replace(round, losses=gradient.tolist()))

    def changes(self, state: AutoFullState) -> int:
        return self._experts.changes(state)

    def losses(self, predictions: Floats, actual: float) -> Floats:
        """The chosen loss of each prediction."""
        errors = predictions - actual
        if self.options.loss == "squared":
            return errors * errors
        under, over = self._slope(-1.0), self._slope(1.0)
        return np.maximum(under * errors, over * errors)

    def _slope(self, error: float) -> float:
        """The loss's derivative where the prediction is `error` above the truth."""
        if self.options.loss == "squared" or not error:
            return 2 * error
        if self.options.quantile is None:
            return 1.0 if error > 0 else -1.0
        return (error > 0) - self.options.quantile
