"""Which decisions a relearn replays, and in what order."""

from regretless.core.decisions.records import Choice, Decision, Outcome
from regretless.core.problems.relearning import Relearn
from regretless.core.problems.segment import Segment


def replay_time(
    relearn: Relearn, decision: Decision, choice: Choice, outcome: Outcome
) -> int | None:
    """When a settled decision was learned, or None if it is not to be replayed.

    A deadline is not kept once it has fallen, so the problem's current one stands in for it.
    """
    if outcome.is_unanswered_foregone:
        return None
    if relearn.since is not None and decision.time < relearn.since:
        return None
    if _waited(relearn, choice, outcome):
        return decision.time + (relearn.wait or 0)
    return outcome.events[0].time


def precedes_reset(
    segment: Segment, relearn: Relearn, decision: Decision, choice: Choice, outcome: Outcome
) -> bool:
    """Whether the segment was reset during the relearn, and that made it forget this decision."""
    if not segment.reset_at:
        return False
    time = decision.time if _waited(relearn, choice, outcome) else outcome.events[0].time
    return time < segment.reset_at


def _waited(relearn: Relearn, choice: Choice, outcome: Outcome) -> bool:
    """Whether it was learned at a deadline, and not when its feedback came."""
    if not outcome.events or outcome.events[0].late:
        return True
    return relearn.wait is not None and choice.default is not None
