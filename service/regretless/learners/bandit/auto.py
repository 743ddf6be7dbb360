"""The default for bandit feedback: scale-free FTRL with Tsallis entropy and a log barrier.

It is Tsallis-INF with the range of the losses replaced by measurements. It learns from residuals r,
each a loss less the running level, whose deviation is σ:

    L[a] += r · (1[a was played] / p[a] − 1)
    p = argmin ⟨L, p⟩ − 2β Σ √p − γ Σ ln p
    β = max(0.45 σ √(t − 1), 0.25 · regret / √N),  γ = (the size of the negative residuals) + 0.4 σ

The barrier γ keeps one unusually good outcome of a rare arm from taking over. The second term of β
takes effect when regret outgrows the entropy, as late feedback can make it. `ExcessLosses` corrects
L with each arm's plain mean, and `Recovery` restarts when the best arm changes. The parts have
proofs, but this combination of them has none.

Zimmert and Seldin (2021), "Tsallis-INF: An optimal algorithm for stochastic and adversarial
bandits". Wei and Luo (2018), "More adaptive algorithms for adversarial bandits", for the barrier.
"""

import math

from msgspec.structs import replace

from regretless.learners.common.arm_means import ArmMeans
from regretless.learners.common.auto_options import AutoOptions
from regretless.learners.common.estimators import importance_weight
from regretless.learners.common.excess_losses import (
    MAX_CORRECTION,
    ExcessLosses,
    excess_losses_from_v1,
)
from regretless.learners.common.hybrid import hybrid_step
from regretless.learners.common.loss_scale import LossScale
from regretless.learners.common.recovery import ROUNDS_KEPT, Recovery, recovery_from_v1
from regretless.learners.common.scale_free import (
    UNSCALED,
    ScaledState,
    ScaleFreeLearner,
    scaled_state_from_v1,
)
from regretless.learners.common.solvers import tsallis_entry_loss
from regretless.learners.common.upgrades import renamed
from regretless.learners.common.warm_start import warm_start
from regretless.learners.interface import (
    NEW_ARM,
    Context,
    Floats,
    Plan,
    Positions,
    Round,
    StoredFields,
)

# These were tuned in simulation. Regret is flat for some way around each of them.
ENTROPY = 0.45
ENTROPY_PER_REGRET = 0.25
BARRIER = 0.4


class AutoBanditState(ScaledState, frozen=True):
    estimates: ExcessLosses
    recovery: Recovery
    history: ArmMeans | None
    """The losses that came with no probability, if any did."""


def _from_v1(fields: StoredFields) -> StoredFields:
    fields = renamed(scaled_state_from_v1(fields), evidence="estimates")
    fields["estimates"] = excess_losses_from_v1(fields["estimates"])
    fields["recovery"] = recovery_from_v1(fields["recovery"])
    return fields


class AutoBandit(ScaleFreeLearner[AutoBanditState, AutoOptions]):
    name = "auto"
    kind = "bandit"
    options_type = AutoOptions
    state_type = AutoBanditState
    state_version = 2
    upgrades = (_from_v1,)
    takes_counts = True
    level_step_size = 0.035

    def start(self) -> AutoBanditState:
        arms = len(self.setup.prior)
        return AutoBanditState(*UNSCALED, ExcessLosses.empty(arms), Recovery.start(arms), None)

    def adapt(self, state: AutoBanditState, origin: Positions) -> AutoBanditState:
        losses, beta, barrier = _objective(state)
        kept, entry_loss = origin != NEW_ARM, 0.0
        if barrier:
            prior = self.setup.prior[kept]
            entry_loss = tsallis_entry_loss(losses[origin[kept]], beta, prior, barrier)
        return replace(
            state,
            estimates=state.estimates.carried(origin, entry_loss),
            recovery=state.recovery.carried(origin),
            history=state.history and state.history.carried(origin),
        )

    def plan(self, state: AutoBanditState, eligible: Positions, context: Context | None) -> Plan:
        losses, beta, barrier = _objective(state)
        return Plan(hybrid_step(losses[eligible], self.setup.prior[eligible], beta, barrier))

    def update(self, state: AutoBanditState, round: Round, before: LossScale) -> AutoBanditState:
        arm, arms, scale = round.observed[0], len(self.setup.prior), state.scale
        residual, loss = (
            before.residual(round.losses[0]),
            before.clipped(round.losses[0], round.count),
        )
        if round.probabilities is None:
            means = state.history or ArmMeans.empty(arms)
            return replace(state, history=means.after(arm, loss, round.count))

        probability = round.probabilities[0]
        weight = self._weight(state.estimates, scale, arm, probability)
        estimates = state.estimates.after(round.eligible, arm, residual, weight)
        recovery, history = state.recovery, state.history
        if recovery.restarts and weight < 1 / probability:
            # The budget for restarts needs the true regret, which a limited weight would hide.
            whole = importance_weight(probability, arms, recovery.rounds)
            recovery = recovery.with_forgotten_loss(arm, residual * (whole - weight))
        if self.options.recover:
            recovery, estimates = recovery.after(estimates, arm, loss, scale.deviation)
        if recovery.restarts > state.recovery.restarts:
            scale, history = scale.discounted_to(ROUNDS_KEPT), None
        return AutoBanditState(scale, state.first_extremes, estimates, recovery, history)

    def changes(self, state: AutoBanditState) -> int:
        return state.recovery.restarts

    def _weight(
        self, estimates: ExcessLosses, scale: LossScale, arm: int, probability: float
    ) -> float:
        """1/probability, but no more than the learner's own plan could lead to today.

        A probability from another policy, or from before a change, can be far smaller than any that
        the learner would give the arm, and the regularisers would not hold against its weight.
        """
        share = self.setup.prior.item(arm)
        beta, barrier = _strengths(scale, estimates, 1)
        if probability >= share or not (beta and barrier):
            return 1 / max(probability, share)
        behind = estimates.weighted.item(arm) + estimates.regret()
        arms = len(self.setup.prior)
        correction = MAX_CORRECTION * scale.deviation * math.sqrt(arms * estimates.rounds)
        slope = behind + correction + beta / math.sqrt(share) + barrier / share
        return 1 / max(probability, barrier / slope, (beta / slope) ** 2)


def _objective(state: AutoBanditState) -> tuple[Floats, float, float]:
    """The cumulative losses, and the strengths of the entropy and of the barrier."""
    deviation = state.scale.deviation
    losses, rounds = warm_start(state.history, deviation)
    strengths = _strengths(state.scale, state.estimates, rounds)
    return state.estimates.losses(deviation) + losses, *strengths


def _strengths(
    scale: LossScale, estimates: ExcessLosses, more_rounds: float
) -> tuple[float, float]:
    """β and γ. Both are 0 until two losses have differed."""
    deviation = scale.deviation
    by_time = ENTROPY * deviation * math.sqrt(estimates.rounds + more_rounds)
    by_regret = ENTROPY_PER_REGRET * estimates.regret() / math.sqrt(len(estimates.weighted))
    return max(by_time, by_regret), scale.lower_tail + BARRIER * deviation
