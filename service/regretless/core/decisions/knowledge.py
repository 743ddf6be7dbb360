"""All that has been learned which bears on one segment's decisions."""

from typing import Any, Protocol

from msgspec import Struct

from regretless.core.problems.problem import Problem
from regretless.core.problems.segment import Segment
from regretless.core.problems.shared import PARENT, POOL


class Generation(Protocol):
    """Where learners are read from: those that serve, or those that a relearn is building."""

    def segment(self, problem: Problem, name: str) -> Segment:
        """`problem.blank(name)` if none is stored."""

    def segment_count(self, problem: Problem) -> int: ...


class Knowledge(Struct, gc=False):
    segment: Segment
    shared: dict[str, Segment] = {}
    """By the names in `problems/shared.py`."""
    has_segments: bool = False

    def state(self, problem: Problem, name: str) -> Any:
        return problem.state_of(self.shared[name], name)

    def stamps(self) -> tuple[int, ...]:
        """They change whenever a shared state does."""
        return tuple([each.stamp for each in self.shared.values()])


def knowledge_of(source: Generation, problem: Problem) -> Knowledge:
    """Of the whole problem alone, with no segment's learner."""
    shared = {each: source.segment(problem, each) for each in problem.shared_names(False)}
    return Knowledge(problem.unlearned, shared)


def names_read_for(problem: Problem, segments: set[str], segment_count: int) -> set[str]:
    """All that `knowledge_for` may read for these segments, so that it can be fetched at once."""
    shared = problem.shared_names(any(segments) or segment_count > 0)
    return segments.union(shared, [""] if PARENT in shared else [])


def knowledge_for(source: Generation, problem: Problem, name: str, segment: Segment) -> Knowledge:
    has_segments = bool(name) or source.segment_count(problem) > 0
    names = problem.shared_names(has_segments)
    if not names:
        return Knowledge(segment)
    shared = {each: source.segment(problem, each) for each in names}
    if shared.get(PARENT) is problem.unlearned:
        # Until a named segment learns, the learner for no segment has seen all the traffic.
        if name:
            shared[PARENT] = source.segment(problem, "")
        else:
            del shared[PARENT], shared[POOL]
    return Knowledge(segment, shared, has_segments)
