"""Changing arm has a cost: hold each draw for a block (Rouyer, Seldin and Cesa-Bianchi 2021).

A block is one round of a bandit whose loss is the block's sum. Blocks lengthen as the cube root of
time, and with the cost measured against the noise in the losses.
"""

import math

from msgspec.structs import replace

from regretless.learners.baseline import Baseline
from regretless.learners.estimators import importance_weight
from regretless.learners.interface import Context, Floats, Plan, Positions, Round
from regretless.learners.structured.hybrid import HybridLearner, Totals, charge_ineligible, cushion

ENTROPY = 0.7
BARRIER_PER_ROUND = 0.3
BLOCK_GROWTH = 1.25


class SwitchingState(Totals, frozen=True):
    """`losses` and `frozen` are as they stood when the block began, which freezes the plan."""

    frozen: Baseline = Baseline()
    running: Floats | None = None
    """The totals with this block's outcomes so far, once it has any."""
    block: int = 0
    length: int = 1
    learned: int = 0
    swing: float = 0.0
    """This block's summed surprise."""
    norm: float = 0.0
    """The root of the finished blocks' summed squared swings."""


class Switching(HybridLearner[SwitchingState]):
    name = "auto"
    kind = "switching"
    state_type = SwitchingState

    def strengths(self, state: SwitchingState) -> tuple[float, float]:
        return ENTROPY * state.norm, cushion(state.frozen) * max(
            1, BARRIER_PER_ROUND * state.length
        )

    def adapt(self, state: SwitchingState, origin: Positions) -> SwitchingState:
        """Other arms mean another distribution, so the block ends here."""
        if origin.tolist() == list(range(len(state.losses))):
            return state
        return super().adapt(self._next_block(state, state.baseline), origin)

    def plan(self, state: SwitchingState, eligible: Positions, context: Context | None) -> Plan:
        return Plan(super().plan(state, eligible, context).probabilities, state.block)

    def restart(self, state: SwitchingState) -> SwitchingState:
        return replace(self.start(), block=state.block)

    def update(self, state: SwitchingState, round: Round, baseline: Baseline) -> SwitchingState:
        assert round.probabilities is not None
        # Today's baseline has drifted towards the held arm's own loss, and would hide its gap.
        surprise = state.frozen.surprise(round.losses[0])
        running = charge_ineligible(_latest(state), round, surprise)
        weight = importance_weight(round.probabilities[0], len(running), baseline.count)
        running[round.observed[0]] += weight * surprise
        learned, swing = state.learned + 1, state.swing + surprise
        state = replace(state, running=running, learned=learned, swing=swing)
        return state if learned < state.length else self._next_block(state, baseline)

    def _next_block(self, state: SwitchingState, baseline: Baseline) -> SwitchingState:
        return SwitchingState(
            _latest(state),
            frozen=baseline,
            block=state.block + 1,
            length=self._length(baseline, state.block + 1),
            norm=math.hypot(state.norm, state.swing),
            baseline=baseline,
            opening=state.opening,
        )

    def _length(self, baseline: Baseline, block: int) -> int:
        arms, cost = len(self.setup.prior), self.setup.switching_cost
        # However dear a switch looks, no arm is held for longer than its share of the past.
        length = baseline.count / arms if cost else 1.0
        if baseline.deviation:
            length = min(length, BLOCK_GROWTH * cost / baseline.deviation * math.sqrt(block / arms))
        return max(1, math.ceil(length))


def _latest(state: SwitchingState) -> Floats:
    return state.losses if state.running is None else state.running
