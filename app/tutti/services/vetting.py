"""What is checked before a job is queued, so that a mistake is refused now and fails no job."""

from dataclasses import dataclass, field
from functools import cached_property

from tutti import plan
from tutti.errors import json_pointer
from tutti.plan import analyses
from tutti.runtime import artifact
from tutti.runtime.model import Model
from tutti.services.datasets import DatasetFile
from tutti.services.directory import Directory
from tutti.services.references import named_in_body
from tutti.settings import Settings
from tutti.spec.analyses import AnalysisRequest
from tutti.spec.base import Request
from tutti.spec.jobs import BatchRequest, JobDetails
from tutti.spec.training import TrainingRequest
from tutti.storage.store import Store, open_store


@dataclass(frozen=True)
class Vetted:
    """A request that has passed, ready to be queued."""

    request: Request
    """With nothing left to depend on when it runs: aliases and defaults are pinned."""
    details: JobDetails
    inputs: list[tuple[str, int]]
    """The model versions that it needs."""


@dataclass
class Vetting:
    """Checks one request against its dataset. It needs no database, so a child process can."""

    file: DatasetFile
    directory: Directory
    settings: Settings
    _inputs: dict[tuple[str, int], None] = field(default_factory=dict)
    _loaded: dict[str, Model] = field(default_factory=dict)

    def training(self, request: TrainingRequest) -> Vetted:
        """Plan a training job."""
        table = self.file.table(plan.decisive_columns(request))
        planned = plan.resolve_training(request, table, self.settings, self._version)
        details = planned_details(request.model, planned)
        return Vetted(planned.question, details, list(self._inputs))

    def analysis(self, request: AnalysisRequest) -> Vetted:
        """Plan an analysis."""
        table = self.file.table(analyses.decisive_columns(request))
        pinned = analyses.check_analysis(request, table, self.settings, self._version)
        return Vetted(pinned, JobDetails(), list(self._inputs))

    def batch(self, request: BatchRequest) -> Vetted:
        """Check that the version can read the dataset."""
        with named_in_body("/model"):
            self.directory.listing(request.model)
        with named_in_body("/version"):
            route = self.directory.route(request.model, request.version)
        number, model = self._version(request.model, route.version)
        first = self.file.rows(0, 1)
        for position, name in enumerate(request.keep):
            first.column(name, json_pointer("keep", position))
        model.encoder.encode_table(first)  # Raises unless the version finds all of its columns.
        pinned = {"version": number, "keep": list(dict.fromkeys(request.keep))}
        details = JobDetails(model=request.model, version=number, task=model.card.task)
        return Vetted(request.model_copy(update=pinned), details, list(self._inputs))

    def _version(self, name: str, version: int | None) -> tuple[int, Model]:
        number = self.directory.route(name, version).version
        self._inputs[name, number] = None
        if (digest := self.directory.digest(name, number)) not in self._loaded:
            self._loaded.clear()  # An evaluation may name dozens, and needs one at a time.
            self._loaded[digest] = artifact.load(self._store.read(digest))
        return number, self._loaded[digest]

    @cached_property
    def _store(self) -> Store:
        return open_store(self.settings)


def planned_details(model: str, planned: plan.Plan[TrainingRequest]) -> JobDetails:
    """Return what a job shows of its plan."""
    return JobDetails(
        model=model,
        task=planned.task,
        target=planned.question.target,
        features=list(planned.features),
        rows_used=len(planned.rows),
        notes=list(planned.notes),
    )
