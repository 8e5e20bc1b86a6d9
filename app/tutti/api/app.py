"""Put one API process together."""

import asyncio
import gc
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from time import monotonic
from urllib.parse import quote

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.routing import iter_route_contexts
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from tutti import __version__
from tutti.api import protocols
from tutti.api.auth import Authenticator
from tutti.api.dependencies import AppState
from tutti.api.errors import HttpError, problem_response
from tutti.api.messages import ApiProtocol
from tutti.api.middleware import Middleware
from tutti.api.openapi import DESCRIPTION, TuttiFastAPI
from tutti.api.protocols.native import shortcut
from tutti.api.routes import ROUTERS
from tutti.api.routes.operations import DOCS_ASSETS
from tutti.api.validation_errors import invalid_parameters
from tutti.errors import Code, TuttiError, did_you_mean, quoted
from tutti.services import Services
from tutti.serving.dispatcher import Dispatcher
from tutti.serving.memory import MemoryPool
from tutti.serving.monitoring.prometheus import PrometheusMetrics
from tutti.serving.monitoring.shared_counters import SharedCounters
from tutti.serving.warmup import warm_kernels

POLL_SECONDS = 0.25
FLUSH_SECONDS = 0.5
PRELOAD_SECONDS = 0.5
BODIES_IN_MEMORY = 4
"""Requests in flight may hold this many times the limit for one prediction's body."""

log = logging.getLogger(__name__)


def create_state(services: Services, ledger: SharedCounters) -> AppState:
    metrics = PrometheusMetrics(ledger)
    return AppState(services, Dispatcher(services, metrics), metrics)


def create_app(context: AppState, *, exposed: bool, dashboard: ASGIApp) -> Middleware:
    """`exposed` says that the socket can be reached from other machines."""
    settings, predictor = context.services.settings, context.dispatcher
    router = create_router()
    router.state.context = context
    foreign = protocols.compatible_protocols(predictor)
    for dialect in foreign:
        router.include_router(dialect.router)
    own = ApiProtocol(
        "/v1", problem_response, [shortcut(predictor)], health=re.compile("/healthz|/readyz")
    )
    return Middleware(
        router=router,
        dashboard=dashboard,
        dialects=[own, *foreign],
        gate=Authenticator(settings, predictor.registry, exposed=exposed),
        metrics=context.metrics,
        allowance=MemoryPool(BODIES_IN_MEMORY * settings.max_request_bytes),
    )


def create_router() -> FastAPI:
    router = TuttiFastAPI(
        title="Tutti",
        version=__version__,
        description=DESCRIPTION,
        openapi_url=None,
        # A proxy may add TLS or a path prefix, so the service names itself only in relative URLs.
        servers=[{"url": "."}],
        redirect_slashes=False,
        lifespan=_lifespan,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(
            (RequestValidationError, HTTPException, Exception), _raise_to_middleware
        ),
        # Its records would carry exception messages, which can quote cells.
        telemetry={"logs": False},
    )
    for each in ROUTERS:
        router.include_router(each)
    router.mount(DOCS_ASSETS, StaticFiles(packages=[("fastapi_swagger", "resources")]))
    return router


async def _raise_to_middleware(request: Request, error: Exception) -> RedirectResponse:
    """Pass every failure up to the front door, which answers in the dialect of the path.

    Only a route with a slash after it is answered here, by a redirect.
    """
    if isinstance(error, RequestValidationError):
        raise invalid_parameters(error.errors())
    if not isinstance(error, HTTPException) or error.status_code not in (404, 405):
        raise error
    path = request.scope["path"]
    routes = [route for route in iter_route_contexts(request.app.routes) if route.methods]
    if path.endswith("/") and any(route.path_regex.match(path[:-1]) for route in routes):
        last, query = quote(path.split("/")[-2]), request.scope["query_string"].decode("latin-1")
        return RedirectResponse(f"../{last}?{query}" if query else f"../{last}")
    methods = sorted({m for r in routes if r.path_regex.match(path) for m in r.methods or ()})
    if error.status_code == 405 and methods:
        allowed = ", ".join(methods)
        detail = f"{quoted(path)} takes {allowed}, but {request.method} came."
        raise HttpError(Code.METHOD_NOT_ALLOWED, detail, headers=[(b"allow", allowed.encode())])
    hint = did_you_mean(path, (route.path or "" for route in routes)) or " /docs lists the routes."
    raise TuttiError(Code.NOT_FOUND, f"There is no route {quoted(path)}.{hint}")


@asynccontextmanager
async def _lifespan(router: FastAPI) -> AsyncIterator[None]:
    predictor: Dispatcher = router.state.context.dispatcher
    tasks = [
        asyncio.create_task(_warm_up(predictor)),
        asyncio.create_task(_repeat(predictor.registry.poll, POLL_SECONDS, rest=0)),
        asyncio.create_task(_repeat(predictor.recorder.flush, FLUSH_SECONDS, rest=10)),
    ]
    yield
    await predictor.recorder.flush()
    for task in tasks:
        task.cancel()


async def _warm_up(predictor: Dispatcher) -> None:
    await warm_kernels()
    preloading = asyncio.create_task(predictor.registry.preload())
    await asyncio.wait([preloading], timeout=PRELOAD_SECONDS)
    # What exists now lives as long as the process, so the collector need never look at it again.
    gc.freeze()
    predictor.ready = True
    log.info("ready")
    predictor.services.pool.warm()
    await preloading


async def _repeat(work: Callable[[], Awaitable[None]], seconds: float, rest: float) -> None:
    """After slow work, wait `rest` times as long as it took, so that it never crowds requests."""
    while True:
        started = monotonic()
        try:
            await work()
        except Exception:
            log.exception("background work failed")
        await asyncio.sleep(max(seconds, min(10, rest * (monotonic() - started))))
