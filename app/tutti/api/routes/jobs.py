"""Jobs of every kind: submitting them, and following them to their end."""

import asyncio
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from time import monotonic
from typing import Annotated, TypeVar

from fastapi import Body, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from tutti.api.dependencies import (
    PAGE_SIZE,
    Actor,
    AppState,
    AppStateDep,
    Cursor,
    Id,
    IdempotencyKey,
    Limit,
    RawRequestDep,
    ServicesDep,
)
from tutti.api.examples import ANALYSIS, BATCH, TRAINING
from tutti.api.openapi import SCHEMAS
from tutti.api.routing import strict_router
from tutti.errors import TuttiError
from tutti.processes.pool import stop_when
from tutti.schemas.analyses import AnalysisRequest
from tutti.schemas.jobs import BatchRequest, Job, JobKind, JobStatus
from tutti.schemas.training import TrainingRequest
from tutti.spec.base import Page

router = strict_router("/v1", "Jobs")

T = TypeVar("T")

EVENTS = "text/event-stream"
EVENT = {
    "type": "object",
    "properties": {
        "data": {
            "type": "string",
            "contentMediaType": "application/json",
            "contentSchema": {"$ref": SCHEMAS + Job.__name__},
        }
    },
}
QUIET_SECONDS = 10
"""How long a stream may say nothing, lest a proxy take it for dead."""


@dataclass(frozen=True)
class JobWaiter:
    """Answers with a job, once it has ended or the client has waited as long as it wanted to."""

    request: Request
    response: Response
    context: AppStateDep
    call: RawRequestDep
    actor: Actor
    wait: Annotated[float, Query(ge=0, le=300, description="Seconds to wait for its end.")] = 0

    async def submit(
        self, submit: Callable[[T, str | None, str], Job], order: T, once: IdempotencyKey
    ) -> Job:
        with stop_when(lambda: self.call.peer.gone):
            job = await run_in_threadpool(submit, order, once, self.actor)
        self.response.headers["location"] = f"/v1/jobs/{job.id}"
        return await self.follow(job.id) if self.wait else job

    async def follow(self, job_id: str) -> Job:
        started, context = monotonic(), self.context
        job = await _get_job(context, job_id)
        while (
            not (job.ended or context.closing) and (left := started + self.wait - monotonic()) > 0
        ):
            await asyncio.sleep(min(left, _poll_interval(started)))
            if await self.request.is_disconnected():
                break
            job = await _get_job(context, job_id)
        return job


JobWaiterDep = Annotated[JobWaiter, Depends()]


@router.post("/jobs", status_code=202)
async def train(
    request: Annotated[TrainingRequest, Body(examples=[TRAINING])],
    follower: JobWaiterDep,
    services: ServicesDep,
    once: IdempotencyKey,
) -> Job:
    """Train an ensemble and publish it as a model's next version."""
    return await follower.submit(services.jobs.train, request, once)


@router.post("/batches", status_code=202)
async def score_dataset(
    request: Annotated[BatchRequest, Body(examples=[BATCH])],
    follower: JobWaiterDep,
    services: ServicesDep,
    once: IdempotencyKey,
) -> Job:
    """Score a stored dataset. The job's `result.dataset` has a row for each of its rows."""
    return await follower.submit(services.jobs.batch, request, once)


@router.post("/analyses", status_code=202)
async def analyse(
    request: Annotated[AnalysisRequest, Body(discriminator="kind", examples=[ANALYSIS])],
    follower: JobWaiterDep,
    services: ServicesDep,
    once: IdempotencyKey,
) -> Job:
    """Study a dataset or some versions. The job's `result` holds the answer."""
    return await follower.submit(services.jobs.analyse, request, once)


@router.get("/jobs")
def list_jobs(
    services: ServicesDep,
    limit: Limit = PAGE_SIZE,
    cursor: Cursor = None,
    status: JobStatus | None = None,
    kind: JobKind | None = None,
    model: str | None = None,
) -> Page[Job]:
    return services.jobs.page(limit, cursor, status=status, kind=kind, model=model)


@router.get("/jobs/{id}")
async def get_job(job_id: Id, follower: JobWaiterDep) -> Job:
    return await follower.follow(job_id)


@router.get(
    "/jobs/{id}/events",
    response_class=StreamingResponse,
    responses={200: {"content": {EVENTS: {"schema": EVENT}}}},
)
async def follow_job(job_id: Id, context: AppStateDep) -> StreamingResponse:
    """Server-sent events. Each one's data is the whole job; the stream ends when the job does."""
    headers = {"cache-control": "no-store", "x-accel-buffering": "no"}
    events = _events(context, await _get_job(context, job_id))
    return StreamingResponse(events, media_type=EVENTS, headers=headers)


@router.post("/jobs/{id}/cancel")
def cancel_job(job_id: Id, services: ServicesDep) -> Job:
    return services.jobs.cancel(job_id)


async def _get_job(context: AppState, job_id: str) -> Job:
    """Whoever hears that a version is published may ask it for a prediction at once."""
    job = await asyncio.to_thread(context.services.jobs.get, job_id)
    if job.kind == "training" and job.status == "succeeded":
        await context.dispatcher.registry.sync(job.model)
    return job


def _poll_interval(started: float) -> float:
    """Look often at a short job and seldom at a long one: a twentieth of the wait so far."""
    return min(0.25, max(0.015, (monotonic() - started) / 20))


async def _events(context: AppState, job: Job) -> AsyncIterator[str]:
    started = said_at = monotonic()
    said = None
    while True:
        if job != said:
            said, said_at = job, monotonic()
            yield f"data: {job.model_dump_json()}\n\n"
        elif monotonic() - said_at > QUIET_SECONDS:
            said_at = monotonic()
            yield ": waiting\n\n"
        if job.ended or context.closing:
            return
        await asyncio.sleep(_poll_interval(started))
        try:
            job = await _get_job(context, job.id)
        except TuttiError:
            # The status has been sent. A client that reconnects is told what is wrong.
            return
