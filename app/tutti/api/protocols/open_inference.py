"""The Open Inference Protocol (KServe V2) over HTTP, under /v2."""

import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Response

from tutti import __version__
from tutti.api.compression import inflate_on_thread
from tutti.api.dependencies import AppState, AppStateDep
from tutti.api.messages import ApiProtocol, FastRoute, RawRequest, RawResponse, dump_json
from tutti.api.protocols import schemas
from tutti.api.protocols.common import ANY_KEY, NO_KEY, fast_route, protocol_router, status_of
from tutti.api.protocols.schemas import ModelMetadata, ModelReadiness, ServerHealth, TensorMetadata
from tutti.api.protocols.tensor_request import TensorRequest, label_datatype, output_widths
from tutti.api.routes.operations import check_readiness
from tutti.api.uploads import BINARY
from tutti.errors import Code, TuttiError
from tutti.serving.dispatcher import Dispatcher
from tutti.serving.registry import ResolvedVersion

MODEL = "/v2/models/{name}"
VERSION = MODEL + "/versions/{version}"
INPUT_DATATYPES = {"number": "FP64", "boolean": "BOOL"}


def create_protocol(dispatcher: Dispatcher) -> ApiProtocol:
    """Return the routes under /v2."""
    router = protocol_router("Open Inference Protocol", schemas.InferenceError)

    async def live(name: str) -> ResolvedVersion:
        return await dispatcher.resolve(name, None)

    async def chosen(name: str, version: str) -> ResolvedVersion:
        return await dispatcher.resolve(name, version)

    _add_server_routes(router, dispatcher)
    fast_routes = [
        _add_model_routes(router, dispatcher, "model", MODEL, live),
        _add_model_routes(router, dispatcher, "version", VERSION, chosen),
    ]
    return ApiProtocol(
        "/v2", error_response, fast_routes, router, health=re.compile("/v2/health/(live|ready)")
    )


async def infer(
    dispatcher: Dispatcher, request: RawRequest, name: str, version: str | None = None
) -> RawResponse:
    """Answer `POST .../infer`, for the live version unless one is named."""
    body = await request.read(dispatcher.limits.max_request_bytes)
    resolved = await dispatcher.resolve(name, version)
    if (coding := request.headers.get(b"content-encoding", b"identity").lower()) != b"identity":
        body = await inflate_on_thread(dispatcher, request, name, body, coding)
    tensors = TensorRequest(dispatcher, resolved, body, request.headers)
    return await dispatcher.predict(
        request, resolved, tensors.encode, tensors.render, rows=tensors.rows, size=len(body)
    )


def error_response(error: TuttiError) -> RawResponse:
    """Return an error as the protocol formats it."""
    return RawResponse(dump_json({"error": error.detail}), status=status_of(error))


def _add_server_routes(router: APIRouter, dispatcher: Dispatcher) -> None:
    @router.get("/v2", openapi_extra=ANY_KEY)
    @router.get("/v2/", include_in_schema=False)
    async def server_metadata() -> schemas.ServerMetadata:
        extensions = ["binary_tensor_data", "model_repository"]
        return schemas.ServerMetadata(name="tutti", version=__version__, extensions=extensions)

    @router.get("/v2/health/live", openapi_extra=NO_KEY)
    async def server_live(state: AppStateDep) -> ServerHealth:
        return await _health(state)

    @router.get("/v2/health/ready", openapi_extra=NO_KEY, responses={503: {"model": ServerHealth}})
    async def server_ready(state: AppStateDep, response: Response) -> ServerHealth:
        health = await _health(state)
        response.status_code = 200 if health.ready else 503
        return health

    @router.post("/v2/repository/index", openapi_extra=ANY_KEY)
    async def repository_index() -> list[schemas.RepositoryEntry]:
        """Every stored version. Each is ready, since a version is loaded when it is asked for."""
        await dispatcher.registry.sync()
        return [
            schemas.RepositoryEntry(name=name, version=str(version))
            for name, listing in dispatcher.registry.catalog.models.items()
            for version in listing.artifacts
        ]

    @router.post("/v2/repository/models/{name}/load", openapi_extra=ANY_KEY)
    async def load_model(name: str) -> ModelReadiness:
        """Bring the live version into memory ahead of its first request."""
        await dispatcher.resolve(name, None)
        return ModelReadiness(name=name, ready=True)

    @router.post("/v2/repository/models/{name}/unload", include_in_schema=False)
    async def unload_model(name: str) -> None:
        raise TuttiError(
            Code.BAD_REQUEST,
            "A stored model is always served, and leaves memory by itself when room is needed. "
            "To withdraw it, call DELETE /v1/models/{name}.",
        )


def _add_model_routes(
    router: APIRouter,
    dispatcher: Dispatcher,
    subject: str,
    path: str,
    resolve: Callable[..., Awaitable[ResolvedVersion]],
) -> FastRoute:
    @router.get(f"{path}/ready", name=f"{subject}_ready", openapi_extra=ANY_KEY)
    async def ready(resolved: Annotated[ResolvedVersion, Depends(resolve)]) -> ModelReadiness:
        return ModelReadiness(name=resolved.name, ready=True)

    @router.get(path, name=f"{subject}_metadata", openapi_extra=ANY_KEY)
    async def metadata(resolved: Annotated[ResolvedVersion, Depends(resolve)]) -> ModelMetadata:
        await dispatcher.registry.sync()
        versions = dispatcher.registry.catalog.entry(resolved.name).artifacts
        return _metadata(resolved, [str(version) for version in versions])

    return fast_route(
        router,
        f"{path}/infer",
        partial(infer, dispatcher),
        schemas.InferenceRequest,
        name=f"{subject}_infer",
        description="Tensors may be JSON or binary, and the body gzip or deflate.",
        response_model=schemas.InferenceResponse,
        responses={200: {"content": {"application/octet-stream": BINARY}}},
    )


async def _health(state: AppState) -> ServerHealth:
    try:
        await check_readiness(state)
    except TuttiError:
        return ServerHealth(live=True, ready=False)
    return ServerHealth(live=True, ready=True)


def _metadata(resolved: ResolvedVersion, versions: list[str]) -> ModelMetadata:
    card = resolved.model.card
    inputs = [
        TensorMetadata(name=c.name, datatype=INPUT_DATATYPES.get(c.type, "BYTES"), shape=[-1, 1])
        for c in resolved.model.encoder.columns
    ]
    outputs = [
        TensorMetadata(
            name=name,
            datatype=label_datatype(card) if name == "predict" else "FP64",
            shape=[-1, width],
        )
        for name, width in output_widths(card).items()
    ]
    properties: dict[str, str] = {"task": card.task}
    if card.task == "classification":
        properties["classes"] = dump_json(card.classes).decode()
    if card.quantiles:
        properties["quantiles"] = dump_json(card.quantiles).decode()
    return ModelMetadata(
        name=resolved.name,
        versions=versions,
        platform="tutti_ensemble",
        inputs=inputs,
        outputs=outputs,
        properties=properties,
    )
