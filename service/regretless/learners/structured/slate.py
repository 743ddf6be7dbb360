"""Choose m of N arms and see the loss of each: FTRL over each arm's chance x of being shown.

    L[a] += (r[a] − b) / x[a]  for each arm a that was shown, whose residual is r[a]
    x = argmin ⟨L, x⟩ − 2β Σ √x − γ Σ ln x  over 0 ≤ x ≤ 1 with Σ x = m

b is the usual residual in the last place. β follows the root of the summed squared residuals, and
γ the size of the negative ones.

Residuals are first freed of their slot's effect, and the best arms go to the slots that matter
most. Some pages are shuffled, which is what tells slots from arms: at first all, in the end 2%.

Zimmert, Luo and Wei (2019), "Beating stochastic and adversarial semi-bandits optimally and
simultaneously", use Tsallis entropy for this problem, beside another second regulariser.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

import numpy as np
from msgspec.structs import replace

from regretless.learners.common.estimators import importance_weight, with_absent_arms_charged
from regretless.learners.common.hybrid import (
    HybridLearner,
    HybridState,
    barrier_strength,
    hybrid_step,
)
from regretless.learners.common.loss_scale import LossScale
from regretless.learners.common.scale_free import (
    UNSCALED,
    scaled_state_from_v1,
)
from regretless.learners.common.slot_effects import SlotEffects, Slots
from regretless.learners.common.upgrades import renamed
from regretless.learners.interface import (
    Context,
    Floats,
    Layout,
    Plan,
    Positions,
    Round,
    StoredFields,
)

ENTROPY = 0.75
LAST_PLACE_STEP_SIZE = 0.02
SHUFFLING = 12.0
LEAST_SHUFFLED = 0.01
MOST_SLOT_WEIGHT = 1 / LEAST_SHUFFLED
"""The learner's own pages have none above it."""


class SlateState(HybridState, frozen=True):
    last_place_residual: float
    """A moving average of the residual in the last place, for rounds that do not show it."""
    slot_effects: SlotEffects | None
    """None until an outcome has come with its slot."""


def _from_v1(fields: StoredFields) -> StoredFields:
    return renamed(scaled_state_from_v1(fields), margin="last_place_residual") | {
        "slot_effects": None
    }


