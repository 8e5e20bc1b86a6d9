"""Run a job of any kind to its end."""

from collections.abc import Callable
from functools import cache

from pydantic import TypeAdapter

from tutti.analysis.run import run_analysis
from tutti.errors import Code, TuttiError
from tutti.processes.child import Trouble
from tutti.services.datasets import DatasetFile
from tutti.services.results import ClaimLostError
from tutti.spec.analyses import AnalysisRequest
from tutti.spec.jobs import JobDetails, JobKind
from tutti.training.crew import Crew
from tutti.worker.assignment import Assignment, patiently
from tutti.worker.batches import run_batch
from tutti.worker.crews import open_crew
from tutti.worker.training import run_training

ANALYSIS: TypeAdapter[AnalysisRequest] = TypeAdapter(AnalysisRequest)


def run(job: Assignment) -> TuttiError | None:
    """Store the job's result, or give the error that it is to fail with."""
    try:
        file = patiently(lambda: job.services.datasets.open(job.claim.dataset))
        with open_crew(job.services.settings) as crew:
            RUNNERS[job.claim.kind](job, file, crew)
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
        job.report(Trouble.of(error))
        return TuttiError(
            Code.INTERNAL,
            f"The job stopped on an unexpected {type(error).__name__}. "
            "The worker's log shows where, under this job's id.",
        )
    return None


def _run_analysis(job: Assignment, file: DatasetFile, crew: Crew) -> None:
    services = job.services
    request = ANALYSIS.validate_json(job.claim.request)
    versions = cache(services.models.resolve)
    answer = run_analysis(request, file.table(), services.settings, versions, crew, job.report)
    details = JobDetails(result=answer.model_dump(mode="json"))
    patiently(lambda: services.results.deliver(job.claim, details))


RUNNERS: dict[JobKind, Callable[[Assignment, DatasetFile, Crew], None]] = {
    "training": run_training,
    "batch": run_batch,
    "analysis": _run_analysis,
}
