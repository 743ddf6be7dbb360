"""Learn from which of two arms was preferred. Both sides are drawn from one FTRL distribution."""

import math

from regretless.learners.estimators import importance_weight
from regretless.learners.interface import Round
from regretless.learners.structured.hybrid import HybridLearner, Totals

ENTROPY = 1.1
BARRIER = 0.25
TIE = 0.5


class DuelState(Totals, frozen=True):
    variance: float = TIE**2
    """Ties add nothing, so an arm's duels with itself, which settle at once, change nothing."""
    duels: int = 0


class Duel(HybridLearner[DuelState]):
    name = "auto"
    kind = "duel"
    state_type = DuelState

    def strengths(self, state: DuelState) -> tuple[float, float]:
        return ENTROPY * math.sqrt(state.variance), BARRIER

    def learn(self, state: DuelState, round: Round) -> DuelState:
        assert round.probabilities is not None
        # The two sides' mean loss is a tie, which is also what an ineligible arm is charged.
        losses, duels = state.losses.copy(), state.duels + 1
        for arm, loss, chance in zip(
            round.observed, round.losses, round.probabilities, strict=True
        ):
            losses[arm] += (loss - TIE) * importance_weight(chance, len(losses), duels) / 2
        return DuelState(losses, state.variance + (round.losses[0] - TIE) ** 2, duels)
