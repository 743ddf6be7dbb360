"""The default for bandit feedback: Tsallis entropy and a log barrier, in the losses' own units."""

import numpy as np
from msgspec.structs import replace

from regretless.learners.arms import carry_losses
from regretless.learners.auto_options import AutoOptions
from regretless.learners.baseline import Baseline
from regretless.learners.estimators import importance_weight
from regretless.learners.history import History, carry_history, record, warmed
from regretless.learners.interface import Context, Floats, Learner, Plan, Positions, Round, State
from regretless.learners.solvers import normalised, tsallis, tsallis_level


class AutoBanditState(State, frozen=True):
    losses: Floats
    baseline: Baseline = Baseline()
    history: History | None = None


class AutoBandit(Learner[AutoBanditState, AutoOptions]):
    name = "auto"
    kind = "bandit"
    options_type = AutoOptions
    state_type = AutoBanditState
    scale_free = True

    def start(self) -> AutoBanditState:
        return AutoBanditState(np.zeros_like(self.setup.prior))

    def adapt(self, state: AutoBanditState, origin: Positions) -> AutoBanditState:
        def level(losses: Floats, prior: Floats) -> float:
            norm, reach = state.baseline.norm, state.baseline.reach
            return tsallis_level(losses, norm / 2, prior, reach) if reach else 0.0

        losses = carry_losses(state.losses, origin, self.setup.prior, level)
        return replace(state, losses=losses, history=carry_history(state.history, origin))

    def plan(self, state: AutoBanditState, eligible: Positions, context: Context | None) -> Plan:
        prior, baseline = self.setup.prior[eligible], state.baseline
        if not baseline.reach:
            return Plan(normalised(prior))
        losses, _ = warmed(state.losses, 0, state.history, baseline.reach / 2)
        return Plan(tsallis(losses[eligible], baseline.norm / 2, prior, baseline.reach))

    def learn(self, state: AutoBanditState, round: Round) -> AutoBanditState:
        arm, loss, arms = round.observed[0], round.losses[0], len(state.losses)
        baseline = state.baseline.after(loss)
        if round.probabilities is None:
            return replace(state, baseline=baseline, history=record(state.history, arm, loss, arms))
        surprise = state.baseline.surprise(loss)
        losses = state.losses + surprise
        losses[round.eligible] = state.losses[round.eligible]
        losses[arm] += surprise * importance_weight(round.probabilities[0], arms, baseline.count)
        return replace(state, losses=losses, baseline=baseline)
