"""Tsallis-INF: FTRL with ½-Tsallis entropy on importance-weighted losses.

    L[a] += ℓ / p[a]  for the arm a that was played
    p = (β / (L − ν))²,  β = √t,  with the ν for which p sums to 1

The reduced-variance estimator measures the losses of likely arms from ½, and halves β.
Pseudo-regret is logarithmic in a stable world, and on every sequence at most 4√(TN) + 1, or
2√(TN) + 10N ln T + 16 with that estimator.

Zimmert and Seldin (2021), "Tsallis-INF: An optimal algorithm for stochastic and adversarial
bandits".
"""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from regretless.learners.common.solvers import tsallis, tsallis_entry_loss
from regretless.learners.common.weighted_losses import WeightedLosses
from regretless.learners.interface import (
    Context,
    Floats,
    Learner,
    Note,
    Options,
    Plan,
    Positions,
    Round,
)


class TsallisInfOptions(Options):
    estimator: Literal["importance-weighted", "reduced-variance"] = "importance-weighted"


class TsallisInf(Learner[WeightedLosses, TsallisInfOptions]):
    name = "tsallis-inf"
    kind = "bandit"
    options_type = TsallisInfOptions
    state_type = WeightedLosses
    takes_notes = True
    takes_counts = True

    def start(self) -> WeightedLosses:
        return WeightedLosses.empty(len(self.setup.prior))

    def adapt(self, state: WeightedLosses, origin: Positions) -> WeightedLosses:
        def entry_loss(losses: Floats, prior: Floats) -> float:
            return tsallis_entry_loss(losses, self._beta(state.totals()[1]), prior)

        return state.carried(origin, self.setup.prior, entry_loss)

    def plan(self, state: WeightedLosses, eligible: Positions, context: Context | None) -> Plan:
        losses, time = state.totals()
        return Plan(tsallis(losses[eligible], self._beta(time), self.setup.prior[eligible]))

    def note(
        self,
        state: WeightedLosses,
        eligible: Positions,
        played: Floats,
        chosen: Sequence[int],
        context: Context | None,
    ) -> Note:
        if self.options.estimator == "importance-weighted":
            return Note()
        return Note(by_arm=_centred_baseline(played, self._beta(state.totals()[1])))

    def learn(self, state: WeightedLosses, round: Round) -> WeightedLosses:
        return state.after(round)

    def _beta(self, time: float) -> float:
        return math.sqrt(time) / (2 if self.options.estimator == "reduced-variance" else 1)


def _centred_baseline(probabilities: Floats, beta: float) -> Floats:
    """½ for the arms likely enough that a negative estimate cannot upset the step, else 0."""
    return np.where(probabilities >= 4 / beta**2, 0.5, 0.0)
