"""Signs that a problem is wired up wrongly, from its recent traffic."""

from regretless.core.definition import Deadline
from regretless.core.description import Notice, ProblemSummary
from regretless.core.times import MINUTE, SECOND
from regretless.store import views
from regretless.store.database import Database

_ENOUGH_DECISIONS = 50
_ENOUGH_SILENCE = 200
_ENOUGH_LATE = 5
_MUCH_LATE = 0.1


def traffic_warnings(database: Database, problem: ProblemSummary) -> list[Notice]:
    deadline = problem.deadline if isinstance(problem.deadline, Deadline) else None
    wait = round(2 * deadline.seconds * SECOND) if deadline else MINUTE
    with database.reading() as connection:
        found = views.list_problems(connection, among=[problem.name])
        if not found:
            return []
        problem_id, now = found[0].id, database.now(connection)
        # Judge decisions that have had time for their feedback, once there are enough of those.
        counts = views.recent_counts(connection, problem_id, now - wait)
        if counts.decisions < _ENOUGH_DECISIONS:
            counts = views.recent_counts(connection, problem_id, now + MINUTE)
        outlived = (
            deadline is not None
            and deadline.seconds < problem.sticky_seconds
            and views.has_units(connection, problem_id)
        )
    notices = [*_missing(counts, deadline), *_late(counts)]
    if outlived:
        detail = (
            "Units keep their decision past its deadline, and their later feedback is not learned. "
            "Lengthen deadline.seconds, or shorten sticky_seconds."
        )
        notices.append(Notice("unit_outlives_deadline", detail))
    return notices


def _missing(counts: views.RecentCounts, deadline: Deadline | None) -> list[Notice]:
    if counts.defaulted == counts.learned >= _ENOUGH_SILENCE and deadline and not counts.late:
        detail = f"None of the last {counts.learned:,} decisions got feedback. Is it being sent?"
        return [Notice("feedback_missing", detail)]
    if deadline or counts.decisions < _ENOUGH_DECISIONS or 2 * counts.learned >= counts.decisions:
        return []
    detail = (
        f"Feedback is missing for {1 - counts.learned / counts.decisions:.0%} of recent decisions, "
        "and they teach nothing. If silence is an outcome, set a deadline with a default."
    )
    return [Notice("feedback_missing", detail)]


def _late(counts: views.RecentCounts) -> list[Notice]:
    if counts.late < _ENOUGH_LATE:
        return []
    share = counts.late / (counts.late + counts.learned - counts.defaulted)
    detail = f"{share:.0%} of recent feedback was late, and not learned. Lengthen deadline.seconds."
    return [Notice("feedback_late", detail)] if share >= _MUCH_LATE else []
