"""The log, streamed."""

from collections.abc import AsyncIterator
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from regretless.api.openapi import documented
from regretless.api.routes.parameters import Filters, Readable
from regretless.api.state import engine_of
from regretless.reports.log import Format, log_chunks

router = APIRouter(tags=["Looking"])

_MEDIA_TYPES = {"jsonl": "application/x-ndjson", "csv": "text/csv"}
_DOCUMENTED = documented(errors=["unknown_problem"])
_DOCUMENTED["responses"][200] = {
    "content": {each: {"schema": {"type": "string"}} for each in _MEDIA_TYPES.values()}
}


@router.get("/problems/{name}/decisions", response_class=StreamingResponse, **_DOCUMENTED)
async def export_decisions(
    request: Request,
    name: Readable,
    window: Filters,
    file_format: Annotated[Format, Query(alias="format")] = "jsonl",
    order: Literal["oldest", "newest"] = "oldest",
    limit: Annotated[int | None, Query(ge=1, le=10**12)] = None,
    settings: Annotated[bool, Query(description="Put the problem's in the first record")] = False,
) -> Response:
    """One record for each decision, in order of time.

    If the export fails midway, the connection is dropped, so a partial file never looks complete.
    """
    engine = engine_of(request)
    newest_first = order == "newest"
    chunks = log_chunks(engine.database, name, window, file_format, newest_first, limit, settings)
    # Read the first chunk now, so that a refusal is raised before the status 200 is sent.
    header = await engine.read(lambda: next(chunks))

    async def stream() -> AsyncIterator[bytes]:
        yield header
        while (chunk := await engine.read(lambda: next(chunks, None))) is not None:
            yield chunk

    headers = {
        "Content-Disposition": f'attachment; filename="{name}.{file_format}"',
        "X-Content-Type-Options": "nosniff",
    }
    return StreamingResponse(stream(), headers=headers, media_type=_MEDIA_TYPES[file_format])
