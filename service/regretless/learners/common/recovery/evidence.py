"""Weighing one outcome as evidence that a mean has shifted.

Page (1954), "Continuous inspection schemes", for the cumulative sums.
"""

from regretless.learners.interface import State

MAX_RATIO = 200.0
"""No single outcome is stronger evidence than this."""


def likelihood_ratio(shift: float, error: float) -> float:
    """For a shift of the mean, against none. Both arguments are in deviations.

    For small shifts it is the Gaussian ratio. With no shift its mean is at most 1 whatever the
    distribution, so clicks and heavy tails raise no more alarms than Gaussian noise does.
    """
    half = min(shift, 1e6) / 2
    root = 1 + half * error
    return min(MAX_RATIO, root * root / (1 + half * half)) if root > 0 else 0.0


class Cusum(State, frozen=True):
    """The likeliest run of recent outcomes to have shifted."""

    ratio: float
    count: int
    total: float
    """Of the run's errors."""
    began: int
    """The time of its first outcome."""

    def after(self, ratio: float, error: float, time: int) -> "Cusum":
        ratio *= self.ratio
        if ratio <= 1:
            return NO_RUN
        return Cusum(ratio, self.count + 1, self.total + error, self.began if self.count else time)


NO_RUN = Cusum(1.0, 0, 0.0, 0)
