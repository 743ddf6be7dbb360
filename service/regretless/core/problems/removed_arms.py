"""The arms that a problem has had. The log names them, and PUT must not bring them back.

Years of churn leave far more of them than of live arms, so they are kept apart from the problem,
and read only when something refers to one.
"""

from collections.abc import Collection, Iterable
from typing import Protocol

import numpy as np

from regretless.core.errors import damaged
from regretless.core.problems.definition import Roster
from regretless.learners.interface import Positions

_NAMES_AT_ONCE = 256


class Archive(Protocol):
    """Where removed arms are stored. An arm's rank is the number that were removed before it."""

    def ids(self, problem_id: int, ranks: range) -> list[int]:
        """In order of rank."""

    def names(self, problem_id: int, ids: range) -> dict[int, str]: ...

    def latest_ids(self, problem_id: int, names: Collection[str]) -> dict[str, int]: ...

    def value(self, problem_id: int, arm_id: int) -> str | None: ...

    def replaced_value(self, problem_id: int, arm_id: int, version: str) -> str | None:
        """A value that the arm had earlier, whether or not the arm has been removed."""


class RemovedArms:
    def __init__(self, problem_id: int, roster: Roster, archive: Archive | None) -> None:
        """Only a roster that has arms in an archive needs one."""
        self.count = roster.archived + len(roster.removed)
        self._problem_id = problem_id
        self._archive = archive if roster.archived else None
        self._values = {arm.id: arm.value for arm in roster.removed}
        self._names = {arm.id: arm.name for arm in roster.removed}
        self._latest_ids = {arm.name: arm.id for arm in roster.removed}
        self._last: Positions = np.array([arm.id for arm in roster.removed], np.intp)

    def since(self, removals: int) -> Positions:
        """The ids of all but the first so many, in order of removal."""
        unread = self.count - len(self._last)
        if self._archive and removals < unread:
            earlier = self._archive.ids(self._problem_id, range(removals, unread))
            self._last = np.concatenate((np.array(earlier, np.intp), self._last))
        return self._last[len(self._last) - (self.count - removals) :]

    def name(self, arm_id: int) -> str:
        if self._archive and arm_id not in self._names:
            # Its neighbours come too: whoever reads the log will soon want them.
            first = arm_id - arm_id % _NAMES_AT_ONCE
            self._names |= self._archive.names(
                self._problem_id, range(first, first + _NAMES_AT_ONCE)
            )
        if arm_id not in self._names:
            remedy = f"It names arm {arm_id}, which never existed. Restore a backup."
            raise damaged("decision", remedy)
        return self._names[arm_id]

    def value(self, arm_id: int) -> str | None:
        if self._archive and arm_id not in self._values:
            return self._archive.value(self._problem_id, arm_id)
        return self._values[arm_id]

    def latest_ids(self, names: Iterable[str]) -> dict[str, int]:
        """For those of the names that a removed arm had: the last such arm."""
        wanted, known = set(names), self._latest_ids
        if self._archive and (unknown := {name for name in wanted if name not in known}):
            known |= self._archive.latest_ids(self._problem_id, unknown)
        return {name: known[name] for name in wanted if name in known}
