"""Run a job of any kind to its end."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache

from pydantic import TypeAdapter

from tutti.analysis.studies.run import run_analysis
from tutti.cpus import available_cpus
from tutti.errors import Code, TuttiError
from tutti.processes.child import ExceptionReport
from tutti.schemas.analyses import AnalysisRequest
from tutti.schemas.jobs import JobKind
from tutti.services.dataset_file import DatasetFile
from tutti.services.job_checks import analysis_details
from tutti.services.results import ClaimLostError
from tutti.settings import Settings
from tutti.training.core.executor import FitExecutor, thread_executor
from tutti.worker.jobs.batch import run_batch
from tutti.worker.jobs.context import JobContext
from tutti.worker.jobs.training import run_training
from tutti.worker.retries import retry_on_outage

ANALYSIS: TypeAdapter[AnalysisRequest] = TypeAdapter(AnalysisRequest)


def run_job(job: JobContext) -> TuttiError | None:
    """Run a job and store its result, or return the error that it is to fail with."""
    try:
        file = retry_on_outage(job.services.datasets.open, job.claim.dataset)
        with open_executor(job.services.settings) as executor:
            RUNNERS[job.claim.kind](job, file, executor)
    except ClaimLostError:
        pass
    except TuttiError as error:
        return TuttiError(*error.args)  # Without its traceback, which holds the job's memory.
    except MemoryError:
        return TuttiError(
            Code.MEMORY_LIMIT,
            "The job asked for more memory than there is. Use fewer rows, columns or members.",
        )
    except Exception as error:
        job.report(ExceptionReport.of(error))
        return TuttiError(
            Code.INTERNAL,
            f"The job stopped on an unexpected {type(error).__name__}. "
            "The worker's log shows where, under this job's id.",
        )
    return None


def open_executor(settings: Settings) -> AbstractContextManager[FitExecutor]:
    """Return where a job's parallel work runs: in threads, or on a Dask cluster."""
    threads = settings.threads or available_cpus()
    if settings.dask_scheduler is None:
        return thread_executor(threads)
    from tutti.worker.dask_executor import dask_executor

    return dask_executor(settings.dask_scheduler, threads)


def _run_analysis(job: JobContext, file: DatasetFile, executor: FitExecutor) -> None:
    services = job.services
    request = ANALYSIS.validate_json(job.claim.request)
    versions = cache(services.models.resolve)
    result = run_analysis(request, file.table(), services.settings, versions, executor, job.report)
    details = analysis_details(request).model_copy(
        update={"result": result.model_dump(mode="json")}
    )
    retry_on_outage(services.results.finish, job.claim, details)


RUNNERS: dict[JobKind, Callable[[JobContext, DatasetFile, FitExecutor], None]] = {
    "training": run_training,
    "batch": run_batch,
    "analysis": _run_analysis,
}
