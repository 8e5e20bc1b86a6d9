"""Jobs of every kind: submitting them, and following them to their end."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from time import monotonic
from typing import Annotated, Any, TypeVar

from fastapi import Body, Depends, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse

from tutti.api.dependencies import Actor, AppStateDep, RawRequestDep, ServicesDep, task_slot
from tutti.api.examples import ANALYSIS, BATCH, TRAINING
from tutti.api.parameters import PAGE_SIZE, Cursor, Id, IdempotencyKey, Limit, Reason
from tutti.api.routing import strict_router
from tutti.errors import TuttiError
from tutti.schemas.analyses import AnalysisRequest
from tutti.schemas.jobs import BatchRequest, Job, JobKind, JobStatus
from tutti.schemas.training import TrainingRequest
from tutti.spec.base import Page

router = strict_router("/v1", "Jobs")

T = TypeVar("T")


@dataclass(frozen=True)
class JobWaiter:
    """A dependency that returns a job once it has ended, or after `wait` seconds."""

    response: Response
    state: AppStateDep
    raw: RawRequestDep
    actor: Actor
    wait: Annotated[float, Query(ge=0, le=300, description="Seconds to wait for its end.")] = 0

    async def submit(
        self, submit: Callable[[T, str | None, str], Job], body: T, idempotency_key: IdempotencyKey
    ) -> Job:
        """Create a job by calling `submit`, and wait for it if the client asked to."""
        async with asynccontextmanager(task_slot)(self.raw):
            job = await run_in_threadpool(submit, body, idempotency_key, self.actor)
        self.response.headers["location"] = f"/v1/jobs/{job.id}"
        return await self.follow(job.id) if self.wait else job

    async def follow(self, job_id: str) -> Job:
        """Poll a job until it ends, the wait is over, the client leaves or the process stops."""
        started, state = monotonic(), self.state
        job = await _get_job(job_id, state)
        while not (job.ended or state.closing) and (left := started + self.wait - monotonic()) > 0:
            await asyncio.sleep(min(left, _poll_interval(started)))
            if self.raw.peer.gone:
                break
            job = await _get_job(job_id, state)
        return job


JobWaiterDep = Annotated[JobWaiter, Depends()]


@router.post("/jobs", status_code=202)
async def train(
    request: Annotated[TrainingRequest, Body(examples=[TRAINING])],
    waiter: JobWaiterDep,
    services: ServicesDep,
    idempotency_key: IdempotencyKey,
) -> Job:
    """Train an ensemble and publish it as a model's next version."""
    return await waiter.submit(services.jobs.train, request, idempotency_key)


@router.post("/batches", status_code=202)
async def score_dataset(
    request: Annotated[BatchRequest, Body(examples=[BATCH])],
    waiter: JobWaiterDep,
    services: ServicesDep,
    idempotency_key: IdempotencyKey,
) -> Job:
    """Predict a stored dataset. The job's `result.dataset` has a row for each of its rows."""
    return await waiter.submit(services.jobs.batch, request, idempotency_key)


@router.post("/analyses", status_code=202)
async def analyse(
    request: Annotated[AnalysisRequest, Body(discriminator="kind", examples=[ANALYSIS])],
    waiter: JobWaiterDep,
    services: ServicesDep,
    idempotency_key: IdempotencyKey,
) -> Job:
    """Analyse a dataset or some versions. The job's `result` holds the answer."""
    return await waiter.submit(services.jobs.analyse, request, idempotency_key)


@router.get("/jobs")
def list_jobs(
    services: ServicesDep,
    limit: Limit = PAGE_SIZE,
    cursor: Cursor = None,
    status: JobStatus | None = None,
    kind: JobKind | None = None,
    model: str | None = None,
) -> Page[Job]:
    """List the jobs."""
    return services.jobs.page(limit, cursor, status=status, kind=kind, model=model)


@router.get("/jobs/{id}")
async def get_job(job_id: Id, waiter: JobWaiterDep) -> Job:
    """Get a job, waiting for its end if `wait` is given."""
    return await waiter.follow(job_id)


async def _get_job(job_id: Id, state: AppStateDep) -> Job:
    """Return a job. If it has published a version, this process serves that from now on."""
    job = await asyncio.to_thread(state.services.jobs.get, job_id)
    if job.kind == "training" and job.status == "succeeded":
        await state.dispatcher.registry.sync(job.model)
    return job


@router.get("/jobs/{id}/request")
def get_job_request(job_id: Id, services: ServicesDep) -> dict[str, Any]:
    """Get what was submitted, with the defaults and what was inferred written out."""
    return services.jobs.request(job_id)


@router.get("/jobs/{id}/events", response_class=EventSourceResponse)
async def follow_job(
    job: Annotated[Job, Depends(_get_job)], state: AppStateDep
) -> AsyncIterator[Job]:
    """Server-sent events. Each one's data is the whole job; the stream ends when the job does."""
    started = monotonic()
    yield job
    # It is too late for an error response. A client that reconnects is told what is wrong.
    with suppress(TuttiError):
        while not (job.ended or state.closing):
            await asyncio.sleep(_poll_interval(started))
            if (latest := await _get_job(job.id, state)) != job:
                job = latest
                yield job


@router.post("/jobs/{id}/cancel")
def cancel_job(job_id: Id, services: ServicesDep, actor: Actor, reason: Reason = None) -> Job:
    """Cancel a queued or running job."""
    return services.jobs.cancel(job_id, actor=actor, reason=reason)


def _poll_interval(started: float) -> float:
    """Return a twentieth of the wait so far, so that a long job is polled less often."""
    return min(0.25, max(0.015, (monotonic() - started) / 20))
