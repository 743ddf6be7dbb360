"""Replies, and errors as RFC 9457 problem details."""

from http import HTTPStatus
from typing import Any

import msgspec
from starlette.responses import Response

from regretless.core.errors import Refusal

PROBLEM_JSON = "application/problem+json"
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}

encode = msgspec.json.Encoder().encode


class ErrorReply(msgspec.Struct):
    title: str
    status: int
    code: str
    """Stable: programs may rely on it."""
    detail: str


def error_of(refusal: Refusal) -> ErrorReply:
    return ErrorReply(
        HTTPStatus(refusal.status).phrase, refusal.status, refusal.code, refusal.detail
    )


class Json(Response):
    """Takes JSON that is already encoded, or anything that msgspec can encode."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return content if type(content) is bytes else encode(content)


def refused(refusal: Refusal) -> Response:
    return Json(error_of(refusal), refusal.status, _HEADERS.get(refusal.status), PROBLEM_JSON)
