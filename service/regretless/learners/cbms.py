"""Hedge with the second-order rate of Cesa-Bianchi, Mansour and Stoltz (2007).

The rate falls with the variance of the losses under the learner's own play, so it stops falling
once one arm leads. Regret is at most 3√(ln N · (1 + that variance)) on every sequence.
"""

import math

import numpy as np

from regretless.learners.arms import carry_losses
from regretless.learners.estimators import completed_losses, played_shares
from regretless.learners.full_feedback import FullFeedbackLearner
from regretless.learners.interface import Context, Floats, Options, Plan, Positions, Round, State
from regretless.learners.solvers import softmin, softmin_level


class CbmsState(State, frozen=True):
    losses: Floats
    variance: float = 0.0


class Cbms(FullFeedbackLearner[CbmsState, Options]):
    name = "cbms"
    options_type = Options
    state_type = CbmsState

    def start(self) -> CbmsState:
        return CbmsState(np.zeros_like(self.setup.prior))

    def adapt(self, state: CbmsState, origin: Positions) -> CbmsState:
        def level(losses: Floats, prior: Floats) -> float:
            return softmin_level(losses, self._rate(state), prior)

        losses = carry_losses(state.losses, origin, self.setup.prior, level)
        return CbmsState(losses, state.variance)

    def plan(self, state: CbmsState, eligible: Positions, context: Context | None) -> Plan:
        return Plan(softmin(state.losses[eligible], self._rate(state), self.setup.prior[eligible]))

    def learn(self, state: CbmsState, round: Round) -> CbmsState:
        shares = played_shares(round, self.setup.prior)
        losses = completed_losses(round, shares, len(state.losses))
        observed = losses.take(round.observed)
        variance = float(shares @ (observed - shares @ observed) ** 2)
        return CbmsState(state.losses + losses, state.variance + variance)

    def _rate(self, state: CbmsState) -> float:
        return math.sqrt(math.log(len(self.setup.prior)) / (1 + state.variance))
