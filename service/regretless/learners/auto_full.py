"""The default for full feedback: AdaHedge with a fixed share, which forgets while that pays.

The rate is AdaHedge's (de Rooij, van Erven, Grünwald and Koolen 2014): it falls with the summed
mixability gap, which is the price paid so far for not being more cautious. A fading share of the
prior (Herbster and Warmuth 1998) keeps every arm within reach of the lead. Beating every single arm
is only possible when the best one has changed, and then half of the past is forgotten.
"""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from regretless.learners.arms import carry, carry_losses
from regretless.learners.auto_options import AutoOptions
from regretless.learners.baseline import GROWTH
from regretless.learners.estimators import played_shares
from regretless.learners.full_feedback import FullFeedbackLearner
from regretless.learners.interface import Context, Floats, Note, Plan, Positions, Round, State
from regretless.learners.solvers import normalised, softmin, softmin_level


class AutoFullState(State, frozen=True):
    losses: Floats
    """Each arm's cumulative loss less the learner's mix loss, after sharing."""
    regrets: Floats
    """Against each arm, since the last change."""
    gap: float = 0.0
    rounds: float = 0.0
    reach: float = 0.0
    """The widest spread of one round's losses."""
    reach_confirmed: bool = False
    changes: int = 0


class AutoFull(FullFeedbackLearner[AutoFullState, AutoOptions]):
    name = "auto"
    options_type = AutoOptions
    state_type = AutoFullState
    scale_free = True

    def start(self) -> AutoFullState:
        return AutoFullState(np.zeros_like(self.setup.prior), np.zeros_like(self.setup.prior))

    def adapt(self, state: AutoFullState, origin: Positions) -> AutoFullState:
        def level(losses: Floats, prior: Floats) -> float:
            return softmin_level(losses, self._rate(state), prior)

        losses = carry_losses(state.losses, origin, self.setup.prior, level)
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
        """Keeps the plan too if share limits changed it: their cost is no reason for caution."""
        planned = self.plan(state, eligible, context).probabilities
        return Note(() if (planned == played).all() else tuple(planned.tolist()), played)

    def learn(self, state: AutoFullState, round: Round) -> AutoFullState:
        observed, losses = np.array(round.observed), np.array(round.losses, dtype=np.float64)
        state, losses = _tame(state, losses - losses.min())
        own = float(self._planned_shares(round) @ losses)

        # Only the arms that could be chosen compete. Together they keep their share of the weight,
        # so the arms that sat out neither gain nor lose.
        competing = _competing(round, observed, len(state.losses))
        rivals = observed[competing]
        prior, before = self.setup.prior[rivals], state.losses[rivals]
        rate = self._rate(state)
        level = softmin_level(before, rate, prior)
        mix_loss = softmin_level(before + losses[competing], rate, prior) - level

        totals, regrets = state.losses.copy(), state.regrets.copy()
        totals[observed] += losses - mix_loss
        regrets[observed] += own - losses
        gap = state.gap + max(0.0, own - mix_loss)
        state = replace(state, losses=totals, regrets=regrets, gap=gap, rounds=state.rounds + 1)
        if not self.options.recover or self._rate(state) == math.inf:
            return state
        if regrets[rivals].max() < -gap / 2:
            state = _forget_half(state)
        if round.note.numbers and len(rivals) > 2:
            return self._share_behind_leader(state, rivals)
        return self._share(state, rivals)

    def changes(self, state: AutoFullState) -> int:
        return state.changes

    def _rate(self, state: AutoFullState) -> float:
        complexity = math.log(len(self.setup.prior) * (state.rounds + 2)) / 2
        return complexity / state.gap if state.gap else math.inf

    def _planned_shares(self, round: Round) -> Floats:
        """From decision time. Today's plan would hide what late feedback costs."""
        if len(round.note.numbers) == len(round.eligible):
            round = replace(round, note=Note(by_arm=np.array(round.note.numbers)))
        return played_shares(round, self.setup.prior)

    def _share(self, state: AutoFullState, rivals: Positions) -> AutoFullState:
        """Spread a part 1/t² of the rivals' weight among them as the prior would."""
        prior, losses = self.setup.prior[rivals], state.losses.copy()
        rate, share = self._rate(state), (state.rounds + 2) ** -2
        plan = softmin(losses[rivals], rate, prior)
        lift = np.log((1 - share) * plan / normalised(prior) + share)
        losses[rivals] = softmin_level(losses[rivals], rate, prior) - lift / rate
        return replace(state, losses=losses)

    def _share_behind_leader(self, state: AutoFullState, rivals: Positions) -> AutoFullState:
        """The others get what a capped leader may not take, so their own order must survive.

        They share among themselves, and the leader gives up what sharing with them would cost it.
        """
        prior, rate = self.setup.prior, self._rate(state)
        leader = rivals[state.losses[rivals].argmin()]
        others = rivals[rivals != leader]
        shared, losses = self._share(state, rivals).losses, self._share(state, others).losses
        rise = softmin_level(shared[others], rate, prior[others])
        losses[others] += rise - softmin_level(losses[others], rate, prior[others])
        losses[leader] = shared[leader]
        return replace(state, losses=losses)


def _competing(round: Round, observed: Positions, arms: int) -> Positions | slice:
    """The places in `observed` of the eligible arms, or of all if none was eligible."""
    if len(round.eligible) == arms:
        return slice(None)
    places = np.flatnonzero(np.isin(observed, round.eligible))
    return places if len(places) else slice(None)


def _tame(state: AutoFullState, excess: Floats) -> tuple[AutoFullState, Floats]:
    """Scale down a round that spreads far wider than any before it.

    The first round with a spread has nothing before it, so the second one scales it afterwards.
    """
    spread, reach = float(excess.max()), state.reach
    if not spread:
        return state, excess
    if not reach:
        return replace(state, reach=spread), excess
    if not state.reach_confirmed:
        shrink = min(1.0, GROWTH * spread / reach)
        losses, regrets, reach = state.losses * shrink, state.regrets * shrink, reach * shrink
        state = AutoFullState(losses, regrets, state.gap * shrink, state.rounds, reach, True)
    if spread <= reach:
        return state, excess
    widest = min(spread, GROWTH * reach)
    return replace(state, reach=widest), excess / spread * widest


def _forget_half(state: AutoFullState) -> AutoFullState:
    return replace(
        state,
        regrets=np.zeros_like(state.regrets),
        gap=state.gap / 2,
        rounds=state.rounds / 2,
        changes=state.changes + 1,
    )
