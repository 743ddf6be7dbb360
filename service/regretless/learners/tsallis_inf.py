"""Tsallis-INF (Zimmert and Seldin 2021): FTRL with ½-Tsallis entropy on weighted losses.

Pseudo-regret is logarithmic in a stable world, and on every sequence at most 4√(TN) + 1, or
2√(TN) + 10N ln T + 16 with the reduced-variance estimator.
"""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from regretless.learners.estimators import centred_baseline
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
from regretless.learners.solvers import tsallis, tsallis_level
from regretless.learners.weighted_losses import WeightedLosses


class TsallisInfOptions(Options):
    estimator: Literal["importance-weighted", "reduced-variance"] = "importance-weighted"


class TsallisInf(Learner[WeightedLosses, TsallisInfOptions]):
    name = "tsallis-inf"
    kind = "bandit"
    options_type = TsallisInfOptions
    state_type = WeightedLosses
    takes_notes = True

    def start(self) -> WeightedLosses:
        return WeightedLosses(np.zeros_like(self.setup.prior))

    def adapt(self, state: WeightedLosses, origin: Positions) -> WeightedLosses:
        def level(losses: Floats, prior: Floats) -> float:
            return tsallis_level(losses, self._beta(state.totals()[1]), prior)

        return state.carried(origin, self.setup.prior, level)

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
        return Note(by_arm=centred_baseline(played, self._beta(state.totals()[1])))

    def learn(self, state: WeightedLosses, round: Round) -> WeightedLosses:
        return state.after(round)

    def _beta(self, time: float) -> float:
        return math.sqrt(time) / (2 if self.options.estimator == "reduced-variance" else 1)
