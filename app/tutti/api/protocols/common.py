"""How the other protocols' routes are declared.

Columns that come by position, with no names.
"""

import re
from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from tutti.api.dependencies import RawRequestDep
from tutti.api.messages import FastRoute, RawResponse
from tutti.api.routing import role
from tutti.errors import Code, TuttiError, listed
from tutti.model.model import Model

ANY_KEY = role("predict")
NO_KEY = role(None)
PARAMETER = re.compile(r"{(\w+)}")


def protocol_router(tag: str, error: type[BaseModel], **also: Any) -> APIRouter:
    refused = {"model": error, "description": "The request is refused.", **also}
    failed = {"model": error, "description": "The service cannot answer now."}
    return APIRouter(tags=[tag], responses={"4XX": refused, "5XX": failed})


def status_of(error: TuttiError) -> int:
    """Their servers answer invalid input with 400."""
    return 400 if error.code.status == 422 else error.code.status


def fast_route(
    router: APIRouter,
    route: str,
    endpoint: Callable[..., Awaitable[RawResponse]],
    body: type[BaseModel],
    **described: Any,
) -> FastRoute:
    """A POST for the front door to answer, put on the router as well so that OpenAPI has it."""

    async def forward(request: Request, call: RawRequestDep) -> Response:
        reply = await endpoint(call, *request.path_params.values())
        headers = {name.decode(): value.decode() for name, value in reply.headers}
        return Response(reply.body, reply.status, headers, reply.media_type.decode())

    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in PARAMETER.findall(route)
    ]
    content = {"application/json": {"schema": _inlined(body.model_json_schema())}}
    extra = {"parameters": parameters, "requestBody": {"required": True, "content": content}}
    router.post(route, openapi_extra=ANY_KEY | extra, **described)(forward)
    return FastRoute(route, re.compile(PARAMETER.sub("([^/]+)", route)), endpoint)


def _inlined(schema: dict[str, Any]) -> Any:
    """The schema with no references, since its definitions are not among OpenAPI's components."""
    definitions = schema.pop("$defs", {})

    def resolved(node: Any) -> Any:
        if isinstance(node, list):
            return [resolved(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return resolved(definitions[node["$ref"].rpartition("/")[2]])
        return {key: resolved(value) for key, value in node.items()}

    return resolved(schema)


def names_by_position(model: Model, width: int) -> list[str]:
    """The version's columns, or else all of its training table's but the target.

    Training leaves out identifiers and constant columns, which a client may well go on sending.
    """
    names = [column.name for column in model.encoder.columns]
    if width == len(names):
        return names
    uploaded = [name for name in model.encoder.table_columns if name != model.card.target]
    if width == len(uploaded):
        return uploaded
    raise TuttiError(
        Code.INVALID_REQUEST,
        f"A row has {width:,} unnamed values, but the model reads {len(names):,} columns: "
        f"{listed(names, 20)}. Send them in that order, or by name.",
    )
