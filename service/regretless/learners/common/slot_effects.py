"""How the slots of a page differ, apart from the arms that fill them.

Good slots get good arms, so a slot's plain mean flatters it. Each residual is therefore weighted by
P(arm is shown) / (slots · P(arm is in this slot)), which gives every slot the same mix of arms.

The model is that a slot is looked at with some chance, and that otherwise its loss is a constant.
That constant is the worst loss if outcomes are clicks, and the best if they are complaints. Either
way, the further a slot's mean is from it, the more it matters which arm is there.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regretless.learners.interface import Floats, Positions, State

MEMORY = 200_000
"""In pages."""
LEAST_ATTENTION = 0.25
ORDER_PRIOR = 4.0
"""The last slot must beat the first by this many standard errors to be ranked above it."""
SKEW_PRIOR = 3.0
"""The most standard errors that the losses' skew counts for, in telling clicks from complaints."""
ROUNDING = 1e-4
"""Beside the mean, a smaller deviation leaves the third moment no digits."""

WEIGHT, SQUARED_WEIGHT, FIRST, SECOND, THIRD, BY_RANK = range(6)


class Slots(NamedTuple):
    offsets: Floats
    """Each slot's mean loss, less that of all slots."""
    attention: Floats
    """How much each is looked at. The mean is about 1."""
    order: Positions
    """The slot that matters most comes first."""

    @staticmethod
    def alike(count: int) -> "Slots":
        return Slots(np.zeros(count), np.ones(count), np.arange(count))

    def correction(self, slot: int, residual: float) -> float:
        """What to add to a loss with this residual, to get that of an average slot.

        Dividing by the whole attention would remove more bias, but adds more noise than that.
        """
        adjusted = (residual - self.offsets.item(slot)) / math.sqrt(self.attention.item(slot))
        return adjusted - residual


class SlotEffects(State, frozen=True, dict=True):
    sums: Floats
    """A row for each slot: of the weights, their squares, and the weighted terms of `after`."""
    pages: int

    @staticmethod
    def empty(count: int) -> "SlotEffects":
        return SlotEffects(np.zeros((count, BY_RANK + 1)), 0)

    def after(self, outcomes: list[tuple[int, float, float, int]]) -> "SlotEffects":
        """Each is a slot, a weight, a residual, and the arm's rank, which is 0 for the best."""
        count, kept = len(self.sums), 1 - 1 / MEMORY
        middle, spread = (count - 1) / 2, math.sqrt((count**2 - 1) / 12) or 1.0
        added = np.zeros_like(self.sums)
        for slot, w, r, rank in outcomes:
            mean = self.sums.item(slot, FIRST) / (self.sums.item(slot, WEIGHT) + 1)
            by_rank = (r - mean) * (min(rank, count - 1) - middle) / spread
            added[slot] = w, w * w, w * r, w * r * r, w * r * r * r, w * by_rank
        return SlotEffects(self.sums * kept + added, self.pages + 1)

    @cached_property
    def slots(self) -> Slots:
        """Kept, because a plan and the next outcome both need it."""
        count = len(self.sums)
        weight, _, first, second, third, _ = self.sums.sum(axis=0).tolist()
        if count == 1 or not weight:
            return Slots.alike(count)
        mean = first / weight
        deviation = math.sqrt(max(0.0, second / weight - mean * mean))
        if deviation <= ROUNDING * abs(mean) or deviation**3 == 0:
            return Slots.alike(count)
        skew = (third / weight - 3 * mean * deviation**2 - mean**3) / deviation**3

        # In units of the deviation. Each slot starts with one outcome at the mean of all.
        weights, squared_weights, firsts, _, _, by_rank = self.sums.T
        units = deviation * (weights + 1)
        offsets = (firsts - mean * weights) / units
        errors = np.sqrt(squared_weights + 1) / (weights + 1)
        sign = _direction(offsets, by_rank / units, errors, skew)
        head_start = ORDER_PRIOR * float(errors.sum()) / count / (count - 1)
        order = (sign * offsets + head_start * np.arange(count)).argsort()

        # James and Stein's shrinkage, so that equal slots add next to no noise.
        scores = offsets / errors
        offsets *= 1 - (count - 1) / max(count - 1, float(scores @ scores))
        # The constant is taken to be one of the two values that have the losses' three moments.
        per_distance = sign * math.hypot(1, skew / 2) - skew / 2
        attention = np.maximum(1 - offsets * per_distance, LEAST_ATTENTION)
        return Slots(offsets * deviation, attention, order)


def _direction(offsets: Floats, slopes: Floats, errors: Floats, skew: float) -> int:
    """1 if the slots with low losses matter most, as with clicks, and -1 as with complaints.

    The evidence is where the loss rises most steeply with the arm's rank. That comes slowly, so
    the first guess is that whatever is rare needs someone to look.
    """
    noise = offsets * errors
    evidence = -float(offsets @ slopes) / (math.sqrt(noise @ noise) or 1.0)
    return 1 if evidence + SKEW_PRIOR * max(-1.0, min(1.0, 0.5 - skew)) >= 0 else -1
