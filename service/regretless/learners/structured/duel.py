"""Learn from which of two arms was preferred. Both sides are drawn from one FTRL distribution."""

import math

import numpy as np
from msgspec.structs import replace

from regretless.learners.estimators import importance_weight
from regretless.learners.interface import (
    Context,
    Floats,
    Learner,
    Options,
    Plan,
    Positions,
    Round,
    State,
)
from regretless.learners.structured.hybrid import carry_totals, shares

ENTROPY = 1.1
BARRIER = 0.25
TIE = 0.5


class DuelState(State, frozen=True):
    losses: Floats
    variance: float = TIE**2
    """Ties add nothing, so an arm's duels with itself, which settle at once, change nothing."""
    duels: int = 0

    @property
    def strengths(self) -> tuple[float, float]:
        return ENTROPY * math.sqrt(self.variance), BARRIER


class Duel(Learner[DuelState, Options]):
    name = "auto"
    kind = "duel"
    options_type = Options
    state_type = DuelState
    scale_free = True
    takes_history = False

    def start(self) -> DuelState:
        return DuelState(np.zeros_like(self.setup.prior))

    def adapt(self, state: DuelState, origin: Positions) -> DuelState:
        losses = carry_totals(state.losses, origin, self.setup, *state.strengths)
        return replace(state, losses=losses)

    def plan(self, state: DuelState, eligible: Positions, context: Context | None) -> Plan:
        return Plan(shares(state.losses[eligible], self.setup.prior[eligible], *state.strengths))

    def learn(self, state: DuelState, round: Round) -> DuelState:
        assert round.probabilities is not None
        # The two sides' mean loss is a tie, which is also what an ineligible arm is charged.
        losses, duels = state.losses.copy(), state.duels + 1
        sides = zip(round.observed, round.losses, round.probabilities, strict=True)
        for arm, loss, probability in sides:
            losses[arm] += (loss - TIE) * importance_weight(probability, len(losses), duels) / 2
        return DuelState(losses, state.variance + (round.losses[0] - TIE) ** 2, duels)
