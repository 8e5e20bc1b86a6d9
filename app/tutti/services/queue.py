"""The job queue, as a worker's supervisor uses it. This loads no array library."""

from typing import get_args

from tutti.errors import Code, TuttiError
from tutti.schemas.card import Progress
from tutti.schemas.jobs import JobKind
from tutti.services.blobs import BlobService
from tutti.services.idempotency import KEY_LIFETIME_SECONDS
from tutti.settings import Settings
from tutti.spec.base import ProblemDetails
from tutti.storage.blobs.store import open_store
from tutti.storage.db.database import Database, Transaction
from tutti.storage.repositories.queue import Claim

__all__ = ["ALL_KINDS", "Claim", "JobQueue"]

ALL_KINDS: tuple[JobKind, ...] = get_args(JobKind)
SCRATCH_IDLE_SECONDS = 6 * 3600


class JobQueue:
    """Claims and ends jobs, each call in a transaction of its own."""

    def __init__(self, settings: Settings) -> None:
        store = open_store(settings)
        self._settings = settings
        self._database = Database(settings)
        self._blobs = BlobService(self._database, store)

    def ping(self) -> None:
        """Raise unless the database answers."""
        with self._database.read() as tx:
            tx.revision()

    def has_queued(self, kinds: tuple[JobKind, ...]) -> bool:
        """Return whether a job of one of these kinds is queued."""
        with self._database.read() as tx:
            return tx.queue.has_queued(kinds)

    def claim(self, kinds: tuple[JobKind, ...] = ALL_KINDS) -> Claim | None:
        """Take the oldest queued job of these kinds, if there is one."""
        # Looking first keeps an idle worker out of the writers' way.
        if not self.has_queued(kinds):
            return None
        with self._database.write_row() as tx:
            return tx.queue.claim(kinds, self._settings.lease_seconds)

    def claim_lost(self, claim: Claim) -> bool:
        """Return whether the job was cancelled or taken away from this claim."""
        with self._database.read() as tx:
            return tx.queue.claim_lost(claim)

    def renew(self, claim: Claim, progress: Progress | None = None) -> None:
        """Extend a claim's lease, and store the job's progress if it is given."""
        with self._database.write_row() as tx:
            tx.queue.renew(claim, self._settings.lease_seconds, progress)

    def fail(self, claim: Claim, error: TuttiError) -> None:
        """End the job with an error."""
        with self._database.write_row() as tx:
            tx.queue.fail(claim, ProblemDetails.of(error))

    def release(self, claim: Claim) -> None:
        """Queue the job again as if this attempt had never begun."""
        with self._database.write_row() as tx:
            tx.queue.release(claim)

    def retry(self, claim: Claim, cause: TuttiError | None = None) -> None:
        """Queue the job again, or fail it if that was its last attempt."""
        with self._database.write_row() as tx:
            self._retry(tx, claim, cause)

    def recover(self) -> list[Claim]:
        """Retry the jobs whose leases have expired, and return their claims."""
        with self._database.read() as tx:
            if not tx.queue.expired():
                return []
        with self._database.write() as tx:
            return [claim for claim in tx.queue.expired() if self._retry(tx, claim, None)]

    def clean_up(self) -> None:
        """Delete stale scratch files, expired idempotency keys and unused blobs."""
        self._blobs.delete_stale_scratch(SCRATCH_IDLE_SECONDS)
        with self._database.write() as tx:
            tx.idempotency_keys.expire(KEY_LIFETIME_SECONDS)
        self._blobs.collect_garbage(self._settings.blob_grace_seconds)

    def close(self) -> None:
        """Close the database."""
        self._database.close()

    def _retry(self, tx: Transaction, claim: Claim, cause: TuttiError | None) -> bool:
        if claim.attempts < self._settings.job_attempts:
            return tx.queue.requeue(claim)
        lost = TuttiError(
            Code.WORKER_LOST,
            f"The process running this job died on each of its {claim.attempts} attempts. "
            "Look in the worker's log and for out-of-memory kills, then submit it again.",
        )
        return tx.queue.fail(claim, ProblemDetails.of(cause or lost))
