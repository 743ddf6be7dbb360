"""What a reader must know in order not to misread a report."""

import math
from collections.abc import Iterator

from regretless.core.problems.problem import Problem
from regretless.core.schemas.replies import Notice
from regretless.reports.comparisons import FEWEST_ROUNDS
from regretless.reports.shapes import Report
from regretless.reports.warnings import MUCH_LATE

_SEGMENTED = "This covers all segments. Regret is negative when learning apart beats every arm."


def notes_on(problem: Problem, report: Report, widened: bool, segments: int) -> Iterator[Notice]:
    if not report.gain.enough_data:
        yield Notice("not_enough_data", f"Not enough data: {_shortage(report)}")
    counts = report.counts
    if counts.late > MUCH_LATE * (counts.late + counts.learned - counts.defaulted):
        yield Notice(
            "late_outcomes",
            f"{counts.late:,} decision(s) in this range had feedback after their deadline. The "
            "figures leave it out, and count the default where nothing came in time.",
        )
    if widened:
        yield Notice(
            "range_widened",
            "The range was widened to whole periods of the totals: the log holds too many "
            "decisions at its edge, or retention has removed them.",
        )
    if report.counts.unweighted:
        yield Notice(
            "unweighted_outcomes",
            f"{report.counts.unweighted:,} outcome(s) came with no probability, or from an arm "
            "that was not eligible. They count only in the plain means.",
        )
    if not problem.learner.is_randomised:
        yield Notice(
            "no_randomness",
            f"{problem.learner.name} does not choose at random, so weighting cannot correct its "
            "means for drift.",
        )
    if reading := problem.learner.how_to_read or problem.kind.how_to_read:
        yield Notice("how_to_read", reading)
    if any(metric.is_limited for metric in problem.settings.metrics.values()):
        yield Notice(
            "limits_ignored",
            "Gain and regret compare outcomes only. Their rivals may break the limits on metrics, "
            "so keeping a limit shows as regret.",
        )
    if segments and report.segment is None:
        yield Notice("all_segments", _SEGMENTED)


def _shortage(report: Report) -> str:
    if not report.counts.decisions:
        return "there are no decisions in this range."
    if not report.counts.learned:
        return "no decision in this range has been learned from yet."
    if not report.gain.rounds:
        return "no outcome with a probability comes from a round in which the rival was eligible."
    if report.gain.rounds < FEWEST_ROUNDS:
        return f"the gain needs at least {FEWEST_ROUNDS} learned rounds."
    means = [arm.plain_mean for arm in report.arms if arm.plain_mean is not None]
    if len(means) > 1 and math.isclose(min(means), max(means), rel_tol=1e-6):
        return "the outcomes so far do not differ."
    return "the arms compared with were played too seldom. A min_share keeps an arm measured."
