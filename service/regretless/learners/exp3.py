"""Exp3 (Auer, Cesa-Bianchi, Freund and Schapire 2002): Hedge on importance-weighted losses.

With a horizon T, pseudo-regret is at most 2√(TN ln N) on every sequence.
"""

import math

import numpy as np
from pydantic import Field

from regretless.learners.interface import Context, Floats, Learner, Options, Plan, Positions, Round
from regretless.learners.solvers import softmin, softmin_level
from regretless.learners.weighted_losses import WeightedLosses


class Exp3Options(Options):
    horizon: int | None = Field(default=None, ge=1, le=10**15)


class Exp3(Learner[WeightedLosses, Exp3Options]):
    name = "exp3"
    kind = "bandit"
    options_type = Exp3Options
    state_type = WeightedLosses

    def start(self) -> WeightedLosses:
        return WeightedLosses(np.zeros_like(self.setup.prior))

    def adapt(self, state: WeightedLosses, origin: Positions) -> WeightedLosses:
        def level(losses: Floats, prior: Floats) -> float:
            return softmin_level(losses, self._rate(state.totals()[1]), prior)

        return state.carried(origin, self.setup.prior, level)

    def plan(self, state: WeightedLosses, eligible: Positions, context: Context | None) -> Plan:
        losses, time = state.totals()
        return Plan(softmin(losses[eligible], self._rate(time), self.setup.prior[eligible]))

    def learn(self, state: WeightedLosses, round: Round) -> WeightedLosses:
        return state.after(round)

    def _rate(self, time: float) -> float:
        arms = len(self.setup.prior)
        return math.sqrt(math.log(arms) / (arms * (self.options.horizon or time)))
