"""The OpenAPI document. Routes read and write their own JSON, so they declare its shapes here."""

from typing import Any

import msgspec
from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from regretless.api.responses import PROBLEM_JSON, ErrorReply

_REFERENCE = "#/components/schemas/{}"
_bodies: list[type[BaseModel]] = []
_replies: list[type] = [ErrorReply]


def _content(shape: type, media_type: str = "application/json") -> dict[str, Any]:
    return {"content": {media_type: {"schema": {"$ref": _REFERENCE.format(shape.__name__)}}}}


def one_of(*shapes: type) -> msgspec.Meta:
    """Marks a list whose items have any of these shapes."""
    _replies.extend(shape for shape in shapes if shape not in _replies)
    references = [{"$ref": _REFERENCE.format(shape.__name__)} for shape in shapes]
    return msgspec.Meta(extra_json_schema={"items": {"anyOf": references}})


def documented(
    body: type[BaseModel] | None = None, reply: type | None = None, **others: type
) -> dict[str, Any]:
    """Keyword arguments for a route. `on_201=Shape` declares the reply of another status."""
    shapes = {name.removeprefix("on_"): shape for name, shape in others.items()}
    shapes |= {"200": reply} if reply else {}
    _replies.extend(shape for shape in shapes.values() if shape not in _replies)
    responses = {int(status): _content(shape) for status, shape in shapes.items()}
    refusal = {"description": "Refused; see `code`", **_content(ErrorReply, PROBLEM_JSON)}
    extra = {"requestBody": {"required": True, **_content(body)}} if body else None
    if body and body not in _bodies:
        _bodies.append(body)
    return {"responses": {**responses, "4XX": refusal, "5XX": refusal}, "openapi_extra": extra}


def document(app: FastAPI) -> dict[str, Any]:
    spec = get_openapi(title=app.title, version=app.version, summary=app.summary, routes=app.routes)
    models = [(body, "validation") for body in _bodies]
    _, bodies = models_json_schema(models, ref_template=_REFERENCE.format("{model}"))  # type: ignore[arg-type]
    _, replies = msgspec.json.schema_components(_replies, ref_template=_REFERENCE.format("{name}"))
    components = spec.setdefault("components", {})
    components["schemas"] = components.get("schemas", {}) | bodies["$defs"] | replies
    components["securitySchemes"] = {
        "bearer": {"type": "http", "scheme": "bearer"},
        "header": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
    }
    spec["security"] = [{"bearer": []}, {"header": []}]
    return spec