class SlateFtrl(HybridLearner[SlateState]):
    name = "auto"
    kind = "slate"
    state_type = SlateState
    state_version = 2
    upgrades = (_from_v1,)

    def start(self) -> SlateState:
        return SlateState(*UNSCALED, np.zeros_like(self.setup.prior), 0.0, None)

    def strengths(self, state: SlateState) -> tuple[float, float]:
        return ENTROPY * state.scale.residual_norm, barrier_strength(state.scale)

    def solve(self, state: SlateState, arms: Positions, context: Context | None) -> Floats:
        losses, prior = state.losses[arms], self.setup.prior[arms]
        return marginals(losses, prior, self.setup.choose, *self.strengths(state))

    def plan(self, state: SlateState, eligible: Positions, context: Context | None) -> Plan:
        losses, prior = state.losses[eligible], self.setup.prior[eligible]
        shown = super().plan(state, eligible, context).probabilities
        # Among the arms that are sure of a place, only the losses tell the order.
        ranking = np.lexsort((-prior, losses, -shown))
        pages = state.slot_effects.pages if state.slot_effects else 0
        shuffled = min(1.0, max(LEAST_SHUFFLED, SHUFFLING / (pages + 1) ** 0.75))
        return Plan(shown, layout=Layout(ranking, self._slots(state).order, shuffled))

    def adjusted_losses(self, state: SlateState, round: Round) -> Sequence[float]:
        """`round.losses`, as they would have been in an average slot."""
        if not round.slots:
            return round.losses
        level, slots = state.scale.level, self._slots(state)
        slot_of = {arm: slot for arm, (slot, _) in zip(round.chosen, round.slots, strict=True)}
        return [
            loss + slots.correction(slot_of[arm], loss - level)
            for arm, loss in zip(round.observed, round.losses, strict=True)
        ]

    def learn(self, state: SlateState, round: Round) -> SlateState:
        adjusted = replace(round, losses=self.adjusted_losses(state, round))
        if round.slots and state.scale.max_residual:
            state = replace(state, slot_effects=self._slot_effects_after(state, round))
        return super().learn(state, adjusted)

    def own_loss(self, state: SlateState, round: Round) -> float:
        """Each place in turn. If all counted, one round of outliers would pass for several."""
        return round.losses[int(state.scale.count) % len(round.losses)]

    def update(self, state: SlateState, round: Round, before: LossScale) -> SlateState:
        assert round.probabilities is not None
        if not before.max_residual:
            return state
        residuals = dict(zip(round.observed, map(before.residual, round.losses), strict=True))
        last_place = self._last_place_residual(state, round.eligible, residuals)
        # The last place is the one contested, so estimates vary least when measured from it.
        average = state.last_place_residual
        losses = with_absent_arms_charged(state.losses, round, last_place - average)
        for arm, probability in zip(round.chosen, round.probabilities, strict=True):
            weight = importance_weight(probability, len(losses), state.scale.count)
            losses[arm] += weight * (residuals.get(arm, average) - average)
        average += (last_place - average) * LAST_PLACE_STEP_SIZE
        return replace(state, losses=losses, last_place_residual=average)

    def _slots(self, state: SlateState) -> Slots:
        return state.slot_effects.slots if state.slot_effects else Slots.alike(self.setup.choose)

    def _slot_effects_after(self, state: SlateState, round: Round) -> SlotEffects:
        assert round.probabilities is not None
        count, losses = self.setup.choose, dict(zip(round.observed, round.losses, strict=True))
        ranks = np.sort(state.losses[round.eligible]).searchsorted(state.losses.take(round.chosen))
        outcomes = [
            (
                slot,
                min(shown / count / there, MOST_SLOT_WEIGHT),
                state.scale.residual(losses[arm]),
                rank,
            )
            for arm, shown, (slot, there), rank in zip(
                round.chosen, round.probabilities, round.slots, ranks.tolist(), strict=True
            )
            if arm in losses
        ]
        return (state.slot_effects or SlotEffects.empty(count)).after(outcomes)

    def _last_place_residual(
        self, state: SlateState, eligible: Positions, residuals: dict[int, float]
    ) -> float:
        """The residual of whatever filled the last place, which arms with no outcome are given.

        Giving them the whole slate's mean would let them overtake that place by being absent.
        """
        last = min(self.setup.choose, len(eligible)) - 1
        threshold = np.partition(state.losses[eligible], last)[last]
        contested = [value for arm, value in residuals.items() if state.losses[arm] >= threshold]
        return sum(contested) / len(contested) if contested else state.last_place_residual


def marginals(losses: Floats, prior: Floats, places: int, beta: float, barrier: float) -> Floats:
    """The FTRL step over {0 ≤ x ≤ 1, Σx = places}.

    The best few arms are certain of a place, and the rest share the other places as if there were
    no cap. The solution has the fewest certain arms that leave nobody else above 1.
    """
    if places == len(losses):
        return np.ones(places)

    def share_out(arms: Positions | slice, left: int) -> Floats:
        return left * hybrid_step(losses[arms], prior[arms], beta / math.sqrt(left), barrier / left)

    uncapped = share_out(slice(None), places)
    if uncapped.max() <= 1:
        return uncapped
    ranking = (-uncapped).argsort()
    rest = cache(lambda certain: share_out(ranking[certain:], places - certain))
    certain = bisect_left(range(places - 1), True, lo=1, key=lambda count: rest(count).max() <= 1)
    capped = np.ones(len(losses))
    capped[ranking[certain:]] = rest(certain)
    return capped
