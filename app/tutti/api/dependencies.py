"""FastAPI dependencies: the process's state, and what the middleware knows of a request."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from tutti.api.auth import Caller
from tutti.api.messages import RawRequest
from tutti.processes.pool import stop_when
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


async def _caller(request: Request) -> Caller:
    caller: Caller = request.scope["tutti.caller"]
    return caller


async def _actor(request: Request) -> str:
    return (await _caller(request)).name


async def task_slot(raw: Annotated[RawRequest, Depends(_raw_request)]) -> AsyncIterator[None]:
    """Wait for the client's turn at the child processes, and stop its work there if it leaves."""
    async with raw.memory.tasks_of[raw.client]:
        with stop_when(lambda: raw.peer.gone):
            yield


TASK_SLOT = Depends(task_slot, scope="function")
"""For a route that works in a child process. The slot is free again before the response is sent."""
AppStateDep = Annotated[AppState, Depends(_app_state)]
ServicesDep = Annotated[Services, Depends(_services)]
RawRequestDep = Annotated[RawRequest, Depends(_raw_request)]
CallerDep = Annotated[Caller, Depends(_caller)]
Actor = Annotated[str, Depends(_actor)]
"""The name of the caller's key, for services that record who made a change."""
