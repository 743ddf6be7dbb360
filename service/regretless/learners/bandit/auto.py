"""The default for bandit feedback: scale-free FTRL with Tsallis entropy and a log barrier.

It is Tsallis-INF with the range of the losses replaced by measurements. It learns from residuals r,
each a loss less the running level, whose deviation is σ:

    L[a] += r · (1[a was played] / p[a] − 1)
    p = argmin ⟨L, p⟩ − 2β Σ √p − γ Σ ln p
    β = max(0.45 σ √(t − 1), 0.25 · regret / √N),  γ = (the size of the negative residuals) + 0.4 σ

The barrier γ keeps one unusually good outcome of a rare arm from taking over. The second term of β
takes effect when regret outgrows the entropy, as late feedback can make it. `ExcessLosses` corrects
L with each arm's plain mean. The parts have proofs, but this combination of them has none.

Zimmert and Seldin (2021), "Tsallis-INF: An optimal algorithm for stochastic and adversarial
bandits". Wei and Luo (2018), "More adaptive algorithms for adversarial bandits", for the barrier.
"""

import math

import numpy as np
from msgspec.structs import replace

from regretless.learners.common.arm_means import ArmMeans
from regretless.learners.common.auto_options import AutoOptions
from regretless.learners.common.excess_losses import MAX_CORRECTION, ExcessLosses
from regretless.learners.common.hybrid import COUNT_KEPT, hybrid_step, restarted
from regretless.learners.common.loss_scale import LossScale
from regretless.learners.common.rare_wins import SHARE, RareWins
from regretless.learners.common.recovery.monitor import Monitor
from regretless.learners.common.recovery.revisions import Shifts
from regretless.learners.common.scale_free import (
    UNSCALED,
    ScaledState,
    ScaleFreeLearner,
    scaled_state_from_v1,
)
from regretless.learners.common.solvers import tsallis_entry_loss
from regretless.learners.common.upgrades import as_array, with_fields, without
from regretless.learners.common.warm_start import warm_start
from regretless.learners.interface import NEW_ARM, Context, Floats, Positions, Round, StoredFields

# These were tuned in simulation. Regret is flat for some way around each of them.
ENTROPY = 0.45
ENTROPY_PER_REGRET = 0.25
BARRIER = 0.4


class AutoBanditState(ScaledState, frozen=True):
    estimates: ExcessLosses
    wins: RareWins
    history: ArmMeans | None
    """The losses that came with no probability, if any did."""


