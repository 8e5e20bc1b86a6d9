"""Models and their versions."""

from typing import Annotated

from fastapi import Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from tutti.api.dependencies import Actor, RawRequestDep, ServicesDep
from tutti.api.parameters import (
    PAGE_SIZE,
    Cursor,
    IdempotencyKey,
    Limit,
    ModelName,
    Reason,
    VersionNumber,
)
from tutti.api.routing import role, strict_router
from tutti.api.uploads import BINARY, file_body, spooled
from tutti.schemas.models import ImportOptions, ModelInfo, Version
from tutti.schemas.report import Report
from tutti.spec.base import Page

router = strict_router("/v1/models", "Models")

ARTIFACT = "application/octet-stream"


@router.get("", openapi_extra=role("predict"))
def list_models(
    services: ServicesDep, limit: Limit = PAGE_SIZE, cursor: Cursor = None
) -> Page[ModelInfo]:
    """List the models."""
    return services.models.page(limit, cursor)


@router.get("/{name}", openapi_extra=role("predict"))
def get_model(name: ModelName, services: ServicesDep) -> ModelInfo:
    """Get a model's versions and aliases."""
    return services.models.get(name)


@router.delete("/{name}", status_code=204, openapi_extra=role("admin"))
def delete_model(
    name: ModelName, services: ServicesDep, actor: Actor, reason: Reason = None
) -> None:
    """Delete every version, even those in use. Unlike moving an alias, this cannot be undone."""
    services.models.delete(name, actor=actor, reason=reason)


@router.get("/{name}/versions", openapi_extra=role("predict"))
def list_versions(
    name: ModelName, services: ServicesDep, limit: Limit = PAGE_SIZE, cursor: Cursor = None
) -> Page[Version]:
    """List a model's versions."""
    return services.models.versions(name, limit, cursor)


@router.post("/{name}/versions", status_code=201, openapi_extra=role("admin") | file_body())
async def import_version(
    name: ModelName,
    raw: RawRequestDep,
    response: Response,
    services: ServicesDep,
    idempotency_key: IdempotencyKey,
    actor: Actor,
    options: Annotated[ImportOptions, Query()],
) -> Version:
    """Add a file as the model's next version.

    It is an exported artifact, XGBoost's JSON or UBJSON, LightGBM's text or CatBoost's JSON.
    """
    async with spooled(raw, services) as (path, _):
        version = await run_in_threadpool(
            services.models.import_version, name, path, options, idempotency_key, actor=actor
        )
    response.headers["location"] = f"/v1/models/{version.model}/versions/{version.version}"
    return version


@router.get("/{name}/versions/{n}", openapi_extra=role("predict"))
def get_version(name: ModelName, n: VersionNumber, services: ServicesDep) -> Version:
    """Get a version's spec, columns and metrics."""
    return services.models.version(name, n)


@router.delete("/{name}/versions/{n}", status_code=204)
def delete_version(
    name: ModelName, n: VersionNumber, services: ServicesDep, actor: Actor, reason: Reason = None
) -> None:
    """Delete a version that no alias points to. Its number is never used again."""
    services.models.delete_version(name, n, actor=actor, reason=reason)


@router.get("/{name}/versions/{n}/report")
def get_report(name: ModelName, n: VersionNumber, services: ServicesDep) -> Report:
    """Get curves, importances, diversity, and the gain over the best member and a baseline."""
    return services.models.report(name, n)


@router.get(
    "/{name}/versions/{n}/artifact",
    response_class=FileResponse,
    responses={200: {"content": {ARTIFACT: BINARY}}},
    openapi_extra=role("admin"),
)
def export_version(name: ModelName, n: VersionNumber, services: ServicesDep) -> FileResponse:
    """Download a version as one file. It can hold training rows."""
    path = services.models.artifact(name, n)
    return FileResponse(path, media_type=ARTIFACT, filename=f"{name}-{n}.tutti")
