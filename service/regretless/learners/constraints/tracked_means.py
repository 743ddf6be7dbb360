"""Each arm's mean of some quantity, since that arm last changed.

Every arm has its own cumulative sums, for a small and a large shift in each direction. When one of
them passes the threshold, the arm starts again from the run of values that raised it.

A burst of wild values gets past the clipping of outliers, and would swamp the means for good. So
all is forgotten once the recent values show the scale to be absurd.

Page (1954), "Continuous inspection schemes".
"""

import math
from typing import TypeAlias

import numpy as np
from msgspec.structs import replace

from regretless.learners.common.arm_means import deviation_after
from regretless.learners.common.loss_scale import (
    UNKNOWN_SCALE,
    FirstLosses,
    LossScale,
    check_first_losses,
)
from regretless.learners.common.recovery.evidence import likelihood_ratio
from regretless.learners.interface import NEW_ARM, Floats, Positions, State

SHIFTS = (-1.5, -0.33, 0.33, 1.5)
"""In deviations."""
THRESHOLD = math.exp(12.5)
SMALL_CHANCE_RATIO = 20.0
PRIOR_COUNT = 4.0
"""Fewer would let a few unlucky values, all equal, rule an arm out."""
MOST_COUNT = 20_000.0
"""No mean is held more firmly than this, so that it follows shifts too small for an alarm."""
LEVEL_STEP_SIZE = 0.002
ERRORS = 3.0
"""So many standard errors are more than chance."""
RECENT, ABSURD = 500, 30.0
"""The deviation is absurd if it is so many times the range of so many recent values."""

Span: TypeAlias = tuple[int, float, float]
"""The count of some values, their lowest and their highest."""
NO_SPAN: Span = (0, 0.0, 0.0)

# The rows of the table. Each of the last three has one row for every shift.
HEARD, FIRST_VALUE, LAST_VALUE, COUNT, MEAN, DEVIATION, FORMER_MEAN, CHANGED, RATIOS = range(9)
RUN_COUNTS, RUN_TOTALS, ROWS = (RATIOS + len(SHIFTS) * each for each in (1, 2, 3))


