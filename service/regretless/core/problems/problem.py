"""A problem made ready for use: its arms, its action space, its feedback model and its learner."""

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
from regretless.learners.interface import NEW_ARM, State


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
        self.learner = build_learner(settings, roster.live, self.action_space.size)
        self.feedback_model = self.kind.feedback_model(settings, arms, self.learner)

        self.unlearned = Segment(0, arms.layout, self.learner.start())
        """Stands for every segment that has no row yet."""
        self.most_segments = min(limits.SEGMENTS, limits.ARMS_TIMES_SEGMENTS // len(arms))

    def state_of(self, segment: Segment) -> State:
        """Changing the arms rewrites no learner: each catches up here, when it is next used."""
        if segment.layout == self.arms.layout:
            return segment.state
        was_at = {arm_id: at for at, arm_id in enumerate(from_spans(segment.layout).tolist())}
        origin = np.array([was_at.get(arm.id, NEW_ARM) for arm in self.arms], np.intp)
        if (origin == NEW_ARM).all():
            return self.unlearned.state
        state: State = self.learner.adapt(segment.state, origin)
        return state

    def too_many_segments(self) -> Refusal:
        return invalid(
            "too_many_segments",
            f"segment: with {len(self.arms):,} arms, {self.name!r} takes at most "
            f"{self.most_segments:,} segments. Use coarser segments, or a context.",
        )
