"""A job's transitions: one verb each, guarded by the status and by a fencing token.

    queued --claim--> running --succeed, fail--> ended
       ^---requeue, release---'      (cancel ends either)

Each verb returns whether it took effect, which it does not when another got there first.
"""

from dataclasses import dataclass
from functools import cache

from sqlalchemy import ColumnElement, Select, and_, select, update

from tutti.schemas.card import Progress
from tutti.schemas.jobs import JobDetails, JobKind, JobStatus
from tutti.spec.base import ProblemDetails
from tutti.storage.db.schema import jobs
from tutti.storage.repositories.base import Now, Repository
from tutti.storage.repositories.jobs import UNFINISHED

_CLAIM = jobs.c["id", "fencing_token", "attempts", "kind", "dataset", "request", "details"]
REQUEUED = {"status": "queued", "lease_until": None, "started_at": None, "progress": None}


@dataclass(frozen=True)
class Claim:
    """A worker's right to run a job, good until somebody else changes the job's status."""

    job: str
    fencing_token: int
    """Counts every claim of the job, so that a stale worker's writes match no row."""
    attempts: int
    """Counts the claims that were not released: those that `TUTTI_JOB_ATTEMPTS` limits."""
    kind: JobKind
    dataset: str
    request: str
    details: str
    """The `JobDetails` from its submission, as JSON."""


class QueueRepository(Repository):
    """The transitions of jobs."""

    def has_queued(self, kinds: tuple[JobKind, ...]) -> bool:
        """Return whether a job of one of these kinds is queued."""
        return self.connection.scalar(_oldest_queued(kinds)) is not None

    def claim(self, kinds: tuple[JobKind, ...], lease_seconds: float) -> Claim | None:
        """Start the oldest queued job of these kinds under a lease, or return None."""
        oldest = _oldest_queued(kinds).with_for_update(skip_locked=True).scalar_subquery()
        row = self._first(
            update(jobs)
            .where(jobs.c.id == oldest, jobs.c.status == "queued")
            .values(
                status="running",
                fencing_token=jobs.c.fencing_token + 1,
                attempts=jobs.c.attempts + 1,
                started_at=Now(),
                lease_until=Now() + lease_seconds,
            )
            .returning(*_CLAIM)
        )
        return None if row is None else Claim(*row.values())

    def claim_lost(self, claim: Claim) -> bool:
        """Return whether the job was cancelled or taken away from this claim."""
        query = select(jobs.c.status).filter_by(id=claim.job, fencing_token=claim.fencing_token)
        return self.connection.scalar(query) not in ("running", "succeeded")

    def expired(self) -> list[Claim]:
        """Return the claims whose leases have expired."""
        query = select(*_CLAIM).where(jobs.c.status == "running", jobs.c.lease_until < Now())
        return [Claim(*row.values()) for row in self._all(query)]

    def renew(self, claim: Claim, lease_seconds: float, progress: Progress | None) -> bool:
        """Extend a lease, and store the job's progress if it is given."""
        values = {} if progress is None else {"progress": progress.model_dump_json()}
        return self._transition(_held(claim), lease_until=Now() + lease_seconds, **values)

    def succeed(self, claim: Claim, details: JobDetails) -> bool:
        """End a job with its result."""
        return self._end(_held(claim), "succeeded", details=details.model_dump_json())

    def fail(self, claim: Claim, error: ProblemDetails) -> bool:
        """End a job with an error."""
        return self._end(_held(claim), "failed", error=error.model_dump_json())

    def requeue(self, claim: Claim) -> bool:
        """Queue a job again. The attempt counts."""
        return self._transition(_held(claim), **REQUEUED)

    def release(self, claim: Claim) -> bool:
        """Queue a job again, without counting the attempt."""
        return self._transition(_held(claim), attempts=jobs.c.attempts - 1, **REQUEUED)

    def cancel(self, job_id: str) -> bool:
        """End a queued or running job, whoever holds it."""
        return self._end(and_(jobs.c.id == job_id, UNFINISHED), "cancelled")

    def _end(self, guard: ColumnElement[bool], status: JobStatus, **values: object) -> bool:
        return self._transition(guard, status=status, lease_until=None, finished_at=Now(), **values)

    def _transition(self, guard: ColumnElement[bool], **values: object) -> bool:
        return self._execute(update(jobs).where(guard).values(values)) == 1


@cache
def _oldest_queued(kinds: tuple[JobKind, ...]) -> Select[str]:
    queued = select(jobs.c.id).where(jobs.c.status == "queued", jobs.c.kind.in_(kinds))
    return queued.order_by(jobs.c.seq).limit(1)


def _held(claim: Claim) -> ColumnElement[bool]:
    # Without the token, a worker that was given up for lost could end its successor's run.
    same_claim = jobs.c.fencing_token == claim.fencing_token
    return and_(jobs.c.id == claim.job, jobs.c.status == "running", same_claim)
