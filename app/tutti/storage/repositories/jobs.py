"""Rows of jobs, as users submit and read them. `queue` holds their transitions."""

import json
from collections.abc import Iterable

from sqlalchemy import RowMapping, bindparam, case, func, insert, select

from tutti.schemas.jobs import Job, JobDetails, JobKind, JobStatus
from tutti.spec.base import Page
from tutti.storage.db.schema import job_inputs, jobs
from tutti.storage.repositories.base import Now, Repository, next_number

UNFINISHED = jobs.c.status.in_(["queued", "running"])
_others = jobs.alias("others")
_QUEUED_SO_FAR = select(func.count()).where(
    _others.c.status == "queued", _others.c.seq <= jobs.c.seq
)
_JOBS = select(
    *(column for column in jobs.c if column is not jobs.c.request),
    case((jobs.c.status == "queued", _QUEUED_SO_FAR.scalar_subquery())).label("queue_position"),
)
_BY_ID = _JOBS.where(jobs.c.id == bindparam("id"))


class JobRepository(Repository):
    """Queries that add and read jobs."""

    def add(
        self,
        job_id: str,
        kind: JobKind,
        dataset: str,
        request: str,
        details: JobDetails,
        inputs: Iterable[tuple[str, int]],
        actor: str | None = None,
    ) -> Job:
        """Queue a job. `inputs` are the versions that it reads, by model and number."""
        statement = insert(jobs).values(
            id=job_id,
            seq=next_number(jobs.c.seq),
            kind=kind,
            status="queued",
            dataset=dataset,
            model=details.model,
            fencing_token=0,
            attempts=0,
            created_at=Now(),
            request=request,
            actor=actor,
            details=details.model_dump_json(),
        )
        self._execute(statement)
        for model, version in inputs:
            self._execute(insert(job_inputs).values(job=job_id, model=model, version=version))
        return _job(self._one(_JOBS.where(jobs.c.id == job_id)))

    def get(self, job_id: str) -> Job | None:
        """Return the job with this id, or None."""
        row = self.connection.execute(_BY_ID, {"id": job_id}).mappings().first()
        return None if row is None else _job(row)

    def actor(self, job_id: str) -> str | None:
        """Return the name of the key that submitted a job."""
        return self._text(select(jobs.c.actor).filter_by(id=job_id))

    def request(self, job_id: str) -> str | None:
        """Return a job's request as JSON."""
        return self._text(select(jobs.c.request).filter_by(id=job_id))

    def page(self, limit: int, cursor: str | None, **filters: str | None) -> Page[Job]:
        """Return a page of jobs, newest first. Each filter is a column's value, or None for any."""
        conditions = [jobs.c[name] == value for name, value in filters.items() if value is not None]
        return self._page(_JOBS.where(*conditions), jobs.c.seq, limit, cursor, _job)

    def counts(self) -> dict[JobStatus, int]:
        """Return the number of jobs with each status that occurs."""
        query = select(jobs.c.status, func.count().label("jobs")).group_by(jobs.c.status)
        return {row["status"]: row["jobs"] for row in self._all(query)}

    def queued(self) -> int:
        """Return the number of queued jobs."""
        return self.connection.scalar(select(func.count()).where(jobs.c.status == "queued")) or 0

    def unfinished_training(self, model: str) -> list[tuple[str, str | None]]:
        """Return the dataset and target of each job that has yet to add a version to a model."""
        query = select(*jobs.c["dataset", "request"]).filter_by(kind="training", model=model)
        rows = self._all(query.where(UNFINISHED))
        return [(row["dataset"], json.loads(row["request"])["target"]) for row in rows]

    def reading_dataset(self, dataset_id: str) -> str | None:
        """Return the id of an unfinished job that needs this dataset, or None."""
        query = select(jobs.c.id).where(UNFINISHED, jobs.c.dataset == dataset_id).limit(1)
        return self._text(query)

    def reading_version(self, model: str, version: int) -> str | None:
        """Return the id of an unfinished job that needs this version, or None."""
        query = select(job_inputs.c.job).filter_by(model=model, version=version)
        return self._text(query.join(jobs).where(UNFINISHED).limit(1))


def _job(row: RowMapping) -> Job:
    progress = json.loads(row["progress"] or "{}")
    return Job.model_validate(
        {
            **row,
            **json.loads(row["details"]),
            "progress": 1.0 if row["status"] == "succeeded" else progress.get("share") or 0.0,
            "stage": progress.get("stage") if row["status"] == "running" else None,
            "leaderboard": progress.get("leaderboard", []),
            "error": json.loads(row["error"] or "null"),
        }
    )
