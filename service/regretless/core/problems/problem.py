"""A problem made ready for use: its arms, its action space, its feedback model and its learner."""

from collections.abc import Collection
from typing import Any

import numpy as np

from regretless.core import limits
from regretless.core.action_spaces.randomness import Randomness
from regretless.core.errors import Refusal, invalid
from regretless.core.kinds import kind_of
from regretless.core.problems.algorithms import build_learner
from regretless.core.problems.arm_sets import from_spans
from regretless.core.problems.arm_values import ArmValues
from regretless.core.problems.arms import Arms
from regretless.core.problems.definition import Deadline, Definition
from regretless.core.problems.removed_arms import Archive, RemovedArms
from regretless.core.problems.segment import Segment
from regretless.core.problems.shared import PARENT, POOL, Keeper, keepers_of
from regretless.learners.interface import NEW_ARM, Positions, State
from regretless.learners.pooling import Tie


class Problem:
    """One version of a problem. A change makes a new one."""

    def __init__(
        self,
        problem_id: int,
        name: str,
        version: int,
        definition: Definition,
        archive: Archive | None = None,
    ) -> None:
        self.id = problem_id
        self.name = name
        self.version = version
        self.definition = definition
        self.settings = settings = definition.settings
        self.deadline = settings.deadline if isinstance(settings.deadline, Deadline) else None
        self.randomness = Randomness(bytes.fromhex(definition.secret))
        roster = definition.roster
        self.arms = arms = Arms(name, roster.live, RemovedArms(problem_id, roster, archive))
        self.values = ArmValues(problem_id, arms, roster, archive)

        self.kind = kind_of(settings)
        self.action_space = self.kind.action_space(settings)
        self.declared_arms = () if self.action_space.setting else roster.live
        """Those that users know of."""
        self.learner = build_learner(settings, roster.live, self.action_space)
        self.feedback_model = self.kind.feedback_model(settings, arms, self.learner)

        self.layout = self.action_space.layout(arms)
        self.unlearned = Segment(0, self.layout, self.learner.start())
        """Stands for every segment that has no row yet."""
        self.most_segments = min(limits.SEGMENTS, limits.ARMS_TIMES_SEGMENTS // len(arms))

        self._keepers = keepers_of(settings, self.learner)
        self._unpooled = [name for name in self._keepers if name not in (PARENT, POOL)]
        self._blanks = {name: self.shared_row(each.start()) for name, each in self._keepers.items()}
        self._blanks[PARENT] = self.unlearned

    def shared_names(self, has_segments: bool) -> Collection[str]:
        """The states that all segments share. With no segments there is nothing to pool."""
        return self._keepers if has_segments else self._unpooled

    def keeper(self, name: str) -> Keeper:
        """Of the state that is stored under this name: a segment's, or a shared one."""
        return self._keepers.get(name, self.learner)

    def blank(self, name: str) -> Segment:
        return self._blanks.get(name, self.unlearned)

    def shared_row(self, state: State) -> Segment:
        return Segment(0, self.arms.layout, state)

    def state_of(self, segment: Segment, name: str = "") -> Any:
        """Changing the arms rewrites no learner: each catches up here, when it is next used."""
        if segment.layout == self.layout or segment.layout == self.arms.layout:
            return segment.state
        if isinstance(segment.layout, str):
            moved = self.action_space.moved(self.learner, segment.state, segment.layout)
            return moved or self.unlearned.state
        if (origin := self._origin(segment)) is None:
            return self.blank(name).state
        return self.keeper(name).adapt(segment.state, origin)

    def tie_of(self, segment: Segment) -> Tie | None:
        if segment.tie is None or segment.layout == self.arms.layout:
            return segment.tie
        return None if (origin := self._origin(segment)) is None else segment.tie.carried(origin)

    def _origin(self, segment: Segment) -> Positions | None:
        """Where each of today's arms is in the segment's state. None if none of them is."""
        assert not isinstance(segment.layout, str)
        was_at = {arm_id: at for at, arm_id in enumerate(from_spans(segment.layout).tolist())}
        origin = np.array([was_at.get(arm.id, NEW_ARM) for arm in self.arms], np.intp)
        return None if (origin == NEW_ARM).all() else origin

    def too_many_segments(self) -> Refusal:
        return invalid(
            "too_many_segments",
            f"segment: with {len(self.arms):,} arms, {self.name!r} takes at most "
            f"{self.most_segments:,} segments. Use coarser segments, or a context.",
        )