class TrackedMeans(State, frozen=True):
    table: Floats
    """One column an arm. It is one array so that an outcome costs one copy."""
    scale: LossScale
    """Of all arms' values together."""
    first_extremes: FirstLosses | None
    recent: Span

    @staticmethod
    def empty(arms: int) -> "TrackedMeans":
        return TrackedMeans(np.tile(_column(0.0, 0.0)[:, None], arms), UNKNOWN_SCALE, (), NO_SPAN)

    @property
    def heard(self) -> Floats:
        """Each arm's count of single values, which no change resets."""
        heard: Floats = self.table[HEARD]
        return heard

    @property
    def knows_every_arm(self) -> bool:
        return int(np.count_nonzero(self.counts)) == len(self.counts)

    @property
    def counts(self) -> Floats:
        counts: Floats = self.table[COUNT]
        return counts

    @property
    def means(self) -> Floats:
        means: Floats = self.table[MEAN]
        return means

    def variances(self) -> Floats:
        """Of the means, in units of the overall variance, which is the prior for each arm's."""
        counts = self.table[COUNT]
        own = self.table[DEVIATION] / (self.scale.deviation or 1.0)
        squares = own * own * counts + PRIOR_COUNT
        variances: Floats = squares / ((counts + PRIOR_COUNT) * (counts + 1))
        return variances

    def signs_of_shift(self, direction: float, chance_ratio: float) -> Floats:
        """Each arm's likelihood ratio of having just moved that way, over what chance gives."""
        large, small = (RATIOS, RATIOS + 1) if direction < 0 else (RATIOS + 3, RATIOS + 2)
        table = self.table
        signs: Floats = np.maximum(table[large] / chance_ratio, table[small] / SMALL_CHANCE_RATIO)
        return signs

    def last_changes(self) -> tuple[Floats, Floats] | None:
        """If any arm has changed: by how many deviations each did, and how many values ago."""
        changed = self.table[CHANGED]
        if not np.count_nonzero(changed):
            return None
        moved = (self.table[MEAN] - self.table[FORMER_MEAN]) * (changed > 0) / self.scale.deviation
        return moved, self.scale.count - changed

    def carried(self, origin: Positions) -> "TrackedMeans":
        table = np.where(origin == NEW_ARM, _column(0.0, 0.0)[:, None], self.table[:, origin])
        return replace(self, table=table)

    def after(self, arm: int, value: float, times: int = 1, usual: float = 0.0) -> "TrackedMeans":
        """`times` is above 1 for imported totals, which have no order and raise no alarm.

        `usual` is a size that values are known to have, if there is one.
        """
        table, scale, extremes = self.table.copy(), self.scale, self.first_extremes
        count, low, high = self.recent if self.recent[0] else (0, value, value)
        recent = count + 1, min(low, value), max(high, value)
        if extremes is not None:
            extremes, corrected = check_first_losses(extremes, value, times, scale)
            if corrected:
                table, scale = self._blank_table(), corrected
        elif count >= RECENT and (spread := max(recent[2] - recent[1], usual)):
            recent = NO_SPAN
            if self._is_absurd(value, ABSURD * spread):
                table, scale, extremes = self._blank_table(), UNKNOWN_SCALE, ()
        column, clipped = table[:, arm].tolist(), scale.clipped(value, times)
        column[HEARD] += times == 1
        column[LAST_VALUE] = value
        if not column[COUNT]:
            column[FIRST_VALUE] = value
        run = _watch(column, clipped, scale.deviation) if times == 1 else None
        if run is None:
            _add(column, clipped, times)
            table[:, arm] = column
        else:
            table[:, arm] = _restarted(column, run, scale.count)
        scale = scale.after(value, LEVEL_STEP_SIZE) if times == 1 else scale.pooled(value, times)
        return TrackedMeans(table, scale, extremes, recent)

    def _is_absurd(self, value: float, reach: float) -> bool:
        """Not if some arm was far from this value both first and last: it really is so."""
        if self.scale.deviation <= reach:
            return False
        is_near = abs(self.table[[FIRST_VALUE, LAST_VALUE]] - value).min(axis=0) < reach
        return bool(is_near[self.counts > 0].all())

    def _blank_table(self) -> Floats:
        table = self.empty(self.table.shape[1]).table
        table[HEARD] = self.heard
        return table


def _column(count: float, mean: float) -> Floats:
    column = np.zeros(ROWS)
    column[COUNT], column[MEAN], column[RATIOS:RUN_COUNTS] = count, mean, 1.0
    return column


def _add(column: list[float], value: float, times: int) -> None:
    count = min(column[COUNT], MOST_COUNT) + times
    step, error = times / count, value - column[MEAN]
    column[COUNT] = count
    column[MEAN] += error * step
    column[DEVIATION] = deviation_after(column[DEVIATION], error, step)


def _watch(column: list[float], value: float, overall: float) -> int | None:
    """Adds the value to the arm's runs. Returns the run that raises an alarm, if one does."""
    count = column[COUNT]
    if not (count and overall):
        return None
    deviation = math.hypot(column[DEVIATION], overall / math.sqrt(count)) * math.sqrt(1 + 1 / count)
    error, alarm = (value - column[MEAN]) / deviation, None
    for run, shift in enumerate(SHIFTS):
        ratio = column[RATIOS + run] * likelihood_ratio(abs(shift), error if shift > 0 else -error)
        if ratio > 1:
            column[RATIOS + run] = ratio
            column[RUN_COUNTS + run] += 1
            column[RUN_TOTALS + run] += value
            if ratio > THRESHOLD:
                alarm = run
        else:
            column[RATIOS + run], column[RUN_COUNTS + run], column[RUN_TOTALS + run] = 1.0, 0.0, 0.0
    return alarm


def _restarted(column: list[float], run: int, now: float) -> Floats:
    """The run was picked for being extreme, so it counts for only a third of its length."""
    count, total = column[RUN_COUNTS + run], column[RUN_TOTALS + run]
    restarted = _column(count / 3, total / count)
    restarted[DEVIATION], restarted[FORMER_MEAN] = column[DEVIATION], column[MEAN]
    restarted[:COUNT], restarted[CHANGED] = column[:COUNT], now
    return restarted
