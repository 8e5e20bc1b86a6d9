"""A job's transitions: one verb each, guarded by the status and, for workers, by the attempt.

    queued --claim--> running --succeed, fail--> ended
       ^---requeue, hand_back--'      (cancel ends either)

Each verb says whether it took effect, which it does not when another got there first.
"""

from dataclasses import dataclass
from functools import cache

from sqlalchemy import ColumnElement, RowMapping, Select, and_, select, update

from tutti.schemas.card import Progress
from tutti.schemas.jobs import JobDetails, JobKind
from tutti.spec.base import ProblemDetails
from tutti.storage.db.schema import jobs
from tutti.storage.repositories.base import Now, Repository
from tutti.storage.repositories.jobs import UNFINISHED

_CLAIM = jobs.c["id", "attempt", "attempts", "kind", "dataset", "request"]
QUEUED_AGAIN = {"status": "queued", "lease_until": None, "started_at": None, "progress": None}
_ENDED = {"lease_until": None, "finished_at": Now()}


@dataclass(frozen=True)
class Claim:
    """A worker's right to run a job, good until somebody else changes the job's status."""

    job: str
    attempt: int
    attempts: int
    kind: JobKind
    dataset: str
    request: str


class QueueRepository(Repository):
    def has_queued(self, kinds: tuple[JobKind, ...]) -> bool:
        return self.connection.scalar(_oldest_queued(kinds)) is not None

    def claim(self, kinds: tuple[JobKind, ...], lease_seconds: float) -> Claim | None:
        oldest = _oldest_queued(kinds).with_for_update(skip_locked=True).scalar_subquery()
        row = self._first(
            update(jobs)
            .where(jobs.c.id == oldest, jobs.c.status == "queued")
            .values(
                status="running",
                attempt=jobs.c.attempt + 1,
                attempts=jobs.c.attempts + 1,
                started_at=Now(),
                lease_until=Now() + lease_seconds,
            )
            .returning(*_CLAIM)
        )
        return None if row is None else _claim(row)

    def claim_lost(self, claim: Claim) -> bool:
        """Whether the job was cancelled or taken away, as opposed to running or finished by it."""
        query = select(jobs.c.status).filter_by(id=claim.job, attempt=claim.attempt)
        return self.connection.scalar(query) not in ("running", "succeeded")

    def expired(self) -> list[Claim]:
        query = select(*_CLAIM).where(jobs.c.status == "running", jobs.c.lease_until < Now())
        return [_claim(row) for row in self._all(query)]

    def renew(self, claim: Claim, lease_seconds: float, progress: Progress | None) -> bool:
        news = {} if progress is None else {"progress": progress.model_dump_json()}
        return self._move(_held(claim), lease_until=Now() + lease_seconds, **news)

    def succeed(self, claim: Claim, details: JobDetails) -> bool:
        return self._move(
            _held(claim), status="succeeded", details=details.model_dump_json(), **_ENDED
        )

    def fail(self, claim: Claim, error: ProblemDetails) -> bool:
        return self._move(_held(claim), status="failed", error=error.model_dump_json(), **_ENDED)

    def requeue(self, claim: Claim) -> bool:
        return self._move(_held(claim), **QUEUED_AGAIN)

    def release(self, claim: Claim) -> bool:
        return self._move(_held(claim), attempts=jobs.c.attempts - 1, **QUEUED_AGAIN)

    def cancel(self, job_id: str) -> bool:
        return self._move(and_(jobs.c.id == job_id, UNFINISHED), status="cancelled", **_ENDED)

    def _move(self, guard: ColumnElement[bool], **values: object) -> bool:
        return self._changes(update(jobs).where(guard).values(values)) == 1


@cache
def _oldest_queued(kinds: tuple[JobKind, ...]) -> Select[str]:
    queued = select(jobs.c.id).where(jobs.c.status == "queued", jobs.c.kind.in_(kinds))
    return queued.order_by(jobs.c.seq).limit(1)


def _held(claim: Claim) -> ColumnElement[bool]:
    # Without the attempt, a worker that was given up for lost could end its successor's run.
    return and_(jobs.c.id == claim.job, jobs.c.status == "running", jobs.c.attempt == claim.attempt)


def _claim(row: RowMapping) -> Claim:
    return Claim(*row.values())
