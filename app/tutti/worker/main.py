"""A worker's main process: its two supervisors and its periodic tasks."""

import importlib.metadata
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tutti.services.queue import JobQueue
from tutti.settings import Settings, needs_extra
from tutti.worker.leases import LeaseRecovery
from tutti.worker.retries import run_periodically
from tutti.worker.supervisor import JobSupervisor, SecondarySupervisor

RECOVERY_SECONDS = 0.5
CLEAN_UP_SECONDS = 60.0


def run(settings: Settings) -> None:
    """Run jobs until SIGTERM or SIGINT, which release the running ones back to the queue."""
    if settings.dask_scheduler:
        with needs_extra("dask", "TUTTI_DASK_SCHEDULER"):
            importlib.metadata.version("distributed")
    with closing(JobQueue(settings)) as queue:
        primary = JobSupervisor(queue, settings)
        secondary = SecondarySupervisor(queue, settings, primary)

        def stop(*_: object) -> None:
            primary.stop()
            secondary.stop()

        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, stop)
        recovery = LeaseRecovery(queue, settings.lease_seconds)
        with (
            run_periodically(recovery.recover, RECOVERY_SECONDS),
            run_periodically(queue.clean_up, min(CLEAN_UP_SECONDS, settings.blob_grace_seconds)),
            ThreadPoolExecutor(1, "secondary") as thread,
        ):
            # An unexpected error in either supervisor ends the whole worker.
            secondary_done = thread.submit(secondary.work)
            secondary_done.add_done_callback(stop)
            try:
                primary.work()
            finally:
                stop()
            secondary_done.result()
