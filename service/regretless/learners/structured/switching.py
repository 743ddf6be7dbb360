"""Changing arm has a cost, so each draw is held for a block of rounds.

A block is one round of a bandit whose loss is the block's sum. For block n, with a switching cost
c and residuals r of deviation σ:

    L[a] += Σ r / p[a]  for the arm a that was held
    p = argmin ⟨L, p⟩ − 2β Σ √p − γ Σ ln p
    length = ⌈min(1.25 (c / σ) √(n / N), (t − 1) / N)⌉,  and at least 1

So blocks lengthen as the cube root of time. β follows the root of the blocks' summed squared Σ r.

Rouyer, Seldin and Cesa-Bianchi (2021), "An algorithm for stochastic and adversarial bandits with
switching costs".
"""

import math

import numpy as np
from msgspec.structs import replace

from regretless.learners.common.estimators import importance_weight, with_absent_arms_charged
from regretless.learners.common.hybrid import (
    HybridLearner,
    HybridState,
    barrier_strength,
)
from regretless.learners.common.loss_scale import UNKNOWN_SCALE, LossScale, loss_scale_from_v1
from regretless.learners.common.recovery.monitor import Monitor
from regretless.learners.common.recovery.revisions import Shifts
from regretless.learners.common.scale_free import (
    UNSCALED,
    scaled_state_from_v1,
)
from regretless.learners.common.upgrades import renamed, with_fields
from regretless.learners.interface import Context, Floats, Plan, Positions, Round, StoredFields

ENTROPY = 0.7
BARRIER_PER_ROUND = 0.3
BLOCK_GROWTH = 1.25
URGENT = 0.2


class SwitchingState(HybridState, frozen=True):
    """`losses` are those at the start of the block, so the plan stays the same throughout it."""

    block_scale: LossScale
    """The scale at the start of the block."""
    latest_losses: Floats | None
    """`losses` with this block's outcomes so far, once it has any."""
    block_probes: Floats | None
    """The probes at the start of the block."""
    block: int
    first_block: int
    """Since the last restart."""
    length: int
    learned: int
    """How many of this block's `length` outcomes have come."""
    block_residual: float
    """The sum of this block's residuals."""
    block_residual_norm: float
    """The root of the summed squares of the finished blocks' `block_residual`."""


def _from_v1(fields: StoredFields) -> StoredFields:
    fields = renamed(
        scaled_state_from_v1(fields),
        frozen="block_scale",
        running="latest_losses",
        swing="block_residual",
        norm="block_residual_norm",
    )
    fields["block_scale"] = loss_scale_from_v1(fields["block_scale"])
    return with_fields(fields, block_probes=None, first_block=0)


class Switching(HybridLearner[SwitchingState]):
    name = "auto"
    kind = "switching"
    state_type = SwitchingState
    state_version = 2
    upgrades = (_from_v1,)

    def start(self) -> SwitchingState:
        return SwitchingState(
            *UNSCALED,
            losses=np.zeros_like(self.setup.prior),
            block_scale=UNKNOWN_SCALE,
            latest_losses=None,
            block_probes=None,
            block=0,
            first_block=0,
            length=1,
            learned=0,
            block_residual=0.0,
            block_residual_norm=0.0,
        )

    def strengths(self, state: SwitchingState) -> tuple[float, float]:
        barrier = barrier_strength(state.block_scale) * max(1, BARRIER_PER_ROUND * state.length)
        return ENTROPY * state.block_residual_norm, barrier

    def adapt(self, state: SwitchingState, origin: Positions) -> SwitchingState:
        """Other arms mean another distribution, so the block ends here."""
        if origin.tolist() == list(range(len(state.losses))):
            return state
        state = super().adapt(self._next_block(state), origin)
        return replace(state, block_probes=self._wanted_probes(state))

    def probes(self, state: SwitchingState, context: Context | None) -> Floats | None:
        return state.block_probes

    def learn(self, state: SwitchingState, round: Round) -> SwitchingState:
        """A block ends early if its arm is down, or if far other probes are now wanted."""
        state = super().learn(replace(state, learned=state.learned + 1), round)
        if state.learned >= state.length or round.observed[0] in state.down():
            return self._next_block(state)
        wanted, held = self._wanted_probes(state), state.block_probes
        if wanted is not None and held is not None and abs(wanted - held).sum() > URGENT:
            return self._next_block(state)
        return state

    def restart(self, state: SwitchingState, monitor: Monitor, shifts: Shifts) -> SwitchingState:
        state = super().restart(state, monitor, shifts)
        return self._next_block(
            replace(
                state,
                latest_losses=None,
                first_block=state.block,
                block_residual=0.0,
                block_residual_norm=state.scale.residual_norm,
            )
        )

    def plan(self, state: SwitchingState, eligible: Positions, context: Context | None) -> Plan:
        return Plan(super().plan(state, eligible, context).probabilities, state.block)

    def start_again(self, state: SwitchingState) -> SwitchingState:
        return replace(self.start(), block=state.block, first_block=state.block, learned=1)

    def update(self, state: SwitchingState, round: Round, before: LossScale) -> SwitchingState:
        assert round.probabilities is not None
        # Today's level has drifted towards the held arm's own loss, and would hide its gap.
        residual = state.block_scale.residual(round.losses[0])
        losses = with_absent_arms_charged(_latest(state), round, residual)
        weight = importance_weight(round.probabilities[0], len(losses), state.scale.count)
        losses[round.observed[0]] += weight * residual
        return replace(state, latest_losses=losses, block_residual=state.block_residual + residual)

    def _next_block(self, state: SwitchingState) -> SwitchingState:
        return replace(
            state,
            losses=_latest(state),
            block_scale=state.scale,
            latest_losses=None,
            block_probes=self._wanted_probes(state),
            block=state.block + 1,
            length=self._length(state.scale, state.block + 1 - state.first_block),
            learned=0,
            block_residual=0.0,
            block_residual_norm=math.hypot(state.block_residual_norm, state.block_residual),
        )

    def _wanted_probes(self, state: SwitchingState) -> Floats | None:
        """An arm that is down has only one chance in each block, so that chance is larger."""
        probes = super().probes(state, None)
        if probes is not None:
            probes[state.down()] *= state.length
        return probes

    def _length(self, scale: LossScale, block: int) -> int:
        arms, cost = len(self.setup.prior), self.setup.switching_cost
        # However dear a switch looks, no arm is held for longer than its share of the past.
        length = scale.count / arms if cost else 1.0
        if scale.deviation:
            length = min(length, BLOCK_GROWTH * cost / scale.deviation * math.sqrt(block / arms))
        return max(1, math.ceil(length))


def _latest(state: SwitchingState) -> Floats:
    return state.losses if state.latest_losses is None else state.latest_losses
