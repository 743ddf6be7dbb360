"""The two signs that the world may have changed."""

import math

from msgspec.structs import replace

from regretless.learners.common.recovery.evidence import NO_RUN, Cusum, likelihood_ratio
from regretless.learners.interface import Floats, State

SHIFT = 0.7
"""The size of shift to look for, in deviations."""
STRONGEST_ERROR = 8.0
"""In deviations. It takes five such in a row to raise an alarm."""
THRESHOLD = math.exp(11.0)
LEAST_SHIFT = 0.05
"""As a share of the stake. A smaller one is not worth a new model."""
TOLERANCE_DECAY = 0.9998

PROBE_SHARE, MOST_PROBED = 0.02, 0.25
PROBE_THRESHOLD = math.exp(8.0)


class Watch(State, frozen=True):
    """Looks for a lasting shift in a model's errors."""

    usual: float
    tolerance: float
    """Shifts of about this size have proved harmless."""
    rise: Cusum
    fall: Cusum

    @staticmethod
    def at(usual: float, tolerance: float = 0.0) -> "Watch":
        return Watch(usual, tolerance, NO_RUN, NO_RUN)

    def after(self, errors: Floats, times: Floats, deviation: float, stake: float) -> "Watch":
        rise, fall = self.rise, self.fall
        allowed = self.tolerance + LEAST_SHIFT * stake
        for error, time in zip((errors - self.usual).tolist(), times.tolist(), strict=True):
            rise = rise.after(_evidence(error - allowed, deviation, SHIFT), error, int(time))
            fall = fall.after(_evidence(-error - allowed, deviation, SHIFT), error, int(time))
            if max(rise.ratio, fall.ratio) > THRESHOLD:
                break
        return Watch(self.usual, self.tolerance * TOLERANCE_DECAY ** len(errors), rise, fall)

    def alarm(self) -> Cusum | None:
        return next((run for run in (self.rise, self.fall) if run.ratio > THRESHOLD), None)


def _evidence(error: float, deviation: float, shift: float) -> float:
    # Losses that were constant have no deviation, and any change in them is strong evidence.
    deviation = max(deviation, abs(error) / STRONGEST_ERROR)
    return likelihood_ratio(shift, error / deviation if deviation else 0.0)


class Probe(State, frozen=True):
    """The case that an earlier recommendation is good again."""

    point: Floats
    gain: float
    """How much less than today's recommendation it used to lose."""
    cost: float
    """How much more it seems to lose now."""
    run: Cusum

    def share(self, age: int) -> float:
        """A dear probe is made less often, but often enough to end in time a long outage too."""
        affordable = PROBE_SHARE * self.gain / max(self.gain, self.cost / 3)
        share = max(affordable / math.sqrt(1 + age / 1000), 2 / (age + 200))
        return min(share * self.run.ratio, MOST_PROBED)

    def after(self, gains: Floats, times: Floats, deviation: float) -> "Probe":
        """`gains` are how much less than today's recommendation each probe lost."""
        run, shift = self.run, max(self.gain / max(deviation, self.gain / 4), SHIFT)
        for gain, time in zip(gains.tolist(), times.tolist(), strict=True):
            run = run.after(_evidence(gain, deviation, shift), gain, int(time))
        return replace(self, run=run)

    def alarm(self) -> Cusum | None:
        return self.run if self.run.ratio > PROBE_THRESHOLD else None
