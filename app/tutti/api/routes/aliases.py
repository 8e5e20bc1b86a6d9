"""Rollouts: aliases, their history, and the traffic that they sent."""

import asyncio
from typing import Annotated

from anyio import from_thread
from fastapi import Body, Path, Query

from tutti.api.dependencies import Actor, AppState, AppStateDep, ServicesDep
from tutti.api.parameters import Cursor, IdempotencyKey, Limit, ModelName, Reason
from tutti.api.routing import role, strict_router
from tutti.schemas.models import LIVE, Alias, AliasHistory, AliasRequest, RollbackRequest
from tutti.schemas.traffic import ModelTraffic
from tutti.services.aliases import HISTORY_SHOWN, Loader
from tutti.services.monitoring.traffic import KEPT_HOURS

router = strict_router("/v1/models/{name}", "Rollouts")

AliasName = Annotated[str, Path(examples=[LIVE])]


@router.put("/aliases/{alias}")
def set_alias(
    name: ModelName,
    alias: AliasName,
    request: Annotated[AliasRequest, Body(examples=[{"version": 1}])],
    state: AppStateDep,
    actor: Actor,
) -> Alias:
    """Point an alias at a version, perhaps with a canary and a shadow. `live` is the default."""
    return state.services.aliases.set(
        name,
        alias,
        request.route,
        force=request.force,
        from_version=request.from_version,
        actor=actor,
        reason=request.reason,
        load=_loader(state),
    )


@router.get("/aliases/{alias}", openapi_extra=role("predict"))
def get_alias(name: ModelName, alias: AliasName, services: ServicesDep) -> Alias:
    """Get the version that an alias points to."""
    return services.aliases.get(name, alias)


@router.delete("/aliases/{alias}", status_code=204)
def delete_alias(
    name: ModelName, alias: AliasName, services: ServicesDep, actor: Actor, reason: Reason = None
) -> None:
    """Remove an alias other than `live`. Its history is kept."""
    services.aliases.delete(name, alias, actor=actor, reason=reason)


@router.get("/aliases/{alias}/history")
def get_alias_history(
    name: ModelName,
    alias: AliasName,
    services: ServicesDep,
    limit: Limit = HISTORY_SHOWN,
    cursor: Cursor = None,
) -> AliasHistory:
    """List every change to an alias, newest first, with who made it and why."""
    return services.aliases.history(name, alias, limit, cursor)


@router.post("/rollback")
def roll_back(
    name: ModelName,
    state: AppStateDep,
    idempotency_key: IdempotencyKey,
    actor: Actor,
    request: Annotated[RollbackRequest, Body(default_factory=RollbackRequest)],
) -> Alias:
    """Return `live` to the version that it had before, with no canary or shadow."""
    return state.services.aliases.rollback(
        name,
        idempotency_key,
        from_version=request.from_version,
        actor=actor,
        reason=request.reason,
        load=_loader(state),
    )


@router.get("/traffic")
async def get_traffic(
    name: ModelName,
    state: AppStateDep,
    hours: Annotated[int, Query(ge=1, le=KEPT_HOURS, description="How far back to look.")] = 24,
) -> ModelTraffic:
    """Get each version's volume, latency, drift by column, and disagreement as a shadow."""
    services = state.services
    await state.dispatcher.recorder.flush()
    versions = (await asyncio.to_thread(services.catalog.current)).entry(name).artifacts
    return await asyncio.to_thread(services.traffic.report, name, versions, hours)


def _loader(state: AppState) -> Loader:
    """Let a route's thread load versions on the event loop, which owns the cache."""
    return lambda name, route: from_thread.run(state.dispatcher.registry.load, name, route)
