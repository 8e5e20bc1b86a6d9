"""Submitting, reading and cancelling jobs."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar, get_args

from pydantic_core import PydanticSerializationError

from tutti.errors import Code, TuttiError, quoted
from tutti.processes.pool import InlinePool
from tutti.schemas.analyses import AnalysisRequest
from tutti.schemas.jobs import BatchRequest, Job, JobKind, JobStatus
from tutti.schemas.training import TrainingRequest
from tutti.services.catalog import CatalogCache
from tutti.services.datasets import DatasetService, find_dataset
from tutti.services.idempotency import IdempotentWrite
from tutti.services.job_checks import CheckedJob, JobChecker
from tutti.services.names import named_in_body, new_id
from tutti.settings import Settings
from tutti.spec.base import Page, Request
from tutti.storage.db.database import Database, Transaction

R = TypeVar("R", bound=TrainingRequest | BatchRequest | AnalysisRequest)


@dataclass(frozen=True)
class JobService:
    """Checks and queues jobs. `actor` is the name of the key that submits one."""

    _database: Database
    _datasets: DatasetService
    _catalog: CatalogCache
    _settings: Settings
    _pool: InlinePool

    def train(
        self,
        request: TrainingRequest,
        idempotency_key: str | IdempotentWrite[Job] | None = None,
        actor: str | None = None,
        reason: str | None = None,
    ) -> Job:
        """Queue a training job. A key may come bound to the request that this one was made from.

        The audit log keeps `reason`, or else the job's description.
        """
        return self._submit(
            "training", request, JobChecker.training, idempotency_key, actor, reason
        )

    def batch(
        self, request: BatchRequest, idempotency_key: str | None = None, actor: str | None = None
    ) -> Job:
        """Queue a batch prediction."""
        return self._submit("batch", request, JobChecker.batch, idempotency_key, actor)

    def analyse(
        self, request: AnalysisRequest, idempotency_key: str | None = None, actor: str | None = None
    ) -> Job:
        """Queue an analysis."""
        return self._submit("analysis", request, JobChecker.analysis, idempotency_key, actor)

    def get(self, job_id: str) -> Job:
        """Return a job, or raise `NOT_FOUND`."""
        with self._database.read() as tx:
            return _find(tx, job_id)

    def request(self, job_id: str) -> dict[str, Any]:
        """Return a job's request as it was queued, or raise `NOT_FOUND`."""
        with self._database.read() as tx:
            stored = tx.jobs.request(job_id)
        if stored is None:
            raise _no_such_job(job_id)
        return dict(json.loads(stored))

    def page(
        self,
        limit: int,
        cursor: str | None,
        status: JobStatus | None = None,
        kind: JobKind | None = None,
        model: str | None = None,
    ) -> Page[Job]:
        """Return a page of the jobs that match the filters, newest first."""
        with self._database.read() as tx:
            return tx.jobs.page(limit, cursor, status=status, kind=kind, model=model)

    def counts(self) -> dict[JobStatus, int]:
        """Return the number of jobs with each status."""
        with self._database.read() as tx:
            return dict.fromkeys(get_args(JobStatus), 0) | tx.jobs.counts()

    def cancel(self, job_id: str, *, actor: str | None = None, reason: str | None = None) -> Job:
        """End a job now, so that it can publish nothing. Its worker notices a moment later."""
        with self._database.write() as tx:
            cancelled = tx.queue.cancel(job_id)
            job = _find(tx, job_id)
            if cancelled:
                tx.audit.record("job.cancel", actor, reason, subject=job.id, model=job.model)
        if job.status != "cancelled":
            raise TuttiError(
                Code.CONFLICT,
                f"The job {job.id} has already {job.status}. "
                "Only a queued or running job can be cancelled.",
            )
        return job

    def _submit(
        self,
        kind: JobKind,
        request: R,
        check: Callable[[JobChecker, R], CheckedJob],
        key: str | IdempotentWrite[Job] | None,
        actor: str | None,
        reason: str | None = None,
    ) -> Job:
        request_json = _as_json(request)
        submission = (
            key
            if isinstance(key, IdempotentWrite)
            else IdempotentWrite(self._database, Job, key, lambda: (kind, request_json))
        )
        if earlier := submission.earlier():
            return self.get(earlier.id)
        with self._database.read() as tx:
            self._check_queue_length(tx)
        with named_in_body("/dataset"):
            file = self._datasets.open(request.dataset)
        checker = JobChecker(file, self._catalog.current(), self._settings)
        with named_in_body():
            checked = self._pool.run(partial(check, checker, request))

        def enqueue(tx: Transaction) -> Job:
            # The check held no lock, so what it read may have been deleted since.
            with named_in_body():
                find_dataset(tx, file.dataset.id)
                for model, version in checked.inputs:
                    self._catalog.as_of(tx).digest(model, version)
            self._check_queue_length(tx)
            pinned = _as_json(checked.request)
            job = tx.jobs.add(
                new_id("job"), kind, file.dataset.id, pinned, checked.details, checked.inputs, actor
            )
            why = reason or job.description
            tx.audit.record("job.submit", actor, why, subject=job.id, model=job.model)
            return job

        return submission.commit(enqueue)

    def _check_queue_length(self, tx: Transaction) -> None:
        if tx.jobs.queued() >= self._settings.max_queued_jobs:
            raise TuttiError(
                Code.OVERLOADED,
                f"{self._settings.max_queued_jobs} jobs are queued, which is the limit "
                "(TUTTI_MAX_QUEUED_JOBS). Try again later, cancel some, or add workers.",
            )


def _find(tx: Transaction, job_id: str) -> Job:
    job = tx.jobs.get(job_id)
    if job is None:
        raise _no_such_job(job_id)
    return job


def _no_such_job(job_id: str) -> TuttiError:
    return TuttiError(
        Code.NOT_FOUND, f"There is no job {quoted(job_id)}. GET /v1/jobs lists those there are."
    )


def _as_json(request: Request) -> str:
    try:
        return request.model_dump_json()
    except PydanticSerializationError as error:
        raise TuttiError(
            Code.INVALID_REQUEST,
            "The request holds half of a surrogate pair, which is not text. Send valid Unicode.",
        ) from error
