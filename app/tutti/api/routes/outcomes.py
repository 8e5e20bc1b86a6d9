"""After deployment: the prediction log, outcomes, live accuracy and retraining."""

import asyncio
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import Body, Depends, Query
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from tutti.api.dependencies import TASK_SLOT, Actor, AppStateDep, RawRequestDep, ServicesDep
from tutti.api.parameters import IdempotencyKey, ModelName, Reason
from tutti.api.routes.jobs import JobWaiterDep
from tutti.api.routing import role, strict_router
from tutti.api.uploads import BINARY, file_body, spooled
from tutti.schemas.datasets import ReadOptions
from tutti.schemas.jobs import Job
from tutti.schemas.outcomes import (
    MAX_KEEP_DAYS,
    Logging,
    LoggingRequest,
    ModelAccuracy,
    OutcomeCounts,
    RetrainRequest,
)
from tutti.schemas.predictions import MEDIA_TYPES

router = strict_router("/v1/models/{name}", "After deployment")


async def _flush_log(state: AppStateDep) -> None:
    """Store this process's queued rows, so that a client finds what it has just had predicted."""
    await asyncio.shield(state.dispatcher.logger.flush())


def _scratch_file(services: ServicesDep) -> Iterator[Path]:
    with services.scratch() as path:
        yield path


FLUSHED = [Depends(_flush_log)]
Days = Annotated[
    int | None, Query(ge=1, le=MAX_KEEP_DAYS, description="How far back. Default: the whole log.")
]


@router.put("/logging", openapi_extra=role("admin"))
def start_logging(
    name: ModelName,
    request: Annotated[LoggingRequest, Body(examples=[{"id_column": "order_id"}])],
    services: ServicesDep,
    actor: Actor,
) -> Logging:
    """Keep the rows and answers of the model's requests, and its shadows' answers."""
    return services.logs.start(name, request, actor)


@router.get("/logging", dependencies=FLUSHED)
def get_logging(name: ModelName, services: ServicesDep) -> Logging:
    """Get the log's settings, its size, and how many rows it has dropped."""
    return services.logs.describe(name)


@router.delete("/logging", status_code=204, openapi_extra=role("admin"))
def erase_log(name: ModelName, services: ServicesDep, actor: Actor, reason: Reason = None) -> None:
    """Stop logging, and erase the logged predictions and the outcomes."""
    services.logs.erase(name, actor, reason)


@router.get(
    "/logging/file",
    response_class=FileResponse,
    responses={200: {"content": {MEDIA_TYPES["parquet"]: BINARY}}},
    dependencies=[*FLUSHED, TASK_SLOT],
)
def download_log(
    name: ModelName,
    services: ServicesDep,
    file: Annotated[Path, Depends(_scratch_file)],
    days: Days = None,
) -> FileResponse:
    """Download the logged predictions as Parquet."""
    services.logs.export(name, days, file)
    return FileResponse(file, media_type=MEDIA_TYPES["parquet"], filename=f"{name}-log.parquet")


@router.post("/outcomes", dependencies=FLUSHED, openapi_extra=file_body())
async def add_outcomes(
    name: ModelName,
    options: Annotated[ReadOptions, Query()],
    raw: RawRequestDep,
    services: ServicesDep,
    idempotency_key: IdempotencyKey,
    actor: Actor,
) -> OutcomeCounts:
    """Store a table of ids and true targets. A later outcome for an id replaces the earlier."""
    async with spooled(raw, services) as (path, _):
        return await run_in_threadpool(
            services.outcomes.add, name, path, options, idempotency_key, actor
        )


@router.get("/accuracy", dependencies=[*FLUSHED, TASK_SLOT])
def get_accuracy(name: ModelName, services: ServicesDep, days: Days = None) -> ModelAccuracy:
    """Score each version on its outcomes, beside its scores in training and the live version."""
    return services.outcomes.accuracy(name, days)


@router.post("/retrain", status_code=202, dependencies=FLUSHED)
async def retrain(
    name: ModelName,
    request: Annotated[RetrainRequest, Body(default_factory=RetrainRequest)],
    waiter: JobWaiterDep,
    services: ServicesDep,
    idempotency_key: IdempotencyKey,
) -> Job:
    """Repeat the live version's training on newer data. By default it goes live if it is better."""
    submit = partial(services.retraining.submit, name)
    return await waiter.submit(submit, request, idempotency_key)
