"""Submitting, reading and cancelling jobs."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar, get_args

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


class JobService:
    def __init__(
        self,
        database: Database,
        datasets: DatasetService,
        directory: CatalogCache,
        settings: Settings,
        pool: InlinePool,
    ) -> None:
        self._database = database
        self._datasets = datasets
        self._pool = pool
        self._directory = directory
        self._settings = settings

    def train(
        self, request: TrainingRequest, once: str | None = None, actor: str | None = None
    ) -> Job:
        return self._submit("training", request, JobChecker.training, once, actor)

    def batch(
        self, request: BatchRequest, once: str | None = None, actor: str | None = None
    ) -> Job:
        return self._submit("batch", request, JobChecker.batch, once, actor)

    def analyse(
        self, request: AnalysisRequest, once: str | None = None, actor: str | None = None
    ) -> Job:
        return self._submit("analysis", request, JobChecker.analysis, once, actor)

    def get(self, job_id: str) -> Job:
        with self._database.read() as tx:
            return _find(tx, job_id)

    def page(
        self,
        limit: int,
        cursor: str | None,
        status: JobStatus | None = None,
        kind: JobKind | None = None,
        model: str | None = None,
    ) -> Page[Job]:
        with self._database.read() as tx:
            return tx.jobs.page(limit, cursor, status=status, kind=kind, model=model)

    def counts(self) -> dict[JobStatus, int]:
        with self._database.read() as tx:
            return dict.fromkeys(get_args(JobStatus), 0) | tx.jobs.counts()

    def cancel(self, job_id: str) -> Job:
        """The job ends now and can publish nothing. Its worker notices a moment later."""
        with self._database.write() as tx:
            tx.queue.cancel(job_id)
            job = _find(tx, job_id)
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
        vet: Callable[[JobChecker, R], CheckedJob],
        once: str | None,
        actor: str | None,
    ) -> Job:
        written = _as_json(request)
        submission = IdempotentWrite.of(self._database, Job, once, lambda: (kind, written))
        if earlier := submission.earlier():
            return self.get(earlier.id)
        with self._database.read() as tx:
            self._check_room(tx)
        with named_in_body("/dataset"):
            file = self._datasets.open(request.dataset)
        vetting = JobChecker(file, self._directory.current(), self._settings)
        with named_in_body():
            vetted = self._pool.run(partial(vet, vetting, request))

        def enqueue(tx: Transaction) -> Job:
            # Vetting held no lock, so what it read may have been deleted since.
            with named_in_body():
                find_dataset(tx, file.dataset.id)
                for model, version in vetted.inputs:
                    self._directory.as_of(tx).digest(model, version)
            self._check_room(tx)
            pinned = _as_json(vetted.request)
            return tx.jobs.add(
                new_id("job"), kind, file.dataset.id, pinned, vetted.details, vetted.inputs, actor
            )

        return submission.commit(enqueue)

    def _check_room(self, tx: Transaction) -> None:
        if tx.jobs.queued() >= self._settings.max_queued_jobs:
            raise TuttiError(
                Code.OVERLOADED,
                f"{self._settings.max_queued_jobs} jobs are queued, which is the limit "
                "(TUTTI_MAX_QUEUED_JOBS). Try again later, cancel some, or add workers.",
            )


def _find(tx: Transaction, job_id: str) -> Job:
    job = tx.jobs.get(job_id)
    if job is None:
        raise TuttiError(
            Code.NOT_FOUND, f"There is no job {quoted(job_id)}. GET /v1/jobs lists those there are."
        )
    return job


def _as_json(request: Request) -> str:
    try:
        return request.model_dump_json()
    except PydanticSerializationError as error:
        raise TuttiError(
            Code.INVALID_REQUEST,
            "The request holds half of a surrogate pair, which is not text. Send valid Unicode.",
        ) from error
