"""Leases on running jobs: renewing this worker's, and recovering those that have expired."""

import time

from tutti.errors import TuttiError
from tutti.schemas.card import Progress
from tutti.services.queue import Claim, JobQueue
from tutti.worker.retries import log

HEARTBEAT_SECONDS = 0.2


class Heartbeat:
    """Renews a claim's lease, stores the latest progress, and notices when the claim is lost."""

    def __init__(self, queue: JobQueue, claim: Claim, lease_seconds: float) -> None:
        self.progress: Progress | None = None
        self.claim_lost = False
        self._queue = queue
        self._claim = claim
        self._renew_seconds = lease_seconds / 5
        self._renewed_at = time.monotonic()
        self._stored: Progress | None = None

    def beat(self) -> None:
        """Check the claim, and write to the database if there is progress or a renewal is due."""
        self.claim_lost = self._queue.claim_lost(self._claim)
        progress = self.progress
        if (
            progress is not self._stored
            or time.monotonic() > self._renewed_at + self._renew_seconds
        ):
            self._queue.renew(self._claim, progress)
            self._stored, self._renewed_at = progress, time.monotonic()


class LeaseRecovery:
    """Requeues the jobs of workers that have died, whichever machine they were on."""

    def __init__(self, queue: JobQueue, lease_seconds: float) -> None:
        self._queue = queue
        self._grace_seconds = lease_seconds / 2
        self._not_before = 0.0

    def recover(self) -> None:
        """Retry every job whose lease has expired, unless an outage has only just ended."""
        try:
            if time.monotonic() < self._not_before:
                self._queue.ping()
                return
            for claim in self._queue.recover():
                log.warning("job lost", extra={"job": claim.job, "attempt": claim.attempts})
        except TuttiError:
            # No lease can be renewed during an outage, so live workers get a moment after it.
            self._not_before = time.monotonic() + self._grace_seconds
            raise
