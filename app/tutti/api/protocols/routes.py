"""How the other protocols' routes are declared."""

import re
from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from tutti.api.context import TheCall
from tutti.api.exchange import Reply, Shortcut
from tutti.api.strict import role
from tutti.errors import TuttiError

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


def shortcut(
    router: APIRouter,
    route: str,
    endpoint: Callable[..., Awaitable[Reply]],
    body: type[BaseModel],
    **described: Any,
) -> Shortcut:
    """A POST for the front door to answer, put on the router as well so that OpenAPI has it."""

    async def forward(request: Request, call: TheCall) -> Response:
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
    return Shortcut(route, re.compile(PARAMETER.sub("([^/]+)", route)), endpoint)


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
