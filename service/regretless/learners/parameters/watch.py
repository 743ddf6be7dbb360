"""Noticing a lasting shift in a model's errors.

Page (1954), "Continuous inspection schemes", for the cumulative sums.
"""

from typing import NamedTuple

import numpy as np

from regretless.learners.interface import Floats, State

SHIFTS = np.array([[1.0], [-1.0], [0.35], [-0.35]])
"""What to look for, in deviations."""
WILD = 4.0
"""In deviations. No error counts for more, and it takes six such in a row to raise an alarm."""
ABSURD, OUTAGE = 12.0, 8
"""Errors of so many deviations may come from a cliff, unless there are so many in a row."""
AFTERMATH = 10
"""The trials that it takes to show that two or more absurd errors have ended."""
LONGEST_CALM = 64
"""A model that was learned among timeouts expects so much noise that no shift would show."""
THRESHOLD = 10.5
"""A log likelihood ratio."""
HARMLESS = 0.05
"""As a share of the stake. A smaller shift is not worth a new model."""


class Alarm(NamedTuple):
    is_rise: bool
    began: int
    is_calm: bool = False


class Watch(State, frozen=True):
    """For each shift, it follows the likeliest run of recent errors to have had it."""

    evidence: Floats
    began: Floats
    """The time just before each run."""
    count: int
    calm: int | None
    """The trials in a row that had little noise, or None if the model began with such a calm."""

    @staticmethod
    def quiet(calm: int | None = 0) -> "Watch":
        return Watch(np.zeros(len(SHIFTS)), np.zeros(len(SHIFTS)), 0, calm)

    def after(
        self, errors: Floats, times: Floats, deviation: float, stake: float, is_calm: bool
    ) -> "Watch | Alarm":
        calm = None if self.calm is None else (self.calm + len(times)) * is_calm
        if calm and calm >= LONGEST_CALM:
            return Alarm(False, int(times[0]), is_calm=True)
        is_absurd = abs(errors) > ABSURD * deviation
        if is_absurd.any() and np.convolve(is_absurd, np.ones(OUTAGE)).max() < OUTAGE:
            errors = np.where(is_absurd, 0.0, errors)
        errors = (errors - np.sign(SHIFTS) * HARMLESS * stake) / deviation
        # With no shift this ratio's mean is at most 1, so clicks raise no more alarms than noise.
        roots = np.maximum(1 + SHIFTS / 2 * errors.clip(-WILD, WILD), 1e-3)
        sums = self.evidence[:, None] + np.log(roots * roots / (1 + SHIFTS**2 / 4)).cumsum(axis=1)
        evidence = sums - np.minimum.accumulate(np.minimum(sums, 0.0), axis=1)
        began = np.where(self.count, self.began, times[0])
        began = np.maximum(began, ((evidence == 0) * times).max(axis=1))
        if (peaks := evidence.max(axis=1)).max() > THRESHOLD:
            return Alarm(bool(SHIFTS.item(peaks.argmax()) > 0), int(began[peaks.argmax()]))
        return Watch(evidence[:, -1].copy(), began, self.count + len(times), calm)


def may_be_a_burst(sizes: Floats) -> bool:
    """Whether to wait before learning errors of these sizes, which are in deviations."""
    is_absurd = sizes > ABSURD
    return bool(sizes[-2:].max() > WILD or (is_absurd.sum() > 1 and is_absurd[-AFTERMATH:].any()))


def without_repeats(sizes: Floats) -> np.typing.NDArray[np.bool_]:
    """Marks all errors but the absurd ones after the first. A short burst counts once."""
    is_absurd = sizes > ABSURD
    return np.asarray(~is_absurd | (is_absurd.cumsum() == 1))
