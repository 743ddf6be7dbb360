"""Each arm's mean of some quantity, since that arm last changed.

Every arm has its own cumulative sums, for a small and a large shift in each direction. When one of
them passes the threshold, the arm starts again from the run of values that raised it.

Page (1954), "Continuous inspection schemes".
"""

import math

import numpy as np
from msgspec.structs import replace

from regretless.learners.common.loss_scale import (
    UNKNOWN_SCALE,
    FirstLosses,
    LossScale,
    check_first_losses,
)
from regretless.learners.common.recovery.evidence import likelihood_ratio
from regretless.learners.interface import NEW_ARM, Floats, Positions, State

SHIFTS = (-1.5, -0.3, 0.3, 1.5)
"""In deviations."""
THRESHOLD = math.exp(11)
MOST_COUNT = 20_000.0
"""No mean is held more firmly than this, so that it follows shifts too small for an alarm."""
LEVEL_STEP_SIZE = 0.002

# The rows of the table. Each of the last three has one row for every shift.
COUNT, MEAN, DEVIATION, FORMER_MEAN, CHANGED, RATIOS = range(6)
RUN_COUNTS, RUN_TOTALS, ROWS = (RATIOS + len(SHIFTS) * each for each in (1, 2, 3))


class TrackedMeans(State, frozen=True):
    table: Floats
    """One column an arm. It is one array so that an outcome costs one copy."""
    scale: LossScale
    """Of all arms' values together."""
    first_extremes: FirstLosses | None

    @staticmethod
    def empty(arms: int) -> "TrackedMeans":
        return TrackedMeans(np.tile(_column(0.0, 0.0)[:, None], arms), UNKNOWN_SCALE, ())

    @property
    def counts(self) -> Floats:
        counts: Floats = self.table[COUNT]
        return counts

    @property
    def means(self) -> Floats:
        means: Floats = self.table[MEAN]
        return means

    def errors(self) -> Floats:
        """Of the means, in units of the overall deviation, which is the prior for each arm's."""
        counts = self.table[COUNT]
        own = self.table[DEVIATION] / (self.scale.deviation or 1.0)
        errors: Floats = np.sqrt(own * own * counts + 1) / (counts + 1)
        return errors

    def signs_of_shift(self, direction: float) -> Floats:
        """Each arm's likelihood ratio, at least 1, that it has just moved far that way."""
        ratios: Floats = self.table[RATIOS if direction < 0 else RUN_COUNTS - 1]
        return ratios

    def last_changes(self) -> tuple[Floats, Floats]:
        """How far each arm's mean has moved, and how many values of any arm have come since."""
        changed = self.table[CHANGED]
        moved = (self.table[MEAN] - self.table[FORMER_MEAN]) * (changed > 0)
        return moved, self.scale.count - changed

    def carried(self, origin: Positions) -> "TrackedMeans":
        table = np.where(origin == NEW_ARM, _column(0.0, 0.0)[:, None], self.table[:, origin])
        return replace(self, table=table)

    def after(self, arm: int, value: float, times: int = 1) -> "TrackedMeans":
        """`times` is above 1 for imported totals, which have no order and raise no alarm."""
        table, scale, extremes = self.table.copy(), self.scale, self.first_extremes
        if extremes is not None:
            extremes, corrected = check_first_losses(extremes, value, times, scale)
            if corrected:
                table, scale = self.empty(table.shape[1]).table, corrected
        column, clipped = table[:, arm].tolist(), scale.clipped(value, times)
        run = _watch(column, clipped, scale.deviation) if times == 1 else None
        if run is None:
            _add(column, clipped, times)
            table[:, arm] = column
        else:
            table[:, arm] = _restarted(column, run, scale.count)
        scale = scale.after(value, LEVEL_STEP_SIZE) if times == 1 else scale.pooled(value, times)
        return TrackedMeans(table, scale, extremes)


def _column(count: float, mean: float) -> Floats:
    column = np.zeros(ROWS)
    column[COUNT], column[MEAN], column[RATIOS:RUN_COUNTS] = count, mean, 1.0
    return column


def _add(column: list[float], value: float, times: int) -> None:
    count = min(column[COUNT], MOST_COUNT) + times
    step, error = times / count, value - column[MEAN]
    column[COUNT] = count
    column[MEAN] += error * step
    # Taken on the root of the variance, so that no scale of values can overflow.
    column[DEVIATION] = math.hypot(column[DEVIATION], error * math.sqrt(step)) * math.sqrt(1 - step)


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
    """The run was picked for being extreme, so it counts for only half its length."""
    count, total = column[RUN_COUNTS + run], column[RUN_TOTALS + run]
    restarted = _column(count / 2, total / count)
    restarted[DEVIATION], restarted[FORMER_MEAN] = column[DEVIATION], column[MEAN]
    restarted[CHANGED] = now
    return restarted
