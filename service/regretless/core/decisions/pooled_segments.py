"""Segments that pool their evidence: each plans from a parent that learns every outcome."""

from regretless.core.decisions.knowledge import Knowledge
from regretless.core.problems.problem import Problem
from regretless.core.problems.segment import Segment
from regretless.core.problems.shared import PARENT, POOL
from regretless.learners.pooling import Pool, Pooled


def pooled_states(problem: Problem, known: Knowledge) -> Pooled | None:
    """None if the segment learns alone."""
    if PARENT not in known.shared:
        return None
    parent, pool = known.state(problem, PARENT), known.state(problem, POOL)
    if pool.run != (run := problem.settings.pooling_run):
        if known.shared[POOL] is not problem.blank(POOL):
            parent = problem.unlearned.state  # It missed what was learned while pooling was off.
        pool = Pool.empty(len(problem.arms), run)
    tie = problem.tie_of(known.segment)
    return Pooled(
        parent, pool, problem.state_of(known.segment), tie if tie and tie.run == run else None
    )


def shared_rows(problem: Problem, pooled: Pooled) -> dict[str, Segment]:
    return {PARENT: problem.shared_row(pooled.parent), POOL: problem.shared_row(pooled.pool)}
