"""Assemble the ASGI application of one API process."""

from urllib.parse import quote

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.routing import iter_route_contexts
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from tutti import __version__
from tutti.api.auth import Authenticator
from tutti.api.dependencies import AppState
from tutti.api.errors import HttpError
from tutti.api.messages import ApiProtocol
from tutti.api.middleware import Middleware
from tutti.api.openapi import DESCRIPTION, TuttiFastAPI
from tutti.api.protocols import mlflow, native, open_inference
from tutti.api.routes import ROUTERS
from tutti.api.routes.operations import DOCS_ASSETS
from tutti.api.validation_errors import invalid_parameters
from tutti.errors import Code, TuttiError, did_you_mean, quoted
from tutti.services.container import Services
from tutti.serving.background import background_tasks
from tutti.serving.dispatcher import Dispatcher
from tutti.serving.memory import MemoryPool
from tutti.serving.monitoring.prometheus import PrometheusMetrics
from tutti.serving.monitoring.shared_counters import SharedCounters

BODIES_IN_MEMORY = 4
"""Requests in flight may hold this many times the limit for one prediction's body."""


def create_state(services: Services, counters: SharedCounters) -> AppState:
    """Return the process's long-lived objects. Its metrics are kept in `counters`."""
    metrics = PrometheusMetrics(counters)
    return AppState(services, Dispatcher(services, metrics), metrics)


def create_app(state: AppState, *, exposed: bool, dashboard: ASGIApp) -> Middleware:
    """Return the ASGI application. `exposed` says that other machines can reach its socket."""
    settings, dispatcher = state.services.settings, state.dispatcher
    protocols = [each.create_protocol(dispatcher) for each in (native, open_inference, mlflow)]
    router = _create_router(state, protocols)
    return Middleware(
        router=router,
        dashboard=dashboard,
        protocols=protocols,
        authenticator=Authenticator(settings, dispatcher.registry, exposed=exposed),
        metrics=state.metrics,
        memory=MemoryPool(BODIES_IN_MEMORY * settings.max_request_bytes),
    )


def _create_router(state: AppState, protocols: list[ApiProtocol]) -> FastAPI:
    router = TuttiFastAPI(
        title="Tutti",
        version=__version__,
        description=DESCRIPTION,
        openapi_url=None,
        # A proxy may add TLS or a path prefix, so the service names itself only in relative URLs.
        servers=[{"url": "."}],
        redirect_slashes=False,
        lifespan=lambda _: background_tasks(state.dispatcher),
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(
            (RequestValidationError, HTTPException, Exception), _raise_to_middleware
        ),
        # Its records would carry exception messages, which can quote cells.
        telemetry={"logs": False},
    )
    router.state.tutti = state
    for each in (*ROUTERS, *(protocol.router for protocol in protocols)):
        router.include_router(each)
    router.mount(DOCS_ASSETS, StaticFiles(packages=[("fastapi_swagger", "resources")]))
    return router


async def _raise_to_middleware(request: Request, error: Exception) -> RedirectResponse:
    """Pass a failure up to the middleware, which formats it for the path's protocol.

    Only a route with a trailing slash is answered here, by a redirect.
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
        detail = f"{quoted(path)} takes {allowed}, not {request.method}."
        raise HttpError(Code.METHOD_NOT_ALLOWED, detail, headers=[(b"allow", allowed.encode())])
    hint = did_you_mean(path, (route.path or "" for route in routes)) or " /docs lists the routes."
    raise TuttiError(Code.NOT_FOUND, f"There is no route {quoted(path)}.{hint}")
