"""Choose m of N arms and see the loss of each: FTRL over marginals that are at most 1."""

import math
from bisect import bisect_left
from functools import cache

import numpy as np
from msgspec.structs import replace

from regretless.learners.baseline import Baseline
from regretless.learners.estimators import importance_weight
from regretless.learners.interface import Context, Floats, Plan, Positions, Round
from regretless.learners.structured.hybrid import (
    HybridLearner,
    Totals,
    charge_ineligible,
    cushion,
    shares,
)

ENTROPY = 0.75
MARGIN_RATE = 0.02


class SlateState(Totals, frozen=True):
    margin: float = 0.0
    """The usual surprise of the last place, for rounds that do not show it."""


class Slate(HybridLearner[SlateState]):
    name = "auto"
    kind = "slate"
    state_type = SlateState

    def strengths(self, state: SlateState) -> tuple[float, float]:
        return ENTROPY * state.baseline.norm, cushion(state.baseline)

    def plan(self, state: SlateState, eligible: Positions, context: Context | None) -> Plan:
        losses, prior = state.losses[eligible], self.setup.prior[eligible]
        return Plan(marginals(losses, prior, self.setup.choose, *self.strengths(state)))

    def own_loss(self, state: SlateState, round: Round) -> float:
        """Each place in turn. All of them would let one wild round pass for several."""
        return round.losses[int(state.baseline.count) % len(round.losses)]

    def update(self, state: SlateState, round: Round, baseline: Baseline) -> SlateState:
        assert round.probabilities is not None
        if not state.baseline.reach:
            return state
        surprises = dict(
            zip(round.observed, map(state.baseline.surprise, round.losses), strict=True)
        )
        stand_in = self._margin(state, round.eligible, surprises)
        losses = charge_ineligible(state.losses, round, stand_in)
        for arm, probability in zip(round.chosen, round.probabilities, strict=True):
            weight = importance_weight(probability, len(losses), baseline.count)
            losses[arm] += weight * surprises.get(arm, stand_in)
        margin = state.margin + (stand_in - state.margin) * MARGIN_RATE
        return replace(state, losses=losses, margin=margin)

    def _margin(self, state: SlateState, eligible: Positions, surprises: dict[int, float]) -> float:
        """The surprise of whatever filled the last place, which arms with no outcome are charged.

        Charging them the whole slate's mean would let them overtake that place by sitting out.
        """
        last = min(self.setup.choose, len(eligible)) - 1
        threshold = np.partition(state.losses[eligible], last)[last]
        contested = [value for arm, value in surprises.items() if state.losses[arm] >= threshold]
        return sum(contested) / len(contested) if contested else state.margin


def marginals(losses: Floats, prior: Floats, places: int, beta: float, barrier: float) -> Floats:
    """The FTRL step over {0 ≤ x ≤ 1, Σx = places}.

    The best few arms are certain of a place, and the rest share the other places as if there were
    no cap. The solution has the fewest certain arms that leave nobody else above 1.
    """
    if places == len(losses):
        return np.ones(places)

    def share_out(arms: Positions | slice, left: int) -> Floats:
        return left * shares(losses[arms], prior[arms], beta / math.sqrt(left), barrier / left)

    uncapped = share_out(slice(None), places)
    if uncapped.max() <= 1:
        return uncapped
    ranking = (-uncapped).argsort()
    rest = cache(lambda certain: share_out(ranking[certain:], places - certain))
    certain = bisect_left(range(places - 1), True, lo=1, key=lambda count: rest(count).max() <= 1)
    capped = np.ones(len(losses))
    capped[ranking[certain:]] = rest(certain)
    return capped
