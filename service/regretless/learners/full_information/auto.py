"""The default for full feedback: AdaHedge with a fixed share, which forgets while that pays.

    m = −ln⟨p, exp(−η ℓ)⟩ / η  (the mix loss)
    L += ℓ − m,  Δ += ⟨p, ℓ⟩ − m  (the mixability gap)
    p ∝ exp(−η L),  η = ln(N (t + 1)) / (2Δ)

Δ is the price paid so far for not being more cautious, and it has the units of the losses, so the
learner is scale-free. After round t, a part 1/(t + 2)² of the weight is shared out as the prior is,
so that no arm falls too far behind to lead again. Beating every single arm by Δ/2 is only possible
when the best one has changed, and then Δ and t are halved. What a spell of very large losses
added to Δ is taken off again when it has ended.

De Rooij, van Erven, Grünwald and Koolen (2014), "Follow the leader if you can, hedge if you must".
Herbster and Warmuth (1998), "Tracking the best expert", for the fixed share.
"""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import asdict, replace

from regretless.learners.common.arm_changes import carry, carry_losses
from regretless.learners.common.auto_options import AutoOptions
from regretless.learners.common.estimators import played_shares
from regretless.learners.common.experts import ExpertsLearner
from regretless.learners.common.loss_scale import UNKNOWN_SPREAD, SpreadScale
from regretless.learners.common.solvers import normalised, softmin, softmin_entry_loss
from regretless.learners.common.upgrades import renamed, with_fields
from regretless.learners.full_information.spells import NO_SPELLS, Spells
from regretless.learners.interface import (
    Context,
    Floats,
    Note,
    Plan,
    Positions,
    Round,
    State,
    StoredFields,
)


class AutoFullState(State, frozen=True):
    losses: Floats
    """Each arm's cumulative loss less the learner's mix loss, after sharing."""
    regrets: Floats
    """Against each arm, since the last change."""
    mixability_gap: float
    rounds: float
    scale: SpreadScale
    changes: int
    led_since: int | None
    """The time at which the leader last changed."""
    spells: Spells


def _from_v1(fields: StoredFields) -> StoredFields:
    fields = renamed(fields, gap="mixability_gap", reach="scale")
    checked = fields.pop("reach_confirmed")
    fields["scale"] = {"max_spread": fields["scale"], "first_is_checked": checked}
    return with_fields(fields, led_since=None, spells=asdict(NO_SPELLS))


