"""Claims jobs and watches the child that runs them. It imports no numerical library."""

import importlib.metadata
import signal
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

from tutti.errors import Code, TuttiError
from tutti.processes.child import Child, ChildDiedError, Trouble
from tutti.services.queue import Claim, Queue
from tutti.settings import Settings, needs_extra
from tutti.spec.card import Progress
from tutti.worker.child import Idle
from tutti.worker.chores import BEAT_SECONDS, Heartbeat, Recovery, log, log_failure, repeating
from tutti.worker.limits import Allowance, default_memory_limit

POLL_SECONDS = 0.04
RETRY_SECONDS = 0.5
RECOVERY_SECONDS = 0.5
TIDY_SECONDS = 60.0
BLOAT_SHARE = 0.25
"""A child that has kept this much of the memory limit since it was warm is replaced."""


def run(settings: Settings) -> None:
    """Work until SIGTERM or SIGINT, which hand a running job back to the queue."""
    if settings.dask_scheduler:
        with needs_extra("dask", "TUTTI_DASK_SCHEDULER"):
            importlib.metadata.version("distributed")
    with closing(Queue(settings)) as queue:
        supervisor = Supervisor(queue, settings)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: supervisor.stop())
        with (
            repeating(Recovery(queue, settings.lease_seconds).recover, RECOVERY_SECONDS),
            repeating(queue.tidy, min(TIDY_SECONDS, settings.blob_grace_seconds)),
        ):
            supervisor.work()


class Supervisor:
    def __init__(self, queue: Queue, settings: Settings) -> None:
        self._queue = queue
        self._settings = settings
        self._memory_limit = settings.job_memory_bytes or default_memory_limit()
        self._stopping = False

    def stop(self) -> None:
        self._stopping = True

    def work(self) -> None:
        while not self._stopping:
            child = Child("tutti.worker.runner")
            try:
                self._employ(child)
            except ChildDiedError:
                log.warning("training process died", extra={"child": child.pid})
                time.sleep(RETRY_SECONDS)
            finally:
                child.kill()

    def _employ(self, child: Child) -> None:
        """Give a child one job after another, until it has to be replaced."""
        child.send(self._settings)
        # Nothing is claimed until the child is warm, so warming is on no job's clock.
        while child.receive(POLL_SECONDS) is None:
            if self._stopping:
                return
        bloated = child.memory() + BLOAT_SHARE * self._memory_limit
        log.info("worker ready", extra={"child": child.pid})
        while not self._stopping and child.memory() < bloated:
            claim = self._claim()
            if claim is None:
                child.receive(POLL_SECONDS)
            elif not self._run(child, claim):
                return

    def _claim(self) -> Claim | None:
        try:
            return self._queue.claim()
        except TuttiError:
            time.sleep(RETRY_SECONDS)  # The recovery chore has logged the outage.
            return None

    def _run(self, child: Child, claim: Claim) -> bool:
        """See a claim through, and say whether the child can take another."""
        about = {"job": claim.job, "kind": claim.kind, "attempt": claim.attempts}
        log.info("job started", extra=about)
        heartbeat = Heartbeat(self._queue, claim, self._settings.lease_seconds)
        with repeating(heartbeat.beat, BEAT_SECONDS):
            try:
                ending = self._watch(child, claim, heartbeat)
            except ChildDiedError:
                self._record(partial(self._queue.retry, claim))
                raise
            if not isinstance(ending, Idle):
                child.kill()
            error = ending.error if isinstance(ending, Idle) else ending
            if error is not None:
                # An error's detail may quote a cell, so only its code is logged.
                log.warning("job failed", extra=about | {"code": error.code.slug})
                end = self._queue.retry if error.code is Code.UNAVAILABLE else self._queue.fail
                self._record(partial(end, claim, error))
            elif ending is None:
                log.info("job interrupted", extra=about)
                self._record(partial(self._queue.hand_back, claim))
            else:
                log.info("job finished", extra=about)
        return isinstance(ending, Idle)

    def _watch(self, child: Child, claim: Claim, heartbeat: Heartbeat) -> Idle | TuttiError | None:
        """Wait for the child to finish, to pass a limit, or (None) to be no longer wanted."""
        allowance = Allowance.of(claim, self._memory_limit)
        started = time.monotonic()
        child.send(claim)
        while not self._stopping and not heartbeat.withdrawn:
            match child.receive(POLL_SECONDS):
                case Idle() as idle:
                    return idle
                case Progress() as progress:
                    heartbeat.progress = progress
                case Trouble() as trouble:
                    log.error("job raised", extra={"job": claim.job, **vars(trouble)})
            if breach := allowance.breach(child.memory(), time.monotonic() - started):
                return breach
        return None

    def _record(self, transition: Callable[[], None]) -> None:
        """Wait out an outage. If this worker stops first, the lease runs out and covers for it."""
        while True:
            try:
                return transition()
            except TuttiError as error:
                if self._stopping:
                    return log_failure("record", error)
                time.sleep(RETRY_SECONDS)
