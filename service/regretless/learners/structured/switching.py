"""Changing arm has a cost: hold each draw for a block (Rouyer, Seldin and Cesa-Bianchi 2021).

A block is one round of a bandit whose loss is the block's sum. Blocks lengthen as the cube root of
time, and with the cost measured against the noise in the losses.
"""

import math

from msgspec.structs import replace

from regretless.learners.baseline import Baseline
from regretless.learners.estimators import importance_weight
from regretless.learners.interface import Context, Floats, Plan, Positions, Round
from regretless.learners.structured.hybrid import HybridLearner, Totals, charge_ineligible

ENTROPY = 0.6
BARRIER_PER_ROUND = 0.2
BLOCK_GROWTH = 1.25


class SwitchingState(Totals, frozen=True):
    """`losses` and `opening` are as they stood when the block began, which freezes the plan."""

    opening: Baseline = Baseline()
    baseline: Baseline = Baseline()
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
        return ENTROPY * state.norm, state.opening.reach * max(1, BARRIER_PER_ROUND * state.length)

    def adapt(self, state: SwitchingState, origin: Positions) -> SwitchingState:
        """Other arms mean another distribution, so the block ends here."""
        if origin.tolist() == list(range(len(state.losses))):
            return state
        return super().adapt(self._next_block(state), origin)

    def plan(self, state: SwitchingState, eligible: Positions, context: Context | None) -> Plan:
        return Plan(super().plan(state, eligible, context).probabilities, state.block)

    def learn(self, state: SwitchingState, round: Round) -> SwitchingState:
        assert round.probabilities is not None
        arm, loss = round.observed[0], round.losses[0]
        # Today's baseline has drifted towards the held arm's own loss, and would hide its gap.
        surprise = state.opening.surprise(loss)
        running = charge_ineligible(_latest(state), round, surprise)
        weight = importance_weight(round.probabilities[0], len(running), state.baseline.count)
        running[arm] += weight * surprise
        state = replace(
            state,
            baseline=state.baseline.after(loss),
            running=running,
            learned=state.learned + 1,
            swing=state.swing + surprise,
        )
        return state if state.learned < state.length else self._next_block(state)

    def _next_block(self, state: SwitchingState) -> SwitchingState:
        return SwitchingState(
            _latest(state),
            opening=state.baseline,
            baseline=state.baseline,
            block=state.block + 1,
            length=self._length(state.baseline, state.block + 1),
            norm=math.hypot(state.norm, state.swing),
        )

    def _length(self, baseline: Baseline, block: int) -> int:
        arms, cost = len(self.setup.prior), self.setup.switching_cost
        # However dear a switch looks, no arm is held for longer than its share of the past.
        length = baseline.count / arms if cost else 1.0
        if baseline.norm:
            deviation = baseline.norm / math.sqrt(baseline.count)
            length = min(length, BLOCK_GROWTH * cost / deviation * math.sqrt(block / arms))
        return max(1, math.ceil(length))


def _latest(state: SwitchingState) -> Floats:
    return state.losses if state.running is None else state.running
