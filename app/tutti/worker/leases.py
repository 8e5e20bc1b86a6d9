"""The supervisor's work on the database, done in threads so that a slow one never blinds it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tutti.errors import TuttiError
from tutti.schemas.card import Progress
from tutti.services.queue import Claim, JobQueue

log = logging.getLogger("tutti.worker")

BEAT_SECONDS = 0.2


@contextmanager
def run_periodically(chore: Callable[[], None], seconds: float) -> Iterator[None]:
    """Do a chore every so often while the block runs. It is tried again when it fails."""
    done = threading.Event()

    def repeat() -> None:
        failing = False
        while not done.wait(seconds):
            try:
                chore()
                failing = False
            except Exception as error:
                if not failing:
                    log_failure(chore.__name__, error)
                failing = True

    threading.Thread(target=repeat, name=chore.__name__, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def log_failure(step: str, error: Exception) -> None:
    if isinstance(error, TuttiError):
        log.warning("storage failed", extra={"step": step, "code": error.code.slug})
    else:
        log.error("storage failed", extra={"step": step}, exc_info=error)


class Heartbeat:
    """Keeps a claim's lease, stores the latest progress, and notices when the claim is lost."""

    def __init__(self, queue: JobQueue, claim: Claim, lease_seconds: float) -> None:
        self.progress: Progress | None = None
        self.withdrawn = False
        self._queue = queue
        self._claim = claim
        self._period = lease_seconds / 5
        self._renewed_at = time.monotonic()
        self._stored: Progress | None = None

    def beat(self) -> None:
        self.withdrawn = self._queue.claim_lost(self._claim)
        progress = self.progress
        if progress is not self._stored or time.monotonic() > self._renewed_at + self._period:
            self._queue.renew(self._claim, progress)
            self._stored, self._renewed_at = progress, time.monotonic()


class LeaseRecovery:
    """Queues again the jobs of workers that have died, whichever machine they were on."""

    def __init__(self, queue: JobQueue, lease_seconds: float) -> None:
        self._queue = queue
        self._respite = lease_seconds / 2
        self._not_before = 0.0

    def recover(self) -> None:
        try:
            if time.monotonic() < self._not_before:
                self._queue.ping()
                return
            for claim in self._queue.recover():
                log.warning("job lost", extra={"job": claim.job, "attempt": claim.attempts})
        except TuttiError:
            # No lease can be renewed during an outage, so live workers get a moment after it.
            self._not_before = time.monotonic() + self._respite
            raise
