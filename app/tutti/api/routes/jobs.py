"""Jobs of every kind: submitting them, and following them to their end."""

import asyncio
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from time import monotonic
from typing import Annotated, TypeVar

from fastapi import Body, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from tutti.api.context import (
    PAGE,
    Actor,
    Context,
    Cursor,
    Id,
    Limit,
    Once,
    TheCall,
    TheContext,
    TheServices,
)
from tutti.api.examples import ANALYSIS, BATCH, TRAINING
from tutti.api.openapi import SCHEMAS
from tutti.api.strict import strict_router
from tutti.errors import TuttiError
from tutti.processes.pool import stop_when
from tutti.spec.analyses import AnalysisRequest
from tutti.spec.base import Page
from tutti.spec.jobs import BatchRequest, Job, JobKind, Status
from tutti.spec.training import TrainingRequest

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
class Follower:
    """Answers with a job, once it has ended or the client has waited as long as it wanted to."""

    request: Request
    response: Response
    context: TheContext
    call: TheCall
    actor: Actor
    wait: Annotated[float, Query(ge=0, le=300, description="Seconds to wait for its end.")] = 0

    async def submit(
        self, submit: Callable[[T, str | None, str], Job], order: T, once: Once
    ) -> Job:
        with stop_when(lambda: self.call.peer.gone):
            job = await run_in_threadpool(submit, order, once, self.actor)
        self.response.headers["location"] = f"/v1/jobs/{job.id}"
        return await self.follow(job.id) if self.wait else job

    async def follow(self, job_id: str) -> Job:
        started, context = monotonic(), self.context
        job = await _look(context, job_id)
        while (
            not (job.ended or context.closing) and (left := started + self.wait - monotonic()) > 0
        ):
            await asyncio.sleep(min(left, _pause(started)))
            if await self.request.is_disconnected():
                break
            job = await _look(context, job_id)
        return job


Following = Annotated[Follower, Depends()]


@router.post("/jobs", status_code=202)
async def train(
    request: Annotated[TrainingRequest, Body(examples=[TRAINING])],
    follower: Following,
    services: TheServices,
    once: Once,
) -> Job:
    """Train an ensemble and publish it as a model's next version."""
    return await follower.submit(services.jobs.train, request, once)


@router.post("/batches", status_code=202)
async def score_dataset(
    request: Annotated[BatchRequest, Body(examples=[BATCH])],
    follower: Following,
    services: TheServices,
    once: Once,
) -> Job:
    """Score a stored dataset. The job's `result.dataset` has a row for each of its rows."""
    return await follower.submit(services.jobs.batch, request, once)


@router.post("/analyses", status_code=202)
async def analyse(
    request: Annotated[AnalysisRequest, Body(discriminator="kind", examples=[ANALYSIS])],
    follower: Following,
    services: TheServices,
    once: Once,
) -> Job:
    """Study a dataset or some versions. The job's `result` holds the answer."""
    return await follower.submit(services.jobs.analyse, request, once)


@router.get("/jobs")
def list_jobs(
    services: TheServices,
    limit: Limit = PAGE,
    cursor: Cursor = None,
    status: Status | None = None,
    kind: JobKind | None = None,
    model: str | None = None,
) -> Page[Job]:
    return services.jobs.page(limit, cursor, status=status, kind=kind, model=model)


@router.get("/jobs/{id}")
async def get_job(job_id: Id, follower: Following) -> Job:
    return await follower.follow(job_id)


@router.get(
    "/jobs/{id}/events",
    response_class=StreamingResponse,
    responses={200: {"content": {EVENTS: {"schema": EVENT}}}},
)
async def follow_job(job_id: Id, context: TheContext) -> StreamingResponse:
    """Server-sent events. Each one's data is the whole job; the stream ends when the job does."""
    headers = {"cache-control": "no-store", "x-accel-buffering": "no"}
    events = _events(context, await _look(context, job_id))
    return StreamingResponse(events, media_type=EVENTS, headers=headers)


@router.post("/jobs/{id}/cancel")
def cancel_job(job_id: Id, services: TheServices) -> Job:
    return services.jobs.cancel(job_id)


async def _look(context: Context, job_id: str) -> Job:
    """Whoever hears that a version is published may ask it for a prediction at once."""
    job = await asyncio.to_thread(context.services.jobs.get, job_id)
    if job.kind == "training" and job.status == "succeeded":
        await context.predictor.registry.sync(job.model)
    return job


def _pause(started: float) -> float:
    """Look often at a short job and seldom at a long one: a twentieth of the wait so far."""
    return min(0.25, max(0.015, (monotonic() - started) / 20))


async def _events(context: Context, job: Job) -> AsyncIterator[str]:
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
        await asyncio.sleep(_pause(started))
        try:
            job = await _look(context, job.id)
        except TuttiError:
            # The status has been sent. A client that reconnects is told what is wrong.
            return
