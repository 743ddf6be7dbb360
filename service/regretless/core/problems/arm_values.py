"""Which of an arm's values a decision served, since a value can be replaced at any time.

A version is a digest and not a counter, so it means the same in every problem and every export.
"""

from hashlib import sha256

from regretless.core.problems.arms import Arms
from regretless.core.problems.definition import Roster
from regretless.core.problems.removed_arms import Archive


def version_of(value: str | None) -> str:
    """Empty for no value. The letter keeps a spreadsheet from reading the digits as a number."""
    return "" if value is None else f"v{sha256(value.encode()).hexdigest()[:8]}"


class ArmValues:
    def __init__(
        self, problem_id: int, arms: Arms, roster: Roster, archive: Archive | None
    ) -> None:
        self._problem_id = problem_id
        self._arms = arms
        self._archive = archive
        self._replaced = {(arm.id, version_of(arm.value)): arm.value for arm in roster.replaced}
        self._versions: dict[int, str] = {}

    def version(self, arm_id: int) -> str:
        """Of the value that the arm has now."""
        version = self._versions.get(arm_id)
        if version is None:
            version = self._versions[arm_id] = version_of(self._arms.with_id(arm_id).value)
        return version

    def value(self, arm_id: int, version: str) -> str | None:
        """The arm's present value stands in for one that only another problem ever had."""
        if not version:
            return None
        found = self._replaced.get((arm_id, version))
        if found is None and self._archive:
            found = self._archive.replaced_value(self._problem_id, arm_id, version)
        return found or self._arms.with_id(arm_id).value
