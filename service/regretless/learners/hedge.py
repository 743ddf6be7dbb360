"""Hedge (Freund and Schapire 1997): FTRL with Shannon entropy and a rate set in advance.

With a horizon T, regret is at most √(T ln N) on every sequence.
"""

import math
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from regretless.learners.arms import carry_losses
from regretless.learners.estimators import completed_losses, played_shares
from regretless.learners.full_feedback import FullFeedbackLearner
from regretless.learners.interface import Context, Floats, Options, Plan, Positions, Round, State
from regretless.learners.solvers import softmin, softmin_level


class HedgeOptions(Options):
    rate: float | None = Field(default=None, ge=1e-15, le=1e15)
    horizon: int | None = Field(default=None, ge=1, le=10**15)

    @model_validator(mode="after")
    def _rate_or_horizon(self) -> Self:
        if self.rate is not None and self.horizon is not None:
            raise ValueError("give rate or horizon, not both: the horizon only sets the rate")
        return self


class HedgeState(State, frozen=True):
    losses: Floats
    rounds: int = 0


class Hedge(FullFeedbackLearner[HedgeState, HedgeOptions]):
    name = "hedge"
    options_type = HedgeOptions
    state_type = HedgeState

    def start(self) -> HedgeState:
        return HedgeState(np.zeros_like(self.setup.prior))

    def adapt(self, state: HedgeState, origin: Positions) -> HedgeState:
        def level(losses: Floats, prior: Floats) -> float:
            return softmin_level(losses, self._rate(state), prior)

        return HedgeState(carry_losses(state.losses, origin, self.setup.prior, level), state.rounds)

    def plan(self, state: HedgeState, eligible: Positions, context: Context | None) -> Plan:
        return Plan(softmin(state.losses[eligible], self._rate(state), self.setup.prior[eligible]))

    def learn(self, state: HedgeState, round: Round) -> HedgeState:
        shares = played_shares(round, self.setup.prior)
        losses = completed_losses(round, shares, len(state.losses))
        return HedgeState(state.losses + losses, state.rounds + 1)

    def _rate(self, state: HedgeState) -> float:
        horizon = self.options.horizon or state.rounds + 1
        tuned = 2 * math.sqrt(math.log(len(self.setup.prior)) / horizon)
        return self.options.rate or min(1.0, tuned)
