"""A problem made ready for use: its learner, and the maps between names, ids and positions."""

import json
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from msgspec import Raw

from regretless.core import limits
from regretless.core.algorithms import build_learner
from regretless.core.definition import Arm, Deadline, Definition
from regretless.core.errors import Refusal, invalid, listed
from regretless.core.segment import Segment
from regretless.core.spans import Spans, from_spans, to_spans
from regretless.learners.interface import NEW_ARM, Positions, State

_NULL = Raw(b"null")


class Problem:
    """One version of a problem. A change makes a new one."""

    def __init__(self, problem_id: int, name: str, version: int, definition: Definition) -> None:
        self.id = problem_id
        self.name = name
        self.version = version
        self.definition = definition
        self.settings = settings = definition.settings
        self.kind = settings.kind
        self.choose = settings.choose or 1
        self.deadline = settings.deadline if isinstance(settings.deadline, Deadline) else None
        self.uses_context = settings.algorithm["name"] == "contextual"
        self.secret = bytes.fromhex(definition.secret)

        self.arms = arms = definition.roster.live
        self.arm_by_id = definition.roster.by_id()
        self.id_by_name = {arm.name: arm_id for arm_id, arm in self.arm_by_id.items()}
        self.position_by_id = {arm.id: position for position, arm in enumerate(arms)}
        self.ids: Positions = np.array([arm.id for arm in arms], np.intp)
        self.layout = to_spans(self.ids)
        self.active: Positions = np.flatnonzero([not arm.paused for arm in arms])
        self.active_spans = to_spans(self.ids[self.active])
        self.min_shares = np.array([arm.min_share for arm in arms])
        self.max_shares = np.array([arm.max_share for arm in arms])
        self.limits_shares = bool(self.min_shares.any() or (self.max_shares < 1).any())
        self.most_segments = min(limits.SEGMENTS, limits.ARMS_TIMES_SEGMENTS // len(arms))

        self.learner = build_learner(settings, arms)
        self.unlearned = Segment(0, self.layout, self.learner.start())

    @cached_property
    def has_fractions(self) -> bool:
        """Whether any arm's value is a number written with a point or an exponent."""
        return any(type(json.loads(arm.value)) is float for arm in self.arms if arm.value)

    def ids_of(self, names: Iterable[str], field: str, as_of: Spans = ()) -> list[int]:
        """A removed arm is still known: callers hear of a removal later than it happens.

        A name that was removed and added again means the arm among `as_of`, if one is.
        """
        id_by_name = self.id_by_name
        if as_of and len(id_by_name) < len(self.arm_by_id):
            then = from_spans(as_of).tolist()
            id_by_name = id_by_name | dict(zip(self.names_of(then), then, strict=True))
        try:
            return [id_by_name[name] for name in names]
        except KeyError as error:
            known = listed(arm.name for arm in self.arms)
            detail = f"{field}: {self.name!r} has no arm {error.args[0]!r}. Its arms are {known}."
            raise invalid("unknown_arm", detail) from None

    def names_of(self, ids: Iterable[int]) -> list[str]:
        return [self.arm_by_id[arm_id].name for arm_id in ids]

    def state_of(self, segment: Segment) -> State:
        """A learner catches up with a change of arms when it is used."""
        if segment.layout == self.layout:
            return segment.state
        was_at = {arm_id: at for at, arm_id in enumerate(from_spans(segment.layout).tolist())}
        origin = np.array([was_at.get(arm.id, NEW_ARM) for arm in self.arms], np.intp)
        if (origin == NEW_ARM).all():
            return self.unlearned.state
        state: State = self.learner.adapt(segment.state, origin)
        return state

    def survivors(self, spans: Spans) -> tuple[Positions, Positions | slice]:
        """The positions of those arms that are still here, and their places within `spans`."""
        if spans == self.active_spans:
            return self.active, slice(None)
        ids = from_spans(spans)
        positions = np.minimum(self.ids.searchsorted(ids), len(self.ids) - 1)
        places = np.flatnonzero(self.ids[positions] == ids)
        return positions[places], places

    def too_many_segments(self) -> Refusal:
        return invalid(
            "too_many_segments",
            f"segment: with {len(self.arms):,} arms, {self.name!r} takes at most "
            f"{self.most_segments:,} segments. Use coarser segments, or a context.",
        )


def value_of(arm: Arm) -> Raw:
    return _NULL if arm.value is None else Raw(arm.value)
