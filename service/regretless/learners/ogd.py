"""Online gradient descent (Zinkevich 2003) in its lazy form: FTRL with half the squared norm.

Regret is of order √(TN) on every sequence.
"""

import math

import numpy as np

from regretless.learners.arms import carry_losses
from regretless.learners.estimators import completed_losses, played_shares
from regretless.learners.full_feedback import FullFeedbackLearner
from regretless.learners.interface import Context, Floats, Options, Plan, Positions, Round, State
from regretless.learners.solvers import projection, projection_level


class OgdState(State, frozen=True):
    losses: Floats
    rounds: int = 0


class Ogd(FullFeedbackLearner[OgdState, Options]):
    name = "ogd"
    options_type = Options
    state_type = OgdState

    def start(self) -> OgdState:
        return OgdState(np.zeros_like(self.setup.prior))

    def adapt(self, state: OgdState, origin: Positions) -> OgdState:
        def level(losses: Floats, prior: Floats) -> float:
            return projection_level(losses, self._rate(state), prior)

        return OgdState(carry_losses(state.losses, origin, self.setup.prior, level), state.rounds)

    def plan(self, state: OgdState, eligible: Positions, context: Context | None) -> Plan:
        prior = self.setup.prior[eligible]
        return Plan(projection(state.losses[eligible], self._rate(state), prior))

    def learn(self, state: OgdState, round: Round) -> OgdState:
        shares = played_shares(round, self.setup.prior)
        losses = completed_losses(round, shares, len(state.losses))
        return OgdState(state.losses + losses, state.rounds + 1)

    def _rate(self, state: OgdState) -> float:
        return 1 / math.sqrt(len(self.setup.prior) * (state.rounds + 1))
