"""Noticing that an arm's losses have shifted, by Page's cumulative sums (1954)."""

import math

from msgspec import Struct

from regretless.learners.interface import Positions
from regretless.learners.tally import Tally

SHIFTS = (0.15, 0.6)
"""The sizes of shift to look for, in deviations."""


class Alarm(Struct, frozen=True):
    losses: Tally
    """Since the alarm last rang."""
    rounds: int = 0
    scores: tuple[float, ...] = (0.0, 0.0) * len(SHIFTS)
    """For each size of shift, the log evidence of a rise and of a fall."""

    def after(self, arm: int, loss: float, deviation: float) -> "Alarm":
        count, scores = self.losses.counts.item(arm), list(self.scores)
        if deviation:
            error = (loss - self.losses.means.item(arm)) / deviation * (count / (count + 1)) ** 0.5
            # An arm that has most of the traffic and gets better is still the one to play.
            watch_fall = 2 * count < self.rounds
            for place, shift in enumerate(SHIFTS):
                # exp(asinh x) ≤ 1 + x + x²/2, so heavy tails raise no more alarms than light ones.
                gain, cost = math.asinh(shift * error), shift * shift / 2
                scores[2 * place] = max(0.0, scores[2 * place] + gain - cost)
                if watch_fall:
                    scores[2 * place + 1] = max(0.0, scores[2 * place + 1] - gain - cost)
        return Alarm(self.losses.after(arm, loss), self.rounds + 1, tuple(scores))

    def carried(self, origin: Positions) -> "Alarm":
        return Alarm(self.losses.carried(origin), self.rounds, self.scores)
