"""Rollouts: aliases, their history, and the traffic that they sent."""

import asyncio
from typing import Annotated

from fastapi import Body, Path, Query

from tutti.api.context import Name, Once, TheContext, TheServices
from tutti.api.strict import role, strict_router
from tutti.errors import Code, TuttiError
from tutti.services.traffic import KEPT_HOURS
from tutti.spec.base import Page
from tutti.spec.models import LIVE, Alias, Route
from tutti.spec.traffic import ModelTraffic

router = strict_router("/v1/models/{name}", "Rollouts")

AliasName = Annotated[str, Path(examples=[LIVE])]


@router.put("/aliases/{alias}")
async def set_alias(
    name: Name,
    alias: AliasName,
    route: Annotated[Route, Body(examples=[{"version": 1}])],
    context: TheContext,
) -> Alias:
    """Point an alias at a version, perhaps with a canary and a shadow. `live` is the default."""
    try:
        # A version that cannot be loaded must not be promoted.
        for version in [route.version, *([route.canary.version] if route.canary else [])]:
            await context.predictor.resolve(name, str(version))
    except TuttiError as error:
        if error.code is not Code.NOT_FOUND:
            raise
    return await asyncio.to_thread(context.services.aliases.set, name, alias, route)


@router.get("/aliases/{alias}", openapi_extra=role("predict"))
def get_alias(name: Name, alias: AliasName, services: TheServices) -> Alias:
    return services.aliases.get(name, alias)


@router.delete("/aliases/{alias}", status_code=204)
def delete_alias(name: Name, alias: AliasName, services: TheServices) -> None:
    services.aliases.delete(name, alias)


@router.get("/aliases/{alias}/history")
def get_alias_history(name: Name, alias: AliasName, services: TheServices) -> Page[Alias]:
    """Where the alias has pointed, newest first."""
    return Page[Alias](items=services.aliases.history(name, alias))


@router.post("/rollback")
def roll_back(name: Name, services: TheServices, once: Once) -> Alias:
    """Step `live` back through its history."""
    return services.aliases.rollback(name, once)


@router.get("/traffic")
async def get_traffic(
    name: Name,
    context: TheContext,
    hours: Annotated[int, Query(ge=1, le=KEPT_HOURS, description="How far back to look.")] = 24,
) -> ModelTraffic:
    """For each version: volume, latency, drift by column, and disagreement as a shadow."""
    services = context.services
    await context.predictor.recorder.flush()
    versions = (await asyncio.to_thread(services.directory.current)).listing(name).artifacts
    return await asyncio.to_thread(services.traffic.report, name, versions, hours)
