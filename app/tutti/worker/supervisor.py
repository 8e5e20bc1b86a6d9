"""Claim jobs, and watch the child process that runs them. This loads no array library."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from tutti.cpus import available_cpus
from tutti.errors import Code, TuttiError
from tutti.processes.child import ChildDiedError, ChildProcess, ExceptionReport
from tutti.schemas.card import Progress
from tutti.services.queue import ALL_KINDS, Claim, JobQueue
from tutti.settings import Settings
from tutti.worker.leases import HEARTBEAT_SECONDS, Heartbeat
from tutti.worker.limits import JobLimits, default_memory_limit
from tutti.worker.messages import Idle
from tutti.worker.retries import RETRY_SECONDS, log, log_failure, retry, run_periodically

POLL_SECONDS = 0.04
MAX_GROWTH_SHARE = 0.25
"""A child that has kept this much of the memory limit since it was warm is replaced."""


class JobSupervisor:
    """Runs one job at a time, oldest first, in a child process that it keeps warm."""

    kinds = ALL_KINDS

    def __init__(self, queue: JobQueue, settings: Settings) -> None:
        self.claim: Claim | None = None
        """The job that the child is running."""
        self.memory = 0
        """The bytes that the child holds while it runs that job."""
        self._queue = queue
        self._settings = settings
        self._memory_limit = settings.job_memory_bytes or default_memory_limit()
        self._stopping = False

    def stop(self) -> None:
        """Make `work` release its job and return."""
        self._stopping = True

    def work(self) -> None:
        """Run jobs until `stop` is called, replacing the child whenever that is needed."""
        while not self._stopping:
            if not self._needs_child():
                time.sleep(RETRY_SECONDS)
                continue
            child = ChildProcess("tutti.worker.runner")
            try:
                self._run_jobs(child)
            except ChildDiedError:
                log.warning("training process died", extra={"child": child.pid})
                time.sleep(RETRY_SECONDS)
            finally:
                child.kill()

    def _needs_child(self) -> bool:
        return True

    def _takes_jobs(self) -> bool:
        return True

    def _must_kill(self, child: ChildProcess) -> bool:
        return self._stopping

    def _run_jobs(self, child: ChildProcess) -> None:
        """Give a child one job after another, until it has to be replaced."""
        child.send(self._settings)
        # Nothing is claimed until the child is warm, so warming is on no job's clock.
        while child.receive(POLL_SECONDS) is None:
            if self._must_kill(child) or not self._takes_jobs():
                return
        replace_at = child.memory() + MAX_GROWTH_SHARE * self._memory_limit
        log.info("worker ready", extra={"child": child.pid})
        while self._takes_jobs() and not self._must_kill(child) and child.memory() < replace_at:
            claim = self._claim()
            if claim is None:
                child.receive(POLL_SECONDS)
            elif not self._run_job(child, claim):
                return

    def _claim(self) -> Claim | None:
        try:
            return self._queue.claim(self.kinds)
        except TuttiError:
            time.sleep(RETRY_SECONDS)  # `LeaseRecovery` has logged the outage.
            return None

    def _run_job(self, child: ChildProcess, claim: Claim) -> bool:
        """Run a claimed job, record how it ended, and return whether the child can be reused."""
        fields = {"job": claim.job, "kind": claim.kind, "attempt": claim.attempts}
        log.info("job started", extra=fields)
        heartbeat = Heartbeat(self._queue, claim, self._settings.lease_seconds)
        with run_periodically(heartbeat.beat, HEARTBEAT_SECONDS):
            self.claim = claim
            try:
                outcome = self._watch(child, claim, heartbeat)
            except ChildDiedError:
                self._record(partial(self._queue.retry, claim))
                raise
            finally:
                self.claim, self.memory = None, 0
            if not isinstance(outcome, Idle):
                child.kill()
            error = outcome.error if isinstance(outcome, Idle) else outcome
            if error is not None:
                # An error's detail may quote a cell, so only its code is logged.
                log.warning("job failed", extra=fields | {"code": error.code.slug})
                end = self._queue.retry if error.code is Code.UNAVAILABLE else self._queue.fail
                self._record(partial(end, claim, error))
            elif outcome is None:
                log.info("job interrupted", extra=fields)
                self._record(partial(self._queue.release, claim))
            else:
                log.info("job finished", extra=fields)
        return isinstance(outcome, Idle)

    def _watch(
        self, child: ChildProcess, claim: Claim, heartbeat: Heartbeat
    ) -> Idle | TuttiError | None:
        """Wait for the child to finish, to pass a limit, or (None) to be no longer wanted."""
        limits = JobLimits.of(claim, self._memory_limit)
        started = time.monotonic()
        child.send(claim)
        while not self._must_kill(child) and not heartbeat.claim_lost:
            match child.receive(POLL_SECONDS):
                case Idle() as idle:
                    return idle
                case Progress() as progress:
                    heartbeat.progress = progress
                case ExceptionReport() as report:
                    log.error("job raised", extra={"job": claim.job, **vars(report)})
            self.memory = child.memory()
            if exceeded := limits.exceeded(self.memory, time.monotonic() - started):
                return exceeded
        return None

    def _record(self, transition: Callable[[], None]) -> None:
        """Store a transition, waiting out an outage. If the worker stops, the lease expires."""
        try:
            retry(transition, lambda _: not self._stopping)
        except TuttiError as error:
            log_failure("record", error)


class SecondarySupervisor(JobSupervisor):
    """Runs analyses and batches beside a training job, so that they need not wait for it.

    It has a child only while the primary supervisor trains and such a job is queued. The two
    children share the worker's one memory limit. When they pass it together, this one releases its
    job, which uses no attempt, and starts no other until that training has ended.
    """

    kinds = ("analysis", "batch")

    def __init__(self, queue: JobQueue, settings: Settings, primary: JobSupervisor) -> None:
        # Training may have a time limit, so it keeps the larger share of the processors.
        threads = max(1, (settings.threads or available_cpus()) // 2)
        super().__init__(queue, settings.model_copy(update={"threads": threads}))
        self._primary = primary
        self._evicted_by: Claim | None = None

    def _needs_child(self) -> bool:
        with suppress(TuttiError):  # `LeaseRecovery` has logged the outage.
            if self._takes_jobs() and available_cpus() > 1:
                return self._queue.has_queued(self.kinds)
        return False

    def _takes_jobs(self) -> bool:
        claim = self._primary.claim
        return claim is not None and claim.kind == "training" and claim != self._evicted_by

    def _must_kill(self, child: ChildProcess) -> bool:
        if child.memory() + self._primary.memory > self._memory_limit:
            self._evicted_by = self._primary.claim
            return True
        return super()._must_kill(child)
