"""Which arm leads, which could still be the best, and whether one has won."""

import numpy as np
from msgspec import Struct

from regretless.learners.experiment.boundary import ALPHA
from regretless.learners.experiment.evidence import Evidence
from regretless.learners.experiment.split import suspect_arms
from regretless.learners.interface import Positions

CLEAR_LEAD = 1.0
"""In standard errors. A paused arm that is this far ahead holds the verdict back."""


class Standing(Struct, frozen=True):
    leader: int
    could_be_best: tuple[int, ...]
    """In order of position. The leader is among them."""
    winner: int | None
    held_by: int | None = None
    """An arm that keeps the leader from winning: it may be losing feedback, or is paused."""
    unmet: tuple[int, ...] = ()
    """The only arms that the leader has not beaten, if it has never been drawn against them."""


def standing(evidence: Evidence, among: Positions, tolerance: float) -> Standing:
    """An arm wins when it is surely better than each other one, or worse by under `tolerance`.

    A wrong winner has to beat every rival, so α is not divided among them. To be ruled out, an arm
    has only to lose to one, so there it is. No arm wins while one may be losing feedback.

    `among` is sorted, and never empty. The other arms are paused, and need not be beaten. But
    pausing the best arm for a while must not hand the verdict to the second best.
    """
    if len(among) == 1:
        return Standing(among.item(), (among.item(),), None)
    pairs = among[:, None], among
    advantages, margins = evidence.advantages()
    least = (advantages - margins)[pairs]
    wins = (least > -tolerance).sum(axis=1) == len(among) - 1
    scores = evidence.scores(tolerance)
    weakest = scores[pairs].min(axis=1)
    leader = np.where(wins, weakest, -np.inf).argmax() if wins.any() else weakest.argmax()

    is_beaten = (least > 0).any(axis=0)
    if is_beaten.any():
        surely = (advantages - evidence.full_margins(ALPHA / (len(among) - 1)))[pairs]
        is_beaten = (surely > 0).any(axis=0) | (wins[leader] & (least[leader] > 0))
    is_beaten = is_beaten & (among != among[leader])
    arm, could_be_best = among.item(leader), tuple(among[~is_beaten].tolist())
    if not wins[leader]:
        left = among[(least[leader] <= -tolerance) & (among != arm)]
        is_stuck = len(left) < len(among) - 1 and not evidence.pairs.weights[arm, left].any()
        return Standing(arm, could_be_best, None, unmet=tuple(left.tolist()) if is_stuck else ())
    if suspects := suspect_arms(evidence, among):
        return Standing(arm, could_be_best, None, held_by=suspects[0])
    if scores[arm].min() < -CLEAR_LEAD:
        return Standing(arm, could_be_best, None, held_by=int(scores[arm].argmin()))
    return Standing(arm, could_be_best, arm)
