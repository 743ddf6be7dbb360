"""Reports on the real rules and learners, with no database."""

from regretless.core.times import DAY
from regretless.reports.report import report_on
from regretless.reports.sums import Timeline, as_sums, placed
from regretless.store.views import Window


def report_of(world, baseline=None):
    problem = world.problem
    rows = placed((row for row in world.book.tally.rows.values() if not row.segmented), 0, DAY)
    timeline = Timeline(0, DAY, as_sums(rows, 1, max(problem.arm_by_id) + 1))
    return report_on(problem, timeline, Window(), baseline and problem.id_by_name[baseline])


def arms_of(report):
    return {each.arm: each for each in report.arms}
