"""What is checked before a job is queued, so that a mistake is refused now and fails no job."""

from dataclasses import dataclass, field

from tutti import plan
from tutti.errors import json_pointer
from tutti.plan import analyses
from tutti.runtime.model import Model
from tutti.services.datasets import DatasetFile
from tutti.services.directory import DirectoryCache
from tutti.services.models import Models
from tutti.services.references import named_in_body
from tutti.settings import Limits
from tutti.spec.analyses import AnalysisRequest
from tutti.spec.base import Request
from tutti.spec.jobs import BatchRequest, JobDetails
from tutti.spec.training import TrainingRequest


@dataclass(frozen=True)
class Vetted:
    request: Request
    """With nothing left to depend on when it runs: aliases and defaults are pinned."""
    details: JobDetails


@dataclass(frozen=True)
class Vetting:
    """Checks one request against its dataset."""

    file: DatasetFile
    models: Models
    directory: DirectoryCache
    limits: Limits
    inputs: dict[tuple[str, int], Model] = field(default_factory=dict)
    """The versions that the request has turned out to need."""

    def training(self, request: TrainingRequest) -> Vetted:
        table = self.file.table(plan.decisive_columns(request))
        planned = plan.resolve_training(request, table, self.limits, self._version)
        return Vetted(planned.question, planned_details(request.model, planned))

    def analysis(self, request: AnalysisRequest) -> Vetted:
        table = self.file.table(analyses.decisive_columns(request, self._version))
        pinned = analyses.check_analysis(request, table, self.limits, self._version)
        return Vetted(pinned, JobDetails())

    def batch(self, request: BatchRequest) -> Vetted:
        with named_in_body("/model"):
            self.directory.current().listing(request.model)
        with named_in_body("/version"):
            route = self.directory.current().route(request.model, request.version)
        number, model = self._version(request.model, route.version)
        first = self.file.rows(0, 1)
        for position, name in enumerate(request.keep):
            first.column(name, json_pointer("keep", position))
        model.encoder.encode_table(first)  # Raises unless the version finds all of its columns.
        pinned = {"version": number, "keep": list(dict.fromkeys(request.keep))}
        details = JobDetails(model=request.model, version=number, task=model.card.task)
        return Vetted(request.model_copy(update=pinned), details)

    def _version(self, name: str, version: int | None) -> tuple[int, Model]:
        number = self.directory.current().route(name, version).version
        if (name, number) not in self.inputs:
            _, self.inputs[name, number] = self.models.resolve(name, number)
        return number, self.inputs[name, number]


def planned_details(model: str, planned: plan.Plan[TrainingRequest]) -> JobDetails:
    return JobDetails(
        model=model,
        task=planned.task,
        target=planned.question.target,
        features=list(planned.features),
        rows_used=len(planned.rows),
        notes=list(planned.notes),
    )
