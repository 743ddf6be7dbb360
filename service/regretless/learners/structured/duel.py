"""Learn from which of two arms was preferred. Both sides are drawn from one FTRL distribution.

A side's loss ℓ is 0 for a win, ½ for a tie and 1 for a defeat. L then estimates how much more often
than half the time each arm would have lost to an opponent drawn from p:

    L[a] += (ℓ[a] − ½) / (2 p[a])  for each side a
    p = argmin ⟨L, p⟩ − 2β Σ √p − γ Σ ln p,  β = 1.1 √(¼ + Σ (ℓ − ½)²),  γ = ¼

Saha and Gaillard (2022), "Versatile dueling bandits", let two such learners play each other.
"""

import math

import numpy as np
from msgspec.structs import replace

from regretless.learners.common.estimators import importance_weight
from regretless.learners.common.hybrid import HybridLearner, HybridState
from regretless.learners.common.loss_scale import LossScale
from regretless.learners.common.recovery.monitor import Monitor
from regretless.learners.common.recovery.revisions import Shifts
from regretless.learners.common.scale_free import Watched
from regretless.learners.common.upgrades import with_fields
from regretless.learners.interface import Context, Floats, Plan, Positions, Round, StoredFields

ENTROPY = 1.1
BARRIER = 0.25
TIE = 0.5
PROBING_PER_RATIO = 1e-3
LEAST_CHALLENGE = 0.005
"""The share that the other arms keep together, since only they can show that the leader failed."""
_SCALE = LossScale(TIE, TIE, TIE, 1.0, TIE, TIE)


class DuelState(HybridState, frozen=True):
    variance: float
    """The summed squared distances of the outcomes from a tie. A tie thus changes no plan."""
    duels: int


def _from_v1(fields: StoredFields) -> StoredFields:
    scale = dict.fromkeys(("level", "residual_norm", "max_residual", "lower_tail"), TIE)
    scale |= {"count": 1.0, "lower_tail_weight": TIE}
    return with_fields(fields, scale=scale, first_extremes=None, monitor=None)


class Duel(HybridLearner[DuelState]):
    name = "auto"
    kind = "duel"
    state_type = DuelState
    state_version = 2
    upgrades = (_from_v1,)

    def start(self) -> DuelState:
        return DuelState(_SCALE, None, None, np.zeros_like(self.setup.prior), TIE**2, 0)

    def strengths(self, state: DuelState) -> tuple[float, float]:
        return ENTROPY * math.sqrt(state.variance), BARRIER

    def learn(self, state: DuelState, round: Round) -> DuelState:
        """An arm against itself shows nothing, whether or not it had a vote."""
        is_foregone = len(round.chosen) == 2 and round.chosen[0] == round.chosen[1]
        return state if is_foregone else super().learn(state, round)

    def plan(self, state: DuelState, eligible: Positions, context: Context | None) -> Plan:
        shares = super().plan(state, eligible, context).probabilities
        lacking = float(shares.max()) + LEAST_CHALLENGE - 1
        if lacking <= 0 or len(shares) == 1 or not self.options.recover:
            return Plan(shares)
        raised = shares + lacking / (len(shares) - 1)
        raised[shares.argmax()] = 1 - LEAST_CHALLENGE
        return Plan(raised)

    def watched(self, state: DuelState, round: Round) -> list[Watched]:
        return super().watched(state, round) if len(round.observed) == 2 else []

    def probes(self, state: DuelState, context: Context | None) -> Floats | None:
        """A leader shows nothing against itself, so each duel that it loses brings on more."""
        probes = super().probes(state, context)
        if probes is None or state.monitor is None:
            return None
        return probes + PROBING_PER_RATIO * float(state.monitor.failures.ratios.max()) / len(probes)

    def update(self, state: DuelState, round: Round, before: LossScale) -> DuelState:
        assert round.probabilities is not None
        # The two sides' mean loss is a tie, which is also what an ineligible arm is charged.
        losses, duels = state.losses.copy(), state.duels + 1
        sides = zip(round.observed, round.losses, round.probabilities, strict=True)
        for arm, loss, probability in sides:
            losses[arm] += (loss - TIE) * importance_weight(probability, len(losses), duels) / 2
        variance = state.variance + (round.losses[0] - TIE) ** 2
        return replace(state, losses=losses, variance=variance, duels=duels)

    def restart(self, state: DuelState, monitor: Monitor, shifts: Shifts) -> DuelState:
        state = super().restart(state, monitor, shifts)
        return replace(state, variance=state.scale.count * TIE**2)
