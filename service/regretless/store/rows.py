"""Problems, learners and relearns as rows. Decisions and totals are stored as `core` has them."""

from base64 import b64decode
from typing import TypeVar

import msgspec
from msgspec import Struct

from regretless.core.errors import Refusal, damaged, damaged_learner, from_newer_release, unreadable
from regretless.core.problems.algorithms import options_of
from regretless.core.problems.definition import Definition, Roster, Settings
from regretless.core.problems.problem import Problem
from regretless.core.problems.relearning import Relearn
from regretless.core.problems.removed_arms import Archive
from regretless.core.problems.segment import Segment, unpack
from regretless.learners.codec import NewerState

T = TypeVar("T")

_REMEDY = "Restore a backup, or delete the problem and create it again."


class ProblemRow(Struct, array_like=True):
    id: int
    name: str
    version: int
    """Random, so that a cache cannot mistake a restored database for the one it knew."""
    segments: int
    generation: int
    next_generation: int
    relearned: int
    timed: int
    """1 once any of its decisions may have had a deadline."""
    deleted: int | None
    secret: str
    settings: str
    roster: str
    """A bulk read leaves it empty if it is large, or if the caller already has this version."""

    def read_roster(self) -> Roster:
        return _decoded(self.name, self.roster, Roster)

    def problem(self, archive: Archive) -> Problem:
        settings, roster = read_settings(self.name, self.settings), self.read_roster()
        definition = Definition(
            settings,
            roster,
            self.secret,
            self.generation,
            self.next_generation,
            bool(self.relearned),
        )
        try:
            return Problem(self.id, self.name, self.version, definition, archive)
        except (Refusal, ArithmeticError, LookupError, ValueError):
            # It parses, but makes no sense.
            raise damaged(f"definition of {self.name!r}", _REMEDY) from None


def read_settings(problem: str, text: str) -> Settings:
    settings = _decoded(problem, text, Settings)
    try:
        options_of(settings)
    except (Refusal, KeyError):  # They were valid once, so a kind, a learner or an option is new.
        raise from_newer_release(f"definition of {problem!r}") from None
    return settings


def _decoded(problem: str, text: str, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=shape)
    except msgspec.DecodeError as error:
        raise unreadable(f"definition of {problem!r}", error, _REMEDY) from None


class LearnerRow(Struct, array_like=True):
    problem_id: int
    generation: int
    segment: str
    version: int
    learned: int
    state: str
    """Base64. A bulk read leaves it empty if it is large, or if the caller has this version."""

    def read(self, problem: Problem) -> Segment:
        try:
            return unpack(b64decode(self.state), self.learned, problem.keeper(self.segment))
        except NewerState:
            raise from_newer_release(f"learner of {problem.name!r}") from None
        except ValueError as error:
            raise damaged_learner(problem.name, self.segment, str(error)) from None


class RelearnRow(Struct, array_like=True):
    problem_id: int
    record: str

    @classmethod
    def of(cls, problem_id: int, relearn: Relearn) -> "RelearnRow":
        return cls(problem_id, msgspec.json.encode(relearn).decode())

    def relearn(self, problem: str) -> Relearn:
        try:
            return msgspec.json.decode(self.record, type=Relearn)
        except msgspec.DecodeError as error:
            remedy = f"POST /problems/{problem}/relearn starts it again."
            raise unreadable(f"relearning of {problem!r}", error, remedy) from None


class RemovedArmRow(Struct, array_like=True):
    problem_id: int
    id: int
    rank: int
    name: str
    value: str | None


def deleted_name(problem_id: int) -> str:
    """Frees the name at once. No user's name starts this way, and it sorts before them all."""
    return f"#{problem_id}"
