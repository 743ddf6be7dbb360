"""Segments that pool their evidence: each plans from a parent that learns every outcome."""

from regretless.core.decisions.knowledge import Knowledge
from regretless.core.problems.problem import Problem
from regretless.core.problems.segment import Segment
from regretless.core.problems.shared import PARENT, POOL
from regretless.learners.pooling import Pooled


def pooled_states(problem: Problem, known: Knowledge) -> Pooled | None:
    """None if the segment learns alone."""
    if PARENT not in known.shared:
        return None
    return Pooled(
        parent=known.state(problem, PARENT),
        pool=known.state(problem, POOL),
        state=problem.state_of(known.segment),
        tie=problem.tie_of(known.segment),
    )


def shared_rows(problem: Problem, pooled: Pooled) -> dict[str, Segment]:
    return {PARENT: problem.shared_row(pooled.parent), POOL: problem.shared_row(pooled.pool)}
