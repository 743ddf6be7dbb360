"""One arm's outcome reveals others'. Each is weighted by its chance of being seen, not played."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from regretless.learners.baseline import Baseline
from regretless.learners.estimators import importance_weight
from regretless.learners.interface import Context, Floats, Note, Options, Positions, Round, Setup
from regretless.learners.structured.hybrid import HybridLearner, Totals, charge_ineligible, cushion

ENTROPY = 0.7
BARRIER = 0.5


class GraphState(Totals, frozen=True):
    blindness: float = 1.0
    """The estimates' variance relative to a plain bandit's, averaged over the rounds."""


class Graph(HybridLearner[GraphState]):
    name = "auto"
    kind = "graph"
    state_type = GraphState
    takes_notes = True

    def __init__(self, options: Options, setup: Setup) -> None:
        super().__init__(options, setup)
        self._reveals = setup.reveals or list(np.arange(len(setup.prior))[:, None])
        self._degrees = np.array([len(shown) for shown in self._reveals])
        self._targets = np.concatenate(self._reveals)

    def strengths(self, state: GraphState) -> tuple[float, float]:
        beta = ENTROPY * state.baseline.norm * math.sqrt(state.blindness)
        return beta, BARRIER * cushion(state.baseline)

    def note(
        self,
        state: GraphState,
        eligible: Positions,
        played: Floats,
        chosen: Sequence[int],
        context: Context | None,
    ) -> Note:
        """The round's blindness, and each revealed arm's chance of being seen (0 for the rest)."""
        chances = np.zeros(len(self._degrees))
        chances[eligible] = played
        seen = np.bincount(self._targets, chances.repeat(self._degrees)).astype(np.float64)
        revealed, shown = np.zeros_like(seen), self._reveals[chosen[0]]
        revealed[shown] = seen[shown]
        return Note((_blindness(played, seen[eligible]),), revealed[eligible])

    def own_loss(self, state: GraphState, round: Round) -> float:
        """The chosen arm's, so that an unreported arm, which gets the baseline, keeps its place."""
        if round.chosen and round.chosen[0] in round.observed:
            return round.losses[round.observed.index(round.chosen[0])]
        return round.losses[0]

    def update(self, state: GraphState, round: Round, baseline: Baseline) -> GraphState:
        assert round.note.by_arm is not None
        blindness = state.blindness + (round.note.numbers[0] - state.blindness) / baseline.count
        if not state.baseline.reach:
            return replace(state, blindness=blindness)
        seen = np.zeros_like(state.losses)
        seen[round.eligible] = round.note.by_arm
        surprise = state.baseline.surprise
        losses = charge_ineligible(state.losses, round, surprise(self.own_loss(state, round)))
        for arm, loss in zip(round.observed, round.losses, strict=True):
            if chance := seen.item(arm):
                losses[arm] += importance_weight(chance, len(losses), baseline.count) * surprise(
                    loss
                )
        return replace(state, losses=losses, blindness=blindness)


def _blindness(played: Floats, seen: Floats) -> float:
    """Played ÷ seen, averaged as Tsallis entropy weighs the arms: 1 when none reveals another."""
    contested = np.minimum(played, max(0.0, 1 - played.max()))
    weights = np.sqrt(contested)
    total = float(weights.sum())
    return float(weights @ (contested / np.maximum(seen, 1e-300))) / total if total else 1.0