class AutoFull(ExpertsLearner[AutoFullState, AutoOptions]):
    name = "auto"
    kind = "full"
    options_type = AutoOptions
    state_type = AutoFullState
    state_version = 2
    upgrades = (_from_v1,)
    scale_free = True

    def start(self) -> AutoFullState:
        zeros = np.zeros_like(self.setup.prior)
        return AutoFullState(zeros, zeros, 0.0, 0.0, UNKNOWN_SPREAD, 0, None, NO_SPELLS)

    def adapt(self, state: AutoFullState, origin: Positions) -> AutoFullState:
        def entry_loss(losses: Floats, prior: Floats) -> float:
            return softmin_entry_loss(losses, self._rate(state), prior)

        losses = carry_losses(state.losses, origin, self.setup.prior, entry_loss)
        return replace(state, losses=losses, regrets=carry(state.regrets, origin))

    def plan(self, state: AutoFullState, eligible: Positions, context: Context | None) -> Plan:
        prior = self.setup.prior[eligible]
        return Plan(softmin(state.losses[eligible], self._rate(state), prior))

    def note(
        self,
        state: AutoFullState,
        eligible: Positions,
        played: Floats,
        chosen: Sequence[int],
        context: Context | None,
    ) -> Note:
        """Also notes the plan if share limits changed it, so that their cost does not lower η."""
        planned = self.plan(state, eligible, context).probabilities
        return Note(() if (planned == played).all() else tuple(planned.tolist()), played)

    def learn(self, state: AutoFullState, round: Round) -> AutoFullState:
        observed, losses = np.array(round.observed), np.array(round.losses, dtype=np.float64)
        losses, scale, factor = state.scale.limit(losses)
        if factor is not None:
            state = _rescaled(state, factor)
        own = float(self._planned_shares(round) @ losses)

        # Only the arms that could be chosen compete. Together they keep their share of the weight,
        # so the arms that sat out neither gain nor lose.
        competing = _competing(round, observed, len(state.losses))
        rivals = observed[competing]
        prior, before = self.setup.prior[rivals], state.losses[rivals]
        rate = self._rate(state)
        mixed_before = softmin_entry_loss(before, rate, prior)
        mix_loss = softmin_entry_loss(before + losses[competing], rate, prior) - mixed_before

        totals, regrets = state.losses.copy(), state.regrets.copy()
        totals[observed] += losses - mix_loss
        regrets[observed] += own - losses
        gap = state.mixability_gap + max(0.0, own - mix_loss)
        since = state.led_since
        if since is None or totals.argmin() != state.losses.argmin():
            since = round.time
        spells, regret = state.spells, float(regrets[rivals].max())
        if self.options.recover:
            spells, gap = spells.after(float(losses.max()), gap, is_ahead=regret < 0)
        rounds = state.rounds + 1
        state = AutoFullState(totals, regrets, gap, rounds, scale, state.changes, since, spells)
        if not self.options.recover or self._rate(state) == math.inf:
            return state
        if regret < -gap / 2:
            state = _forget_half(state)
        if round.note.numbers and len(rivals) > 2:
            return self._share_behind_leader(state, rivals)
        return self._share(state, rivals)

    def changes(self, state: AutoFullState) -> tuple[int, int]:
        return state.changes, state.led_since or 0

    def _rate(self, state: AutoFullState) -> float:
        complexity = math.log(len(self.setup.prior) * (state.rounds + 2)) / 2
        return complexity / state.mixability_gap if state.mixability_gap else math.inf

    def _planned_shares(self, round: Round) -> Floats:
        """The plan at decision time, because today's plan would hide what late feedback costs."""
        if len(round.note.numbers) == len(round.eligible):
            round = replace(round, note=Note(by_arm=np.array(round.note.numbers)))
        return played_shares(round, self.setup.prior)

    def _share(self, state: AutoFullState, rivals: Positions) -> AutoFullState:
        """Spread a part 1/(t + 2)² of the rivals' weight among them as the prior would."""
        prior, losses = self.setup.prior[rivals], state.losses.copy()
        rate, share = self._rate(state), (state.rounds + 2) ** -2
        plan = softmin(losses[rivals], rate, prior)
        lift = np.log((1 - share) * plan / normalised(prior) + share)
        losses[rivals] = softmin_entry_loss(losses[rivals], rate, prior) - lift / rate
        return replace(state, losses=losses)

    def _share_behind_leader(self, state: AutoFullState, rivals: Positions) -> AutoFullState:
        """The fixed share under share limits, which keeps the order of the arms behind the leader.

        Those arms get the traffic that a capped leader may not take, and the usual share would make
        them all equal. So they share only among themselves, and the leader gives up the weight that
        the usual share would have cost it.
        """
        prior, rate = self.setup.prior, self._rate(state)
        leader = rivals[state.losses[rivals].argmin()]
        others = rivals[rivals != leader]
        shared, losses = self._share(state, rivals).losses, self._share(state, others).losses
        rise = softmin_entry_loss(shared[others], rate, prior[others])
        losses[others] += rise - softmin_entry_loss(losses[others], rate, prior[others])
        losses[leader] = shared[leader]
        return replace(state, losses=losses)


def _competing(round: Round, observed: Positions, arms: int) -> Positions | slice:
    """The places in `observed` of the eligible arms, or of all if none was eligible."""
    if len(round.eligible) == arms:
        return slice(None)
    places = np.flatnonzero(np.isin(observed, round.eligible))
    return places if len(places) else slice(None)


def _rescaled(state: AutoFullState, factor: float) -> AutoFullState:
    """As if the losses so far had been `factor` times as large. Changes count from here on."""
    return replace(
        state,
        losses=state.losses * factor,
        regrets=state.regrets * factor,
        mixability_gap=state.mixability_gap * factor,
        changes=0,
        spells=NO_SPELLS,
    )


def _forget_half(state: AutoFullState) -> AutoFullState:
    return replace(
        state,
        regrets=np.zeros_like(state.regrets),
        mixability_gap=state.mixability_gap / 2,
        rounds=state.rounds / 2,
        changes=state.changes + 1,
    )
