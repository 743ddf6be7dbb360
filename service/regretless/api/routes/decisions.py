"""Select and feedback, singly and in batches, and restoring them from the log."""

import asyncio
import time
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from msgspec import Raw, Struct
from pydantic import Field, PlainValidator

from regretless.api.access import permitted, require
from regretless.api.bodies import read_json
from regretless.api.error_codes import OF_A_WRITE
from regretless.api.openapi import documented, one_of
from regretless.api.responses import ErrorReply, Json, error_of
from regretless.api.state import engine_of
from regretless.core import limits
from regretless.core.errors import Refusal
from regretless.core.schemas.fields import Body
from regretless.core.schemas.log_records import LogRecord
from regretless.core.schemas.replies import FeedbackReply, SelectReply
from regretless.core.schemas.requests import FeedbackRequest, SelectRequest
from regretless.core.schemas.validation import validated
from regretless.engine.commands import Command, Feedback, Restore, Select
from regretless.store.keys import Key

router = APIRouter(tags=["Deciding"])

_SECONDS_BETWEEN_PAUSES = 0.005
_Size = Field(max_length=limits.BATCH_ITEMS)
_ERRORS = (
    *OF_A_WRITE,
    "unknown_problem",
    "unknown_arm",
    "unexpected_context",
    "too_many_segments",
    "decision_conflict",
)
_SELECT_ERRORS = (*_ERRORS, "no_eligible_arms", "shares_infeasible")
_FEEDBACK_ERRORS = (
    *_ERRORS,
    "unknown_decision",
    "feedback_conflict",
    "wrong_outcome",
    "unknown_metric",
    "out_of_range",
    "arm_not_observed",
    "event_id_required",
    "too_many_events",
    "history_unsupported",
)


def _unchecked(item: type[Body]) -> PlainValidator:
    """Documents the items' shape but accepts any. Each is validated later, so it fails alone."""
    return PlainValidator(lambda fields: fields, json_schema_input_type=item)


class SelectBatch(Body):
    requests: Annotated[list[Annotated[Any, _unchecked(SelectRequest)]], _Size]


class FeedbackBatch(Body):
    requests: Annotated[list[Annotated[Any, _unchecked(FeedbackRequest)]], _Size]


class RestoreBatch(Body):
    requests: Annotated[list[Annotated[Any, _unchecked(LogRecord)]], _Size]


class FailedItem(Struct):
    error: ErrorReply


class SelectBatchReply(Struct):
    results: Annotated[list[Any], one_of(SelectReply, FailedItem)]
    failed: int


class FeedbackBatchReply(Struct):
    results: Annotated[list[Any], one_of(FeedbackReply, FailedItem)]
    failed: int


def _select(key: Key, fields: Any) -> Command:
    body = validated(SelectRequest, fields)
    require(key, "decide", body.problem)
    return Select.of(body)


def _feedback(key: Key, fields: Any) -> Command:
    body = validated(FeedbackRequest, fields)
    # Only an admin may report a round that had no select, because such rounds could teach a learner
    # anything, in any quantity.
    require(key, "decide" if body.round_id is None else "admin", body.problem)
    return Feedback.of(body)


def _restore(key: Key, fields: Any) -> Command:
    record = validated(LogRecord, fields)
    require(key, "admin", record.problem)
    return Restore.of(record)


@router.post("/select", **documented(SelectRequest, SelectReply, _SELECT_ERRORS))
async def select(request: Request) -> Response:
    """Choose an arm. The decision is on disk before the reply is sent."""
    command = _select(permitted(request, "decide"), await read_json(request))
    return Json(await engine_of(request).committer.call(command))


@router.post("/feedback", **documented(FeedbackRequest, FeedbackReply, _FEEDBACK_ERRORS))
async def feedback(request: Request) -> Response:
    """Report an outcome. Sending it again is safe."""
    command = _feedback(permitted(request, "decide"), await read_json(request))
    return Json(await engine_of(request).committer.call(command))


@router.post("/select/batch", **documented(SelectBatch, SelectBatchReply, OF_A_WRITE))
async def select_batch(request: Request) -> Response:
    """Up to 10,000 selects, over any problems. One bad item fails alone."""
    return await _batch(request, SelectBatch, _select)


@router.post("/feedback/batch", **documented(FeedbackBatch, FeedbackBatchReply, OF_A_WRITE))
async def feedback_batch(request: Request) -> Response:
    """Up to 10,000 outcomes. Each problem's are learned in the order sent."""
    return await _batch(request, FeedbackBatch, _feedback)


@router.post("/restore/batch", **documented(RestoreBatch, FeedbackBatchReply, OF_A_WRITE))
async def restore_batch(request: Request) -> Response:
    """Up to 10,000 records of a log, each put back as the decision that it was."""
    permitted(request, "admin")
    return await _batch(request, RestoreBatch, _restore)


async def _batch(
    request: Request,
    envelope: type[SelectBatch | FeedbackBatch | RestoreBatch],
    command_for: Callable[[Key, Any], Command],
) -> Response:
    key = permitted(request, "decide")
    items: list[Any] = validated(envelope, await read_json(request)).requests
    resumed = time.monotonic()
    for index, fields in enumerate(items):
        try:
            items[index] = command_for(key, fields)
        except Refusal as refusal:
            items[index] = FailedItem(error_of(refusal))
        if time.monotonic() > resumed + _SECONDS_BETWEEN_PAUSES:
            await asyncio.sleep(0)
            resumed = time.monotonic()

    places = [index for index, item in enumerate(items) if type(item) is not FailedItem]
    failed = len(items) - len(places)
    if places:
        results = await engine_of(request).committer.submit([items[index] for index in places])
        for index, result in zip(places, results, strict=True):
            is_refused = type(result) is Refusal
            items[index] = FailedItem(error_of(result)) if is_refused else Raw(result)
            failed += is_refused
    return Json({"results": items, "failed": failed})
