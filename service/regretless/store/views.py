"""Reads for people and reports. Each is bounded, and takes no lock."""

from collections.abc import Collection
from contextlib import suppress

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, select, tuple_

from regretless.core.decisions.records import Decision
from regretless.core.errors import Refusal, unknown_problem
from regretless.core.problems.definition import Settings
from regretless.core.problems.problem import Problem
from regretless.core.problems.removed_arms import Archive
from regretless.core.problems.segment import Segment
from regretless.store.bulk import read
from regretless.store.dialects import Dialect
from regretless.store.rows import LearnerRow, ProblemRow, read_settings
from regretless.store.tables import decisions, learners, log_of, problems


class Listed(msgspec.Struct):
    id: int
    name: str
    version: int
    segments: int
    settings: Settings


def problem_row(connection: Connection, name: str) -> ProblemRow:
    row = connection.execute(select(problems).where(problems.c.name == name)).first()
    if row is None:
        raise unknown_problem(name)
    return ProblemRow(*row)


def refreshed(connection: Connection, problem: Problem, archive: Archive) -> Problem:
    """The problem as it is now, so that a long read knows the arms added since it began."""
    version = connection.scalar(select(problems.c.version).where(problems.c.id == problem.id))
    if version == problem.version:
        return problem
    row = problem_row(connection, problem.name)
    if row.id != problem.id:
        raise unknown_problem(problem.name)
    return row.problem(archive)


def list_problems(
    connection: Connection,
    after: str = "",
    most: int | None = None,
    among: Collection[str] | None = None,
) -> list[Listed]:
    """In order of name. One that cannot be read is left out, so that it cannot hide the others."""
    columns = problems.c["id", "name", "version", "segments", "settings"]
    query = select(*columns).where(problems.c.deleted.is_(None)).order_by(problems.c.name)
    if among is not None:
        query = query.where(problems.c.name.in_(among))
    found: list[Listed] = []
    while True:
        wanted = None if most is None else most - len(found)
        rows = connection.execute(query.where(problems.c.name > after).limit(wanted)).all()
        for problem_id, after, version, segments, text in rows:
            with suppress(Refusal):
                settings = read_settings(after, text)
                found.append(Listed(problem_id, after, version, segments, settings))
        if len(rows) != wanted or len(found) == most:
            return found


def list_segments(
    connection: Connection, name: str, after: str, most: int
) -> list[tuple[str, int]]:
    head = select(problems.c.id, problems.c.generation).where(problems.c.name == name)
    problem = connection.execute(head).first()
    if problem is None:
        raise unknown_problem(name)
    query = (
        select(learners.c.segment, learners.c.learned)
        .where(learners.c.problem_id == problem.id, learners.c.generation == problem.generation)
        .where(learners.c.segment > after, learners.c.learned > 0)
        .order_by(learners.c.segment)
        .limit(most)
    )
    return [(segment, learned) for segment, learned in connection.execute(query)]


class StoredLearners:
    """A problem's learners as they were last committed."""

    def __init__(self, connection: Connection, segments: int) -> None:
        self._connection, self._segments = connection, segments

    def segment(self, problem: Problem, name: str) -> Segment:
        key = (problem.id, problem.definition.generation, name)
        query = select(learners).where(tuple_(*learners.primary_key) == key)
        row = self._connection.execute(query).first()
        return problem.blank(name) if row is None else LearnerRow(*row).read(problem)

    def segment_count(self, problem: Problem) -> int:
        return self._segments


class Window(msgspec.Struct, frozen=True):
    """From `start` up to but not including `stop`. None is no limit, or every segment."""

    start: int | None = None
    stop: int | None = None
    segment: str | None = None


def split_window(
    connection: Connection, problem_id: int, window: Window, size: int, newest_first: bool
) -> tuple[Window, Window | None]:
    """The part that holds about `size` decisions of any segment, and the rest if there is any."""
    time = decisions.c.time
    query = select(time).where(log_of(problem_id))
    if window.start is not None:
        query = query.where(time >= window.start)
    if window.stop is not None:
        query = query.where(time < window.stop)
    edge = connection.scalar(
        query.order_by(time.desc() if newest_first else time).offset(size).limit(1)
    )
    if edge is None:
        return window, None
    if newest_first:
        return replace(window, start=edge), replace(window, stop=edge)
    return replace(window, stop=edge + 1), replace(window, start=edge + 1)


def log_page(
    dialect: Dialect,
    connection: Connection,
    problem_id: int,
    window: Window,
    most: int,
    after: Decision | None = None,
    newest_first: bool = False,
) -> list[Decision]:
    """The next decisions in order of time."""
    query = select(decisions).where(log_of(problem_id))
    # `after` already bounds one side of the window. Stating that side again misleads the planner.
    if window.start is not None and (after is None or newest_first):
        query = query.where(decisions.c.time >= window.start)
    if window.stop is not None and (after is None or not newest_first):
        query = query.where(decisions.c.time < window.stop)
    if window.segment is not None:
        query = query.where(decisions.c.segment == window.segment)
    order = [decisions.c.time, decisions.c.id]
    if after is not None:
        place, last = tuple_(*order), (after.time, after.id)
        query = query.where(place < last if newest_first else place > last)
    query = query.order_by(*(each.desc() if newest_first else each for each in order)).limit(most)
    page = read(dialect, connection, query, Decision)
    page.sort(key=lambda decision: (decision.time, decision.id), reverse=newest_first)
    return page
