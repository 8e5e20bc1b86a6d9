"""Health, metrics and the API's own description."""

import asyncio
from contextlib import suppress
from typing import Literal

from fastapi import Request
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from tutti import __version__
from tutti.api.dependencies import AppStateDep
from tutti.api.routing import role, strict_router
from tutti.errors import Code, TuttiError
from tutti.serving.monitoring.drift_metrics import drift_metrics
from tutti.serving.monitoring.log_metrics import log_metrics
from tutti.spec.base import Response

router = strict_router("", "Operations")

DOCS_ASSETS = "/docs/assets"


class Health(Response):
    """The service's state and release."""

    status: Literal["ok", "degraded"] = "ok"
    version: str = __version__


@router.get("/healthz", openapi_extra=role(None))
async def check_health() -> Health:
    """Check that the process is alive."""
    return Health()


@router.get("/readyz", openapi_extra=role(None))
async def check_readiness(state: AppStateDep) -> Health:
    """Check that predictions can be served. 'degraded' means from memory: the database is down."""
    registry = state.dispatcher.registry
    if state.closing:
        raise TuttiError(Code.UNAVAILABLE, "The service is shutting down.")
    if not state.dispatcher.ready:
        raise TuttiError(Code.UNAVAILABLE, "The service is starting. Try again shortly.")
    if not registry.connected and not registry.cache.names():
        raise TuttiError(Code.UNAVAILABLE, "The database does not answer, and no model is loaded.")
    return Health(status="ok" if registry.connected else "degraded")


@router.get("/metrics", response_class=PlainTextResponse, openapi_extra=role("predict"))
async def get_metrics(state: AppStateDep) -> PlainTextResponse:
    """Get Prometheus metrics, summed over this service's API processes."""
    jobs, stored = None, []
    if state.dispatcher.registry.connected:
        with suppress(TuttiError):
            jobs = await asyncio.to_thread(state.services.jobs.counts)
            stored = await asyncio.to_thread(log_metrics, state.services.outcomes)
            await state.dispatcher.recorder.flush()
            stored += await asyncio.to_thread(drift_metrics, state.services.traffic)
    text = await asyncio.to_thread(state.metrics.exposition, jobs, stored)
    return PlainTextResponse(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/openapi.json", include_in_schema=False, openapi_extra=role("predict"))
def get_openapi(request: Request) -> JSONResponse:
    """Get the OpenAPI document."""
    return JSONResponse(request.app.openapi())


@router.get("/docs", include_in_schema=False, openapi_extra=role("predict"))
async def get_docs() -> HTMLResponse:
    """Get Swagger UI, with its files served from here."""
    return get_swagger_ui_html(
        openapi_url="./openapi.json",
        title="Tutti API",
        swagger_js_url=f".{DOCS_ASSETS}/swagger-ui-bundle.js",
        swagger_css_url=f".{DOCS_ASSETS}/swagger-ui.css",
        swagger_favicon_url=f".{DOCS_ASSETS}/favicon-32x32.png",
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
    )
