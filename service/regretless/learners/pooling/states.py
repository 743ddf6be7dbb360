"""What pooling keeps beside the plain learners' states."""

from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from regretless.learners.common.arm_changes import carry, new_position
from regretless.learners.common.arm_means import ArmMeans
from regretless.learners.interface import Floats, Positions, State
from regretless.learners.pooling.departures import Census, Expectation
from regretless.learners.pooling.gauge import UNGAUGED, Gauge


class Outlook(State, frozen=True):
    """What every segment's plan needs of the parent, worked out once for all of them."""

    plan: Floats
    """Over all arms."""
    usual_plan: Floats
    """The last one from outside a trial, which shows how the parent ranks the arms."""
    expected: Expectation
    outcomes: float
    """Those that the pool had then, or that the parent had if it began with more."""


class Reported(State, frozen=True):
    """The changes found by the parent and by any segment."""

    count: int
    began: int
    found: int

    def after(self, began: int, now: int) -> "Reported":
        """A change that began before the last was found is taken for the same one."""
        return self if began < self.found else Reported(self.count + 1, began, now)


class Pool(State, frozen=True):
    """What all segments share, beside the parent. Its size does not depend on their number."""

    run: int
    """Its number among the problem's pools. A new one begins when pooling is turned on again."""
    outcomes: float
    restarts: int
    """Of the parent."""
    replaced: int
    """The last restart that replaced a wrong parent, and so was no change in the world."""
    teachers: float
    """The mean outcomes of the segments that taught the parent of late."""
    witnesses: float
    """The same at its last restart."""
    dissent: Floats
    """By how much recent traffic has played each arm more than the parent would have."""
    census: Census
    reported: Reported
    outlook: Outlook | None

    @staticmethod
    def empty(arms: int, run: int = 0) -> "Pool":
        reported = Reported(0, 0, 0)
        return Pool(run, 0.0, 0, 0, 0.0, 0.0, np.zeros(arms), Census.empty(), reported, None)

    def carried(self, origin: Positions) -> "Pool":
        return replace(self, dissent=carry(self.dissent, origin), outlook=None)

    def with_new_parent(self) -> "Pool":
        restarts, dissent = self.restarts + 1, np.zeros_like(self.dissent)
        return replace(self, restarts=restarts, replaced=restarts, dissent=dissent, outlook=None)


class Departures(State, frozen=True):
    """A segment's `Comparison.departures` over all arms, kept so that a plan need not compare."""

    shares: Floats
    expires: float
    """A count of the pool's outcomes."""


class Tie(State, frozen=True):
    """How one segment stands to the parent."""

    run: int
    """That of the pool in which it was made."""
    outcomes: float
    restarts: int
    """Those of the parent that it has caught up with."""
    gauge: Gauge
    evidence: Floats | None
    """What it has given to the census."""
    history: ArmMeans | None
    """What it has given to the parent's history."""
    departures: Departures | None
    reviewed: float
    """Its outcomes at its last review."""
    distance: float
    """The share of decisions that it made otherwise than the parent, at its last review."""
    has_left: bool
    """Whether it has another best arm. That the parent avoids a fallen arm does not end this."""
    suspect: int | None
    """An arm whose losses rose in this segment alone, until that is settled or over."""

    @staticmethod
    def new(pool: Pool, outcomes: float, gauge: Gauge = UNGAUGED) -> "Tie":
        return Tie(
            pool.run, outcomes, pool.restarts, gauge, None, None, None, 0.0, 0.0, False, None
        )

    def carried(self, origin: Positions) -> "Tie":
        return replace(
            self,
            history=self.history and self.history.carried(origin),
            departures=None,
            suspect=None if self.suspect is None else new_position(self.suspect, origin),
        )


class Pooled(Struct, frozen=True):
    """One segment, and what it shares with the others."""

    parent: Any
    """A state of the learner, which all segments teach."""
    pool: Pool
    state: Any
    """The segment's own state of the learner."""
    tie: Tie | None
    """None until the segment has learned in the pool."""
