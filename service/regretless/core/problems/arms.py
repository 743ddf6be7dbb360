"""A problem's arms, and the maps between their names, ids and positions.

Callers use names. Decisions keep ids, which are never reused. A learner sees only positions, which
number the live arms from 0 in order of id.
"""

import json
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Raw

from regretless.core.errors import invalid, listed
from regretless.core.problems.arm_sets import (
    ArmSet,
    Spans,
    are_within,
    from_spans,
    spans_and_removals,
    to_spans,
)
from regretless.core.problems.definition import Arm
from regretless.core.problems.removed_arms import RemovedArms
from regretless.learners.interface import Positions

_NULL = Raw(b"null")
# A set this short is kept exactly, so that reading it back needs no removed arms.
_FEW_EDGES = 8
_REMEMBERED_SETS = 8


class Members(NamedTuple):
    """The arms of a set that a decision kept, as they stand now."""

    ids: Positions
    """All of them, in order."""
    positions: Positions
    """Of those that are still live."""
    places: Positions | slice
    """Of the same, within `ids`."""
    removed: list[int]
    """The ids of the others."""


class Arms:
    """Its length and its items are those of the live arms."""

    def __init__(self, problem: str, live: tuple[Arm, ...], removed: RemovedArms) -> None:
        self.problem = problem
        """Its name, for messages."""
        self.live = live
        self.removed = removed
        self.by_id = {arm.id: arm for arm in live}
        self.id_by_name = {arm.name: arm.id for arm in live}
        self.position_by_id = {arm.id: position for position, arm in enumerate(live)}
        self.ids: Positions = np.array([arm.id for arm in live], np.intp)
        self.layout = to_spans(self.ids)
        self.active: Positions = np.flatnonzero([not arm.paused for arm in live])
        """The positions of those that are not paused."""
        self.min_shares = np.array([arm.min_share for arm in live])
        self.max_shares = np.array([arm.max_share for arm in live])
        self.have_share_limits = bool(self.min_shares.any() or (self.max_shares < 1).any())
        self._active_set = self._as_set(self.active)
        self._members: dict[ArmSet, Members] = {}

    def __len__(self) -> int:
        return len(self.live)

    def __iter__(self) -> Iterator[Arm]:
        return iter(self.live)

    @cached_property
    def _active_ids(self) -> list[int]:
        return [arm.id for arm in self.live if not arm.paused]

    @cached_property
    def have_fractions(self) -> bool:
        """Whether any arm's value is a number written with a point or an exponent."""
        return any(type(json.loads(arm.value)) is float for arm in self.live if arm.value)

    def ids_of(self, names: Collection[str], field: str, as_of: ArmSet = ()) -> list[int]:
        """A removed arm is still known: callers hear of a removal later than it happens.

        A name that was removed and added again means the arm among `as_of`, if one is.
        """
        known = self.id_by_name
        if as_of and (gone := self.members(as_of).removed):
            known = known | dict(zip(self.names_of(gone), gone, strict=True))
        if others := [name for name in names if name not in known]:
            known = known | self.removed.latest_ids(others)
        try:
            return [known[name] for name in names]
        except KeyError as error:
            live = listed(self.id_by_name)
            detail = f"{field}: {self.problem!r} has no arm {error.args[0]!r}. Its arms are {live}."
            raise invalid("unknown_arm", detail) from None

    def names_of(self, ids: Iterable[int]) -> list[str]:
        live = self.by_id
        return [live[each].name if each in live else self.removed.name(each) for each in ids]

    def with_id(self, arm_id: int) -> Arm:
        """Of a removed one, only the name and the value are left."""
        live = self.by_id.get(arm_id)
        return live or Arm(arm_id, self.removed.name(arm_id), self.removed.value(arm_id))

    def active_among(self, names: Collection[str]) -> Positions:
        """The sorted positions of the named arms, less those that are paused or removed."""
        found = {self.position_by_id.get(each) for each in self.ids_of(names, "eligible")}
        return np.array(
            sorted(at for at in found if at is not None and not self.live[at].paused), np.intp
        )

    def as_set(self, positions: Positions) -> ArmSet:
        """The live arms at these sorted positions, in the form in which a decision keeps them."""
        return self._active_set if positions is self.active else self._as_set(positions)

    def set_of(self, ids: list[int]) -> ArmSet:
        """Likewise for arms that are known by id, some of which may have been removed."""
        if ids == self._active_ids:
            return self._active_set
        ordered = np.array(sorted(set(ids)), np.intp)
        if not self.by_id.keys() >= set(ordered.tolist()):
            return to_spans(ordered)
        return self._as_set(self.ids.searchsorted(ordered))

    def _as_set(self, positions: Positions) -> ArmSet:
        exact = to_spans(self.ids[positions])
        if len(exact) <= _FEW_EDGES or not self.removed.count:
            return exact
        # Between two neighbouring live arms lie only removed ones, so a span may run over those.
        wide = [self.ids.item(edge - 1) + 1 if edge else 0 for edge in to_spans(positions)]
        return min(exact, (*wide, self.removed.count), key=len)

    def count(self, arm_set: ArmSet) -> int:
        return len(self.members(arm_set).ids)

    def members(self, arm_set: ArmSet) -> Members:
        found = self._members.get(arm_set)
        if found is None:
            if len(self._members) >= _REMEMBERED_SETS:
                self._members.clear()
            found = self._members[arm_set] = self._find_members(*spans_and_removals(arm_set))
        return found

    def _find_members(self, spans: Spans, removals: int) -> Members:
        if removals:
            ids = np.concatenate((self.ids, self.removed.since(removals)))
            ids = np.sort(ids[are_within(ids, spans)])
        else:
            ids = from_spans(spans)
        positions = np.minimum(self.ids.searchsorted(ids), len(self.ids) - 1)
        is_live = self.ids[positions] == ids
        if is_live.all():
            return Members(ids, positions, slice(None), [])
        return Members(ids, positions[is_live], np.flatnonzero(is_live), ids[~is_live].tolist())


def value_of(arm: Arm) -> Raw:
    return as_json(arm.value)


def as_json(value: str | None) -> Raw:
    return _NULL if value is None else Raw(value)
