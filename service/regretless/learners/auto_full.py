"""The default for full feedback: AdaHedge (de Rooij et al. 2014) with a fading fixed share."""

import math

import numpy as np
from msgspec.structs import replace

from regretless.learners.arms import carry_losses
from regretless.learners.auto_options import AutoOptions
from regretless.learners.estimators import completed_losses, played_shares
from regretless.learners.full_feedback import FullFeedbackLearner
from regretless.learners.interface import Context, Floats, Plan, Positions, Round, State
from regretless.learners.solvers import softmin, softmin_level


class AutoFullState(State, frozen=True):
    losses: Floats
    gap: float = 0.0
    rounds: int = 0


class AutoFull(FullFeedbackLearner[AutoFullState, AutoOptions]):
    name = "auto"
    options_type = AutoOptions
    state_type = AutoFullState
    scale_free = True

    def start(self) -> AutoFullState:
        return AutoFullState(np.zeros_like(self.setup.prior))

    def adapt(self, state: AutoFullState, origin: Positions) -> AutoFullState:
        def level(losses: Floats, prior: Floats) -> float:
            return softmin_level(losses, self._rate(state), prior)

        return replace(state, losses=carry_losses(state.losses, origin, self.setup.prior, level))

    def plan(self, state: AutoFullState, eligible: Positions, context: Context | None) -> Plan:
        return Plan(softmin(state.losses[eligible], self._rate(state), self.setup.prior[eligible]))

    def learn(self, state: AutoFullState, round: Round) -> AutoFullState:
        prior, rate = self.setup.prior, self._rate(state)
        shares = played_shares(round, prior)
        losses = completed_losses(round, shares, len(prior))
        totals = state.losses + losses
        mix_loss = softmin_level(totals, rate, prior) - softmin_level(state.losses, rate, prior)
        gap = max(0.0, float(shares @ losses.take(round.observed)) - mix_loss)
        state = AutoFullState(totals - totals.min(), state.gap + gap, state.rounds + 1)
        rate = self._rate(state)
        if not self.options.recover or rate == math.inf:
            return state
        share = 1 / (state.rounds + 2) ** 2
        mixed = (1 - share) * softmin(state.losses, rate, prior) + share * prior
        return replace(state, losses=-np.log(mixed / prior) / rate)

    def _rate(self, state: AutoFullState) -> float:
        complexity = math.log(len(self.setup.prior) * (state.rounds + 2))
        return complexity / state.gap if state.gap else math.inf
