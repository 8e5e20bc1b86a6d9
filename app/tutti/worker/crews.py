"""Where a job's parallel work runs: in threads, or on a Dask cluster."""

from contextlib import AbstractContextManager

from tutti.cpus import available_cpus
from tutti.settings import Settings
from tutti.training.crew import Crew, thread_crew


def open_crew(settings: Settings) -> AbstractContextManager[Crew]:
    threads = settings.threads or available_cpus()
    if settings.dask_scheduler is None:
        return thread_crew(threads)
    from tutti.worker.cluster import cluster_crew

    return cluster_crew(settings.dask_scheduler, threads)