def _from_v1(fields: StoredFields) -> StoredFields:
    """What version 1's plain means added to the losses, by its own constants, is added for good."""
    fields, (evidence, _) = without(scaled_state_from_v1(fields), "evidence", "recovery")
    estimates, (plain,) = without(evidence, "surprises")
    weighted, rounds = as_array(estimates["weighted"]), as_array(estimates["eligible_rounds"])
    deviation = fields["scale"]["residual_norm"] / math.sqrt(fields["scale"]["count"] or 1)
    limit = 2.25 * deviation * np.sqrt(len(rounds) * rounds)
    added = np.clip(0.75 * (rounds * as_array(plain["means"]) - weighted), 0.0, limit)
    added -= (weighted + added).min() - weighted.min()  # The regret, and so β, stay as they were.
    estimates |= {"weighted": weighted + added, "eligible_rounds": 0 * rounds, "residuals": plain}
    wins = {"counts": 0 * rounds, "mean": 0.0, "deviation": 0.0}
    return with_fields(fields, estimates=estimates, wins=wins)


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
        return AutoBanditState(*UNSCALED, ExcessLosses.empty(arms), RareWins.none(arms), None)

    def carried(self, state: AutoBanditState, origin: Positions) -> AutoBanditState:
        losses, beta, barrier = _objective(state)
        kept, entry_loss = origin != NEW_ARM, 0.0
        if barrier:
            prior = self.setup.prior[kept]
            entry_loss = tsallis_entry_loss(losses[origin[kept]], beta, prior, barrier)
        return replace(
            state,
            estimates=state.estimates.carried(origin, entry_loss),
            wins=state.wins.carried(origin),
            history=state.history and state.history.carried(origin),
        )

    def solve(self, state: AutoBanditState, arms: Positions, context: Context | None) -> Floats:
        losses, beta, barrier = _objective(state)
        return hybrid_step(losses[arms], self.setup.prior[arms], beta, barrier)

    def probes(self, state: AutoBanditState, context: Context | None) -> Floats | None:
        probes = super().probes(state, context)
        if probes is None or state.monitor is None:
            return None
        more = state.wins.probes(state.monitor.records, state.scale)
        return probes if more is None else probes + more

    def update(self, state: AutoBanditState, round: Round, before: LossScale) -> AutoBanditState:
        arm, loss = round.observed[0], round.losses[0]
        if round.probabilities is None:
            means = state.history or ArmMeans.empty(len(self.setup.prior))
            history = means.after(arm, before.clipped(loss, round.count), round.count)
            return replace(state, history=history)
        residual = before.residual(loss)
        weight = self._weight(state, arm, round.probabilities[0], residual)
        wins = state.wins
        if state.monitor:
            wins = wins.after(arm, before.level + residual, residual, state.monitor.records)
        estimates = state.estimates.after(round.eligible, arm, residual, weight)
        return replace(state, estimates=estimates, wins=wins)

    def restart(self, state: AutoBanditState, monitor: Monitor, shifts: Shifts) -> AutoBanditState:
        (losses, scale), records = restarted(state.scale, monitor), monitor.records
        residuals = ArmMeans(records.arms.capped(COUNT_KEPT).counts, records.excess())
        estimates = ExcessLosses(losses, np.full_like(losses, scale.count), residuals, scale.count)
        wins = RareWins.none(len(losses))
        return replace(state, scale=scale, estimates=estimates, wins=wins, history=None)

    def _weight(self, state: AutoBanditState, arm: int, chance: float, residual: float) -> float:
        """1/chance, but no more than the regularisers can hold against.

        A probability from another policy, or from before a change, can be far smaller than any that
        the learner would give the arm. And a win can be far larger than the barrier expects.
        """
        share, scale, estimates = self.setup.prior.item(arm), state.scale, state.estimates
        if chance >= share:
            return 1 / chance
        beta, barrier = _strengths(scale, estimates, 1)
        if not (beta and barrier):
            return 1 / share
        behind = estimates.weighted.item(arm) + estimates.regret()
        arms = len(self.setup.prior)
        correction = MAX_CORRECTION * scale.deviation * math.sqrt(arms * estimates.rounds)
        slope = behind + correction + beta / math.sqrt(share) + barrier / share
        weight = 1 / max(chance, barrier / slope, (beta / slope) ** 2)
        if -residual > (expected := scale.lower_tail + scale.deviation):
            return min(weight, max(arms / SHARE, weight * expected / -residual))
        return weight


def _objective(state: AutoBanditState) -> tuple[Floats, float, float]:
    """The cumulative losses, and the strengths of the entropy and of the barrier."""
    deviation = state.scale.deviation
    earlier, rounds = warm_start(state.history, deviation)
    losses = state.estimates.corrected(deviation)
    if state.history:
        losses += earlier
    return losses, *_strengths(state.scale, state.estimates, rounds)


def _strengths(
    scale: LossScale, estimates: ExcessLosses, more_rounds: float
) -> tuple[float, float]:
    """β and γ. Both are 0 until two losses have differed."""
    deviation = scale.deviation
    by_time = ENTROPY * deviation * math.sqrt(estimates.rounds + more_rounds)
    by_regret = ENTROPY_PER_REGRET * estimates.regret() / math.sqrt(len(estimates.weighted))
    return max(by_time, by_regret), scale.lower_tail + BARRIER * deviation
