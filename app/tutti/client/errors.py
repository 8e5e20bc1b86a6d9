"""What the client raises. Each is a `TuttiError`, so one `except` catches them all."""

from typing import Any

from tutti.errors import Code, TuttiError
from tutti.schemas.jobs import Job
from tutti.spec.base import ProblemDetails


class UnreachableError(TuttiError):
    """No answer came: the connection was refused, broke or timed out."""


class ApiError(TuttiError):
    """The service refused the request. `problem` is the body of its answer."""

    def __init__(self, problem: ProblemDetails) -> None:
        # A newer service, or a proxy, may answer with a code that this release does not know.
        code = Code.__members__.get(problem.code.upper(), Code.INTERNAL)
        pointer = problem.errors[0].pointer if problem.errors else None
        super().__init__(code, problem.detail, pointer)
        self.problem = problem
        self.status = problem.status

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.problem,)


class JobError(ApiError):
    """A job that was waited for failed or was cancelled."""

    def __init__(self, job: Job) -> None:
        cancelled = TuttiError(Code.CONFLICT, f"Job {job.id} was {job.status} before it finished.")
        super().__init__(job.error or ProblemDetails.of(cancelled))
        self.job = job

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.job,)
