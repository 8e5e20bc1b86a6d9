"""What routes are given, and the parameters that recur."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Header, Path, Query, Request

from tutti.api.exchange import Call
from tutti.api.predictor import Predictor
from tutti.api.watching.metrics import Metrics
from tutti.services import Services


@dataclass
class Context:
    """One API process's long-lived parts."""

    services: Services
    predictor: Predictor
    metrics: Metrics
    closing: bool = False
    """Set when the process is asked to stop, so that those who wait on a job are let go."""


def context_of(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


# These are coroutines only so that FastAPI does not hand each of them to a thread.
async def _context(request: Request) -> Context:
    return context_of(request)


async def _services(request: Request) -> Services:
    return context_of(request).services


async def _call(request: Request) -> Call:
    call: Call = request.scope["tutti.call"]
    return call


async def _once(
    request: Request,
    idempotency_key: Annotated[
        str | None,
        Header(max_length=200, description="Repeating it replays the first answer."),
    ] = None,
) -> str | None:
    """Each caller has keys of its own. The standard quotes them; most clients do not."""
    key = (idempotency_key or "").strip('"')
    return f"{request.scope['tutti.caller'].id}:{key}" if key else None


async def _actor(request: Request) -> str:
    name: str = request.scope["tutti.caller"].name
    return name


TheContext = Annotated[Context, Depends(_context)]
TheServices = Annotated[Services, Depends(_services)]
TheCall = Annotated[Call, Depends(_call)]
Once = Annotated[str | None, Depends(_once)]
Actor = Annotated[str, Depends(_actor)]
"""The name of the caller's key, for services that record who made a change."""

Limit = Annotated[int, Query(ge=1, le=1_000, description="How many items a page holds.")]
Cursor = Annotated[str | None, Query(description="The `next` of the page before.")]
Id = Annotated[str, Path(alias="id")]
Name = Annotated[str, Path(description="The model's name.", examples=["penguins"])]
Number = Annotated[int, Path(ge=1, lt=2**31, description="The version's number.", examples=[1])]
PAGE = 100
