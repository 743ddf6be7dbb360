"""The OpenFeature Remote Evaluation Protocol: a flag is a problem, and a target is a unit."""

import re
from hashlib import blake2b
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from msgspec import Raw, Struct
from pydantic import ConfigDict

from regretless.api.access import permitted
from regretless.api.bodies import read_json
from regretless.api.openapi import documented, one_of
from regretless.api.responses import Json, encode
from regretless.api.state import engine_of
from regretless.core import limits
from regretless.core.errors import Refusal
from regretless.core.explain import validated
from regretless.core.fields import NAME_PATTERN, Body, Label
from regretless.core.flags import Flag
from regretless.engine import ids
from regretless.engine.commands import EvaluateFlag
from regretless.store import views

PREFIX = "/ofrep/v1/evaluate/flags"
router = APIRouter(prefix=PREFIX, tags=["OpenFeature"])

_CODES = {
    "unknown_problem": "FLAG_NOT_FOUND",
    "invalid_json": "PARSE_ERROR",
    "unsupported_media_type": "PARSE_ERROR",
    "invalid_request": "INVALID_CONTEXT",
    "no_target": "TARGETING_KEY_MISSING",
}


class FlagContext(Body):
    """Other attributes are the context of a `contextual` problem, and are otherwise ignored."""

    model_config = ConfigDict(extra="allow")
    targetingKey: Label | None = None
    segment: Label | None = None


class FlagRequest(Body):
    model_config = ConfigDict(extra="ignore")
    context: FlagContext = FlagContext()


class FlagFailure(Struct, omit_defaults=True):
    errorCode: str
    errorDetails: str
    key: str | None = None


class Flags(Struct):
    flags: Annotated[list[Any], one_of(Flag, FlagFailure)]


def _failure(refusal: Refusal, key: str | None) -> FlagFailure:
    return FlagFailure(_CODES.get(refusal.code, "GENERAL"), refusal.detail, key)


def _failed(refusal: Refusal, key: str | None) -> Response:
    if refusal.status >= 500:
        raise refusal
    return Json(_failure(refusal, key), 404 if refusal.status == 404 else 400)


async def _context(request: Request) -> FlagContext:
    fields = await read_json(request)
    context = fields.get("context") if isinstance(fields, dict) else None
    if isinstance(context, dict) and context.get("targetingKey") == "":
        del context["targetingKey"]  # How several SDKs say that there is none.
    return validated(FlagRequest, fields).context


def _command(name: str, context: FlagContext, fresh_id: str | None) -> EvaluateFlag:
    return EvaluateFlag(
        name,
        unit=context.targetingKey,
        segment=context.segment,
        attributes=context.model_extra or {},
        fresh_id=fresh_id,
    )


@router.post("/{key}", **documented(FlagRequest, Flag, on_400=FlagFailure, on_404=FlagFailure))
async def evaluate_flag(request: Request, key: str) -> Response:
    """Select for `targetingKey` as a unit. Report its outcome to /feedback."""
    permitted(request, "decide", key)
    try:
        context = await _context(request)
        if not re.fullmatch(NAME_PATTERN, key):
            raise Refusal(404, "unknown_problem", "No problem can have that name.")
        if context.targetingKey is None:
            raise Refusal(400, "no_target", "context.targetingKey: name the user or conversation.")
        return Json(
            await engine_of(request).committer.call(_command(key, context, ids.decision_id()))
        )
    except Refusal as refusal:
        return _failed(refusal, key)


_BULK = documented(FlagRequest, Flags, on_400=FlagFailure)
_BULK["responses"][304] = {"description": "The flags still match If-None-Match"}


@router.post("", **_BULK)
async def evaluate_flags(request: Request) -> Response:
    """Every flag: the unit's current arm, or else the leading one. It makes no decisions."""
    key, engine = permitted(request, "decide"), engine_of(request)
    try:
        context = await _context(request)
    except Refusal as refusal:
        return _failed(refusal, None)

    def names() -> list[str]:
        with engine.database.reading() as connection:
            found = views.list_problems(connection, "", limits.BATCH_ITEMS + 1, key.problems)
        return [each.name for each in found]

    commands = [_command(name, context, None) for name in await engine.read(names)]
    if len(commands) > limits.BATCH_ITEMS:
        detail = (
            f"There are over {limits.BATCH_ITEMS:,} flags. Use a key limited to those you need."
        )
        return _failed(Refusal(400, "too_many_flags", detail), None)
    flags: list[Any] = []
    results = await engine.committer.submit(commands) if commands else []
    for command, result in zip(commands, results, strict=True):
        if isinstance(result, Refusal) and result.code in ("unavailable", "outcome_unknown"):
            raise result
        flags.append(
            _failure(result, command.problem) if isinstance(result, Refusal) else Raw(result)
        )

    body = encode(Flags(flags))
    tag = f'"{blake2b(body, digest_size=16).hexdigest()}"'
    if tag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers={"ETag": tag})
    return Json(body, headers={"ETag": tag})
