"""FastAPI dependencies, and the parameters that several routes share."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Header, Path, Query, Request

from tutti.api.messages import RawRequest
from tutti.services.container import Services
from tutti.serving.dispatcher import Dispatcher
from tutti.serving.monitoring.prometheus import PrometheusMetrics


@dataclass
class AppState:
    """One API process's long-lived parts."""

    services: Services
    dispatcher: Dispatcher
    metrics: PrometheusMetrics
    closing: bool = False
    """Set when the process is asked to stop, so that requests that wait for a job return."""


# These are coroutines only so that FastAPI does not hand each of them to a thread.
async def _app_state(request: Request) -> AppState:
    state: AppState = request.app.state.tutti
    return state


async def _services(request: Request) -> Services:
    return (await _app_state(request)).services


async def _raw_request(request: Request) -> RawRequest:
    raw: RawRequest = request.scope["tutti.request"]
    return raw


async def _idempotency_key(
    request: Request,
    idempotency_key: Annotated[
        str | None,
        Header(max_length=200, description="Repeating it replays the first response."),
    ] = None,
) -> str | None:
    """Return the key, scoped to its caller. The standard quotes it; most clients do not."""
    key = (idempotency_key or "").strip('"')
    return f"{request.scope['tutti.caller'].id}:{key}" if key else None


async def _actor(request: Request) -> str:
    name: str = request.scope["tutti.caller"].name
    return name


AppStateDep = Annotated[AppState, Depends(_app_state)]
ServicesDep = Annotated[Services, Depends(_services)]
RawRequestDep = Annotated[RawRequest, Depends(_raw_request)]
IdempotencyKey = Annotated[str | None, Depends(_idempotency_key)]
Actor = Annotated[str, Depends(_actor)]
"""The name of the caller's key, for services that record who made a change."""

Limit = Annotated[int, Query(ge=1, le=1_000, description="How many items a page holds.")]
Cursor = Annotated[str | None, Query(description="The `next` of the page before.")]
Id = Annotated[str, Path(alias="id")]
ModelName = Annotated[str, Path(description="The model's name.", examples=["penguins"])]
VersionNumber = Annotated[
    int, Path(ge=1, lt=2**31, description="The version's number.", examples=[1])
]
PAGE_SIZE = 100
