"""The totals of a range, as arrays with a row for each step in time and a column for each arm."""

from collections.abc import Iterable
from operator import attrgetter

import numpy as np
from msgspec import Struct
from sqlalchemy import Connection

from regretless.core.problems.problem import Problem
from regretless.core.times import DAY, HOUR, MINUTE, SECOND
from regretless.core.totals import (
    NO_ARM,
    OBJECTIVE,
    STEP_FIELDS,
    SUM_FIELDS,
    SUMS_BY_COUNT,
    SUMS_OF_SQUARES,
    Total,
)
from regretless.learners.interface import Floats, Positions
from regretless.reports.edges import SplitRange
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
"""By the name of a field of `Total`. There is a column for each arm, and a last one for no arm."""

_PLACE, _ARM, _REMOVALS = range(3)
_KEYS = 3
_STEPS_AT = [_KEYS + SUM_FIELDS.index(name) for name in STEP_FIELDS]


class Timeline(Struct):
    origin: int
    step: int
    ids: list[int]
    """Each column's arm: the live ones, and the removed ones that had a part in the range."""
    sums: Sums


def read_timeline(
    dialect: Dialect,
    connection: Connection,
    problem: Problem,
    cut: SplitRange,
    baseline: int | None,
    series: str = OBJECTIVE,
) -> Timeline:
    """Only the objective's is drawn, so any other series comes in few steps."""
    found = totals.period_runs(connection, problem.id, cut.whole)
    rest = [row for row in cut.rest if row.series == series]
    most_points = MOST_POINTS if series == OBJECTIVE else _FEWEST_POINTS
    times = [row.start for row in cut.rest] + [time for each in found for time in each[1:]]
    if not times:
        return timeline_of(problem, as_table([]), baseline, 0, SECOND, points=0)
    first, last = min(times), max(times)
    widest = max((each.width for each in found), default=SECOND)

    def step_for(arms: int) -> int:
        most = min(most_points, max(_FEWEST_POINTS, _MOST_CELLS // arms))
        steps = (each for each in _STEPS if each >= widest)
        return next(each for each in steps if last // each - first // each < most)

    def read(step: int) -> Floats:
        origin, segment = first - first % step, cut.whole.segment
        source = dialect, connection, problem.id
        rows = totals.sums_by_step(*source, segment, found, origin, step, series)
        return as_table(rows + placed(rest, origin, step))

    step = step_for(len(problem.arms))
    table = read(step)
    # Only now is it known how many removed arms need a column too.
    if (wider := step_for(len(_arms_in(problem, table)))) != step:
        step, table = wider, read(wider)
    points = last // step - first // step + 1
    return timeline_of(problem, table, baseline, first - first % step, step, points)


def placed(rows: Iterable[Total], origin: int, step: int) -> list[list[float]]:
    return [[(row.start - origin) // step, row.arm, row.removals, *_values_of(row)] for row in rows]


def as_table(rows: list[list[float]]) -> Floats:
    return np.array(rows, np.float64).reshape(-1, _KEYS + len(SUM_FIELDS))


def timeline_of(
    problem: Problem, table: Floats, baseline: int | None, origin: int, step: int, points: int
) -> Timeline:
    ids = _arms_in(problem, table)
    if baseline is not None:
        ids = np.union1d(ids, [baseline])
    places, arms = table[:, [_PLACE, _ARM]].astype(np.intp).T
    cells = np.zeros((points, len(ids) + 1, len(SUM_FIELDS)))
    np.add.at(
        cells, (places, np.where(arms == NO_ARM, -1, ids.searchsorted(arms))), table[:, _KEYS:]
    )
    sums = {name: cells[:, :, at] for at, name in enumerate(SUM_FIELDS)}
    _clear_rounding(sums)
    rounds = _eligible_rounds(problem, _with_steps(table), ids, points)
    # Where steps cancel, rounding leaves tiny sums beside a count of 0.
    rounds[rounds[:, :, 0] <= 0] = 0.0
    sums |= {name: rounds[:, :, at] for at, name in enumerate(STEP_FIELDS)}
    return Timeline(origin, step, ids.tolist(), sums)


def _clear_rounding(sums: Sums) -> None:
    """Void outcomes were added and then taken away, which may not come to exactly 0."""
    for count, names in SUMS_BY_COUNT.items():
        for name in names:
            sums[name][sums[count] == 0] = 0.0
    for name in SUMS_OF_SQUARES:
        sums[name][sums[name] < 0] = 0.0


def _with_steps(table: Floats) -> Floats:
    return table[table[:, _STEPS_AT].any(axis=1)]


def _arms_in(problem: Problem, table: Floats) -> Positions:
    """The live arms, those with sums of their own, and those that may have been eligible."""
    steps = _with_steps(table)
    removals, exact = steps[:, _REMOVALS], steps[steps[:, _REMOVALS] == 0]
    earliest = removals.min(where=removals > 0, initial=problem.arms.removed.count)
    rounds = np.bincount(exact[:, _ARM].astype(np.intp), exact[:, _STEPS_AT[0]])
    eligible = np.flatnonzero(rounds[::-1].cumsum()[::-1])
    own = table[table[:, _ARM] != NO_ARM, _ARM].astype(np.intp)
    return np.unique(
        np.concatenate((problem.arms.ids, own, eligible, problem.arms.removed.since(int(earliest))))
    )


def _eligible_rounds(problem: Problem, steps: Floats, ids: Positions, points: int) -> Floats:
    """A row's steps count for every id up to its own, less the first `removals` arms removed."""
    steps = steps[steps[:, _REMOVALS].argsort(kind="stable")]
    counts, starts = np.unique(steps[:, _REMOVALS].astype(np.intp), return_index=True)
    # How many arms were removed before each. All that went before the range count as the first.
    earliest = int(counts.min(where=counts > 0, initial=problem.arms.removed.count))
    ranks = np.zeros(len(ids), np.intp)
    ranks[ids.searchsorted(problem.arms.removed.since(earliest))] = range(
        earliest, problem.arms.removed.count
    )
    ranks[ids.searchsorted(problem.arms.ids)] = problem.arms.removed.count

    rounds = np.zeros((points, len(ids) + 1, len(STEP_FIELDS)))
    for removals, rows in zip(counts, np.split(steps, starts[1:]), strict=False):
        places, edges = rows[:, [_PLACE, _ARM]].astype(np.intp).T
        columns = np.flatnonzero(ranks[: ids.searchsorted(edges.max(), "right")] >= removals)
        # Column 0 takes the steps that lie below every arm.
        added = np.zeros((points, len(columns) + 1, len(STEP_FIELDS)))
        np.add.at(added, (places, ids[columns].searchsorted(edges, "right")), rows[:, _STEPS_AT])
        rounds[:, columns] += added[:, :0:-1].cumsum(axis=1)[:, ::-1]
    return rounds


def running(sums: Sums) -> Sums:
    """Row i covers the first i steps: the first row is empty, and the last is the whole range."""
    return {
        name: np.vstack([np.zeros(each.shape[1]), each.cumsum(axis=0)])
        for name, each in sums.items()
    }
