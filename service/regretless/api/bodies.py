"""Reading a JSON body, within the limits on its size and on the memory that all bodies hold."""

import asyncio
from typing import Any

import numpy as np
from pydantic_core import from_json
from starlette.requests import Request

from regretless.core import limits
from regretless.core.errors import Refusal

_SMALL_BYTES = 64 * limits.KB
_UPLOAD_SECONDS = 30
# Parsed, a body takes several times its size, so few large ones are let in at once.
_LARGE_BYTES_HELD = 24 * limits.MB


class Allowance:
    """Bytes of large bodies in this process. The gate gives a request's back when it ends."""

    held = 0


async def read_json(request: Request) -> Any:
    headers: dict[bytes, bytes] = request.scope["header_map"]
    if int(headers.get(b"content-length", 0)) > limits.BODY_BYTES:
        raise _too_large()
    if not headers.get(b"content-type", b"").lower().startswith(b"application/json"):
        # A web page can send other types to any address without the browser asking first.
        detail = "Send the body as JSON, with the header Content-Type: application/json."
        raise Refusal(415, "unsupported_media_type", detail)
    body = await _receive(request)
    if len(body) > limits.BODY_CONTAINERS and _has_too_many_containers(body):
        detail = f"A body takes at most {limits.BODY_CONTAINERS:,} arrays and objects."
        raise Refusal(413, "body_too_large", detail)
    try:
        return from_json(body.removeprefix(b"\xef\xbb\xbf"))
    except ValueError as error:
        raise Refusal(422, "invalid_json", f"The body is not valid JSON: {error}.") from None


def _has_too_many_containers(body: bytes) -> bool:
    """Parsed, "[]" takes forty times its size, so they are counted first."""
    if body.count(b"[") + body.count(b"{") <= limits.BODY_CONTAINERS:
        return False
    codes = np.frombuffer(body.replace(b"\\\\", b"").replace(b'\\"', b""), np.uint8)
    is_text = np.logical_xor.accumulate(codes == ord('"'))
    opens = (codes == ord("[")) | (codes == ord("{"))
    return int(np.count_nonzero(opens & ~is_text)) > limits.BODY_CONTAINERS


async def _receive(request: Request) -> bytes:
    message = await request.receive()
    body: bytes = message.get("body", b"")
    if not message.get("more_body") and len(body) <= _SMALL_BYTES:
        return body
    chunks, size = [], 0
    try:
        async with asyncio.timeout(_UPLOAD_SECONDS):
            while True:
                chunks.append(message.get("body", b""))
                size += len(chunks[-1])
                _hold(request, size)
                if not message.get("more_body"):
                    return b"".join(chunks)
                message = await request.receive()
    except TimeoutError:
        detail = f"The body did not arrive within {_UPLOAD_SECONDS} seconds."
        raise Refusal(408, "upload_timeout", detail) from None


def _hold(request: Request, size: int) -> None:
    if size > limits.BODY_BYTES:
        raise _too_large()
    if size > _SMALL_BYTES:
        Allowance.held += size - request.scope.get("held", 0)
        request.scope["held"] = size
        if Allowance.held > _LARGE_BYTES_HELD:
            detail = "Too many large requests are in progress. Nothing changed; try again shortly."
            raise Refusal(503, "overloaded", detail)


def _too_large() -> Refusal:
    detail = f"A body takes at most {limits.BODY_BYTES // limits.MB} MB. Send it in parts."
    return Refusal(413, "body_too_large", detail)
