"""The totals of a range, as arrays with a row for each step in time and a column for each arm."""

from collections.abc import Iterable
from operator import attrgetter

import numpy as np
from msgspec import Struct
from sqlalchemy import Connection

from regretless.core.problem import Problem
from regretless.core.times import DAY, HOUR, MINUTE, SECOND
from regretless.core.totals import STEP_FIELDS, SUM_FIELDS, Total
from regretless.learners.interface import Floats
from regretless.reports.edges import Cut
from regretless.store import totals
from regretless.store.dialects import Dialect

MOST_POINTS = 120
_MOST_CELLS = 12_000
_FEWEST_POINTS = 3
# Each is a multiple of every narrower period.
_STEPS = (
    *(count * SECOND for count in (1, 2, 5, 10, 15, 30)),
    *(count * MINUTE for count in (1, 2, 5, 10, 15, 30)),
    *(count * HOUR for count in (1, 2, 3, 6, 12)),
    *(count * DAY for count in (1, 2, 4)),
    *(7 * DAY * 2**power for power in range(20)),
)
_values_of = attrgetter(*SUM_FIELDS)

Sums = dict[str, Floats]
"""By the name of a field of `Total`. A column is an arm's id; the last is for no arm."""


class Timeline(Struct):
    origin: int
    step: int
    sums: Sums


def read_timeline(dialect: Dialect, connection: Connection, problem: Problem, cut: Cut) -> Timeline:
    arms = max(problem.arm_by_id) + 1
    found = totals.stretches(connection, problem.id, cut.whole)
    times = [row.start for row in cut.rest] + [time for each in found for time in each[1:]]
    if not times:
        return Timeline(0, SECOND, as_sums([], 0, arms))
    first, last = min(times), max(times)
    widest = max((each.width for each in found), default=SECOND)
    most = min(MOST_POINTS, max(_FEWEST_POINTS, _MOST_CELLS // arms))
    step = next(each for each in _STEPS if each >= widest and last // each - first // each < most)
    origin = first - first % step
    rows = totals.sums_by_step(
        dialect, connection, problem.id, cut.whole.segment, found, origin, step
    )
    rows += placed(cut.rest, origin, step)
    return Timeline(origin, step, as_sums(rows, (last - origin) // step + 1, arms))


def placed(rows: Iterable[Total], origin: int, step: int) -> list[list[float]]:
    return [[(row.start - origin) // step, row.arm, *_values_of(row)] for row in rows]


def as_sums(rows: list[list[float]], points: int, arms: int) -> Sums:
    table = np.array(rows, np.float64).reshape(-1, 2 + len(SUM_FIELDS))
    cells = np.zeros((points, arms + 1, len(SUM_FIELDS)))
    np.add.at(cells, tuple(table[:, :2].astype(np.intp).T), table[:, 2:])
    sums = {name: cells[:, :, at] for at, name in enumerate(SUM_FIELDS)}
    for name in STEP_FIELDS:
        sums[name] = sums[name][:, ::-1].cumsum(axis=1)[:, ::-1]
    # Rounding leaves crumbs where steps cancel.
    for name in STEP_FIELDS:
        sums[name] = np.where(sums["rounds"] > 0, sums[name], 0.0)
    return sums


def running(sums: Sums) -> Sums:
    """Row i covers the first i steps: the first row is empty, and the last is the whole range."""
    return {
        name: np.vstack([np.zeros(each.shape[1]), each.cumsum(axis=0)])
        for name, each in sums.items()
    }
