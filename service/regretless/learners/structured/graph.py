"""One arm's outcome reveals others'. Each is weighted by its chance of being seen, not played.

    q[a] = Σ p[b]  over the arms b that reveal a
    L[a] += r[a] / q[a]  for each arm a that was revealed, whose residual is r[a]
    p = argmin ⟨L, p⟩ − 2β Σ √p − γ Σ ln p

The more is revealed, the less these estimates vary, and β is lowered to match.

Mannor and Shamir (2011), "From bandits to experts: On the value of side-observations". Alon,
Cesa-Bianchi, Gentile and Mansour (2013), "From bandits to experts: A tale of domination and
independence", for the estimate.
"""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from regretless.learners.common.auto_options import AutoOptions
from regretless.learners.common.estimators import importance_weight, with_absent_arms_charged
from regretless.learners.common.hybrid import (
    HybridLearner,
    HybridState,
    barrier_strength,
)
from regretless.learners.common.loss_scale import LossScale
from regretless.learners.common.scale_free import (
    UNSCALED,
    scaled_state_from_v1,
)
from regretless.learners.common.upgrades import renamed
from regretless.learners.interface import (
    Context,
    Floats,
    Note,
    Positions,
    Round,
    Setup,
    StoredFields,
)

ENTROPY = 0.7
BARRIER = 0.5


class GraphState(HybridState, frozen=True):
    relative_variance: float
    """The estimates' variance relative to a plain bandit's, averaged over the rounds."""


def _from_v1(fields: StoredFields) -> StoredFields:
    return renamed(scaled_state_from_v1(fields), blindness="relative_variance")


class Graph(HybridLearner[GraphState]):
    name = "auto"
    kind = "graph"
    state_type = GraphState
    state_version = 2
    upgrades = (_from_v1,)
    takes_notes = True

    def __init__(self, options: AutoOptions, setup: Setup) -> None:
        super().__init__(options, setup)
        self._reveals = setup.reveals or list(np.arange(len(setup.prior))[:, None])
        self._degrees = np.array([len(shown) for shown in self._reveals])
        self._targets = np.concatenate(self._reveals)

    def start(self) -> GraphState:
        return GraphState(*UNSCALED, np.zeros_like(self.setup.prior), 1.0)

    def strengths(self, state: GraphState) -> tuple[float, float]:
        beta = ENTROPY * state.scale.residual_norm * math.sqrt(state.relative_variance)
        return beta, BARRIER * barrier_strength(state.scale)

    def note(
        self,
        state: GraphState,
        eligible: Positions,
        played: Floats,
        chosen: Sequence[int],
        context: Context | None,
    ) -> Note:
        """The relative variance, and each revealed arm's chance of being seen (0 for the rest)."""
        chances = np.zeros(len(self._degrees))
        chances[eligible] = played
        seen = np.bincount(self._targets, chances.repeat(self._degrees)).astype(np.float64)
        revealed, shown = np.zeros_like(seen), self._reveals[chosen[0]]
        revealed[shown] = seen[shown]
        return Note((_relative_variance(played, seen[eligible]),), revealed[eligible])

    def can_read(self, note: Note) -> bool:
        if note.by_arm is None or len(note.numbers) != 1 or note.numbers[0] < 0:
            return False
        return bool(note.by_arm[note.by_arm > 0].min(initial=1) > 1e-20)

    def own_loss(self, state: GraphState, round: Round) -> float:
        """The chosen arm's. An unreported arm counts as the running level, so keeps its place."""
        if round.chosen and round.chosen[0] in round.observed:
            return round.losses[round.observed.index(round.chosen[0])]
        return round.losses[0]

    def update(self, state: GraphState, round: Round, before: LossScale) -> GraphState:
        assert round.note.by_arm is not None
        rounds, variance = state.scale.count, state.relative_variance
        variance += (round.note.numbers[0] - variance) / rounds
        if not before.max_residual:
            return replace(state, relative_variance=variance)
        seen = np.zeros_like(state.losses)
        seen[round.eligible] = round.note.by_arm
        own_residual = before.residual(self.own_loss(state, round))
        losses = with_absent_arms_charged(state.losses, round, own_residual)
        for arm, loss in zip(round.observed, round.losses, strict=True):
            if chance := seen.item(arm):
                weight = importance_weight(chance, len(losses), rounds)
                losses[arm] += weight * before.residual(loss)
        return replace(state, losses=losses, relative_variance=variance)


def _relative_variance(played: Floats, seen: Floats) -> float:
    """Played ÷ seen, averaged as Tsallis entropy weighs the arms: 1 when none reveals another."""
    contested = np.minimum(played, max(0.0, 1 - played.max()))
    weights = np.sqrt(contested)
    total = float(weights.sum())
    return float(weights @ (contested / np.maximum(seen, 1e-300))) / total if total else 1.0
