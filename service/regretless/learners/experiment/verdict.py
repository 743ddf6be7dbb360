"""Which arm leads, which could still be the best, and whether one has won."""

import numpy as np
from msgspec import Struct

from regretless.learners.experiment.boundary import ALPHA
from regretless.learners.experiment.evidence import Evidence
from regretless.learners.interface import Positions


class Standing(Struct, frozen=True):
    leader: int
    could_be_best: tuple[int, ...]
    """In order of position. The leader is among them."""
    winner: int | None


def standing(evidence: Evidence, among: Positions, tolerance: float) -> Standing:
    """An arm wins when it is surely better than each other one, or worse by under `tolerance`.

    A wrong winner has to beat every rival, so α is not divided among them. To be ruled out, an arm
    has only to lose to one, so there it is. `among` is sorted, and never empty.
    """
    if len(among) == 1:
        return Standing(among.item(), (among.item(),), None)
    pairs = among[:, None], among
    least = evidence.least_advantages()[pairs]
    wins = (least > -tolerance).sum(axis=1) == len(among) - 1
    scores = evidence.scores(tolerance)[pairs].min(axis=1)
    leader = np.where(wins, scores, -np.inf).argmax() if wins.any() else scores.argmax()

    is_beaten = (least > 0).any(axis=0)
    if is_beaten.any():
        surely = evidence.least_advantages(ALPHA / (len(among) - 1))[pairs]
        is_beaten = (surely > 0).any(axis=0) | (wins[leader] & (least[leader] > 0))
    is_beaten = is_beaten & (among != among[leader])
    arm = among.item(leader)
    return Standing(arm, tuple(among[~is_beaten].tolist()), arm if wins[leader] else None)
