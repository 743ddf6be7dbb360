"""Declaring, reading, changing and deleting problems."""

from contextlib import suppress

from fastapi import APIRouter, Request, Response
from msgspec import Struct

from regretless.api.access import permitted
from regretless.api.bodies import read_json, read_optional_json
from regretless.api.error_codes import OF_A_COMMAND, OF_A_WRITE
from regretless.api.openapi import documented
from regretless.api.responses import Json
from regretless.api.routes.parameters import Changeable, PageSize, Readable
from regretless.api.state import engine_of
from regretless.core.problems.description import ProblemDescription, ProblemSummary, summarise
from regretless.core.schemas.declarations import (
    Amendment,
    ConcludeRequest,
    Declaration,
    RelearnRequest,
    ResetRequest,
)
from regretless.core.schemas.fields import Label, ProblemName
from regretless.core.schemas.validation import validated
from regretless.engine import commands
from regretless.engine.engine import Engine
from regretless.reports.warnings import traffic_warnings
from regretless.store import totals, views
from regretless.store.errors import StoreError

router = APIRouter(prefix="/problems")

_UNKNOWN = "unknown_problem"
_SETTINGS_ERRORS = (
    *OF_A_WRITE,
    "fixed_setting",
    "invalid_settings",
    "unsuitable_algorithm",
    "deadline_required",
    "shares_infeasible",
    "settings_too_large",
    "too_many_arms",
    "unknown_arm",
)


class ProblemPage(Struct):
    problems: list[ProblemSummary]
    next: str | None
    """Send it as `after` for the next page."""


class SegmentSummary(Struct):
    segment: str
    learned: int


class SegmentPage(Struct):
    segments: list[SegmentSummary]
    next: str | None
    """Send it as `after` for the next page."""


async def _described(engine: Engine, problem: ProblemDescription, status: int = 200) -> Response:
    # Any change is committed by now, so a failure to read the warnings must not fail the request.
    with suppress(StoreError):
        problem.warnings += await engine.read(lambda: traffic_warnings(engine.database, problem))
    return Json(problem, status)


@router.put(
    "/{name}",
    tags=["Problems"],
    **documented(Declaration, ProblemDescription, _SETTINGS_ERRORS, on_201=ProblemDescription),
)
async def declare_problem(request: Request, name: Changeable) -> Response:
    """Create a problem, or apply the named settings and add new arms. Safe at every start-up."""
    body, engine = validated(Declaration, await read_json(request)), engine_of(request)
    is_new, problem = await engine.committer.call(commands.Declare(name, request=body))
    return await _described(engine, problem, 201 if is_new else 200)


@router.get(
    "/{name}",
    tags=["Problems"],
    **documented(reply=ProblemDescription, errors=(_UNKNOWN, *OF_A_COMMAND)),
)
async def get_problem(request: Request, name: Readable, segment: Label | None = None) -> Response:
    """The settings, and what one learner would play now."""
    engine = engine_of(request)
    problem = await engine.committer.call(commands.Describe(name, segment=segment))
    return await _described(engine, problem)


@router.patch(
    "/{name}",
    tags=["Problems"],
    **documented(Amendment, ProblemDescription, (_UNKNOWN, *_SETTINGS_ERRORS)),
)
async def amend_problem(request: Request, name: Changeable) -> Response:
    """Change only what is named. A `deadline`, or an arm's `value`, is replaced whole."""
    body, engine = validated(Amendment, await read_json(request)), engine_of(request)
    return await _described(engine, await engine.committer.call(commands.Amend(name, request=body)))


@router.get("", tags=["Looking"], **documented(reply=ProblemPage))
async def list_problems(
    request: Request, after: ProblemName | None = None, limit: PageSize = 100
) -> Response:
    """The problems that the key may read, in order of name."""
    key, engine = permitted(request, "read"), engine_of(request)

    def view() -> ProblemPage:
        with engine.database.reading() as connection:
            found = views.list_problems(connection, after or "", limit + 1, key.problems)
        page = [summarise(each.name, each.settings, each.segments) for each in found[:limit]]
        return ProblemPage(page, page[-1].name if len(found) > limit else None)

    return Json(await engine.read(view))


@router.delete(
    "/{name}", tags=["Erasing"], status_code=204, **documented(errors=(_UNKNOWN, *OF_A_WRITE))
)
async def delete_problem(request: Request, name: Changeable) -> Response:
    """Delete a problem, with its learners and its log."""
    await engine_of(request).committer.call(commands.Delete(name))
    return Response(status_code=204)


@router.post(
    "/{name}/reset",
    tags=["Erasing"],
    **documented(ResetRequest, ProblemDescription, (_UNKNOWN, *OF_A_WRITE), is_body_optional=True),
)
async def reset_problem(request: Request, name: Changeable) -> Response:
    """Forget what one segment has learned or, with no `segment`, what all have. The log stays."""
    body, engine = validated(ResetRequest, await read_optional_json(request)), engine_of(request)
    command = commands.Reset(name, segment=body.segment or None)
    return await _described(engine, await engine.committer.call(command))


@router.post(
    "/{name}/relearn",
    tags=["Erasing"],
    **documented(
        RelearnRequest,
        ProblemDescription,
        (_UNKNOWN, "unknown_arm", "too_many_voids", *OF_A_WRITE),
        is_body_optional=True,
    ),
)
async def relearn_problem(request: Request, name: Changeable) -> Response:
    """Rebuild every learner from the log, in the background. `relearning` shows the progress."""
    body, engine = validated(RelearnRequest, await read_optional_json(request)), engine_of(request)

    def decisions_ever() -> int:
        with engine.database.reading() as connection:
            return totals.decisions_counted(connection, views.problem_row(connection, name).id)

    command = commands.BeginRelearn(name, request=body, expected=await engine.read(decisions_ever))
    problem = await engine.committer.call(command)
    engine.relearner.wake()
    return await _described(engine, problem)


@router.post(
    "/{name}/conclude",
    tags=["Problems"],
    **documented(
        ConcludeRequest,
        ProblemDescription,
        (_UNKNOWN, "no_experiment", "no_verdict", "unknown_arm", "no_eligible_arms", *OF_A_WRITE),
        is_body_optional=True,
    ),
)
async def conclude_experiment(request: Request, name: Changeable) -> Response:
    """Send everyone to the winner, sticky units included."""
    body, engine = validated(ConcludeRequest, await read_optional_json(request)), engine_of(request)
    command = commands.Conclude(name, winner=body.winner)
    return await _described(engine, await engine.committer.call(command))


@router.get(
    "/{name}/segments", tags=["Looking"], **documented(reply=SegmentPage, errors=[_UNKNOWN])
)
async def list_segments(
    request: Request, name: Readable, after: Label | None = None, limit: PageSize = 100
) -> Response:
    """The segments that have learned something, in order of name."""
    engine = engine_of(request)

    def view() -> SegmentPage:
        with engine.database.reading() as connection:
            found = views.list_segments(connection, name, after or "", limit + 1)
        page = [SegmentSummary(*each) for each in found[:limit]]
        return SegmentPage(page, page[-1].segment if len(found) > limit else None)

    return Json(await engine.read(view))
