"""What the Open Inference Protocol and MLflow's share: routes, statuses and unnamed columns."""

from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel

from tutti.api.messages import PATH_PARAMETER, FastRoute, RawResponse
from tutti.api.routing import described_only, role
from tutti.errors import Code, TuttiError, listed
from tutti.model.model import Model

ANY_KEY = role("predict")
NO_KEY = role(None)


def protocol_router(tag: str, error: type[BaseModel], **also: Any) -> APIRouter:
    """Return a router whose errors OpenAPI describes as `error`. Any valid key may use it."""
    refused = {"model": error, "description": "The request is refused.", **also}
    failed = {"model": error, "description": "The service cannot answer now."}
    return APIRouter(tags=[tag], responses={"4XX": refused, "5XX": failed})


def status_of(error: TuttiError) -> int:
    """Return an error's status in these protocols, which answer invalid input with 400."""
    return 400 if error.code.status == 422 else error.code.status


def fast_route(
    router: APIRouter,
    route: str,
    endpoint: Callable[..., Awaitable[RawResponse]],
    body: type[BaseModel],
    **described: Any,
) -> FastRoute:
    """Return a fast route, and describe it on `router` for OpenAPI."""

    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in PATH_PARAMETER.findall(route)
    ]
    content = {"application/json": {"schema": _inlined(body.model_json_schema())}}
    extra = {"parameters": parameters, "requestBody": {"required": True, "content": content}}
    router.post(route, openapi_extra=ANY_KEY | extra, **described)(described_only)
    return FastRoute.at(route, endpoint)


def _inlined(schema: dict[str, Any]) -> Any:
    """Return the schema with references expanded, as they are not among OpenAPI's components."""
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
    """Return names for `width` unnamed columns: the model's, or its table's without the target.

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
