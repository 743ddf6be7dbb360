"""Exp3: exponential weights on importance-weighted losses.

    L[a] += ℓ / p[a]  for the arm a that was played
    p ∝ exp(−η L),  η = √(ln N / (N T))

T is the horizon, or t if none is given. With a horizon, pseudo-regret is at most 2√(TN ln N) on
every sequence.

Auer, Cesa-Bianchi, Freund and Schapire (2002), "The nonstochastic multiarmed bandit problem".
"""

import math

from pydantic import Field

from regretless.learners.common.solvers import softmin, softmin_entry_loss
from regretless.learners.common.weighted_losses import WeightedLosses
from regretless.learners.interface import Context, Floats, Learner, Options, Plan, Positions, Round


class Exp3Options(Options):
    horizon: int | None = Field(default=None, ge=1, le=10**15)


class Exp3(Learner[WeightedLosses, Exp3Options]):
    name = "exp3"
    kind = "bandit"
    options_type = Exp3Options
    state_type = WeightedLosses
    takes_counts = True

    def start(self) -> WeightedLosses:
        return WeightedLosses.empty(len(self.setup.prior))

    def adapt(self, state: WeightedLosses, origin: Positions) -> WeightedLosses:
        def entry_loss(losses: Floats, prior: Floats) -> float:
            return softmin_entry_loss(losses, self._rate(state.totals()[1]), prior)

        return state.carried(origin, self.setup.prior, entry_loss)

    def plan(self, state: WeightedLosses, eligible: Positions, context: Context | None) -> Plan:
        losses, time = state.totals()
        return Plan(softmin(losses[eligible], self._rate(time), self.setup.prior[eligible]))

    def learn(self, state: WeightedLosses, round: Round) -> WeightedLosses:
        return state.after(round)

    def _rate(self, time: float) -> float:
        arms = len(self.setup.prior)
        return math.sqrt(math.log(arms) / (arms * (self.options.horizon or time)))
