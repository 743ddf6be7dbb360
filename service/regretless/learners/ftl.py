"""Follow the leader: play the arms with the least loss so far.

Constant regret in a stable world, and linear regret against an adversary.
"""

import numpy as np

from regretless.learners.arms import carry_losses
from regretless.learners.estimators import completed_losses, played_shares
from regretless.learners.full_feedback import FullFeedbackLearner
from regretless.learners.interface import Context, Floats, Options, Plan, Positions, Round, State
from regretless.learners.solvers import leaders


class FtlState(State, frozen=True):
    losses: Floats


class Ftl(FullFeedbackLearner[FtlState, Options]):
    name = "ftl"
    options_type = Options
    state_type = FtlState

    def start(self) -> FtlState:
        return FtlState(np.zeros_like(self.setup.prior))

    def adapt(self, state: FtlState, origin: Positions) -> FtlState:
        return FtlState(
            carry_losses(state.losses, origin, self.setup.prior, lambda losses, _: losses.min())
        )

    def plan(self, state: FtlState, eligible: Positions, context: Context | None) -> Plan:
        return Plan(leaders(state.losses[eligible], self.setup.prior[eligible]))

    def learn(self, state: FtlState, round: Round) -> FtlState:
        shares = played_shares(round, self.setup.prior)
        return FtlState(state.losses + completed_losses(round, shares, len(state.losses)))
