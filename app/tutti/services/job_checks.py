"""Checks before a job is queued, so that a mistake is refused at once and fails no job."""

from dataclasses import dataclass, field
from functools import cached_property

from tutti import planning
from tutti.data.table import Table
from tutti.errors import TuttiError, json_pointer
from tutti.inference.conformal import error_bound
from tutti.inference.explain import max_explained_rows
from tutti.model import artifact
from tutti.model.model import Model
from tutti.planning import analyses
from tutti.planning.whole_numbers import columns_to_infer_task
from tutti.schemas.analyses import AnalysisRequest, EvaluationRequest
from tutti.schemas.jobs import BatchRequest, JobDetails
from tutti.schemas.training import LearningTask, TrainingRequest, Validation
from tutti.services.catalog import Catalog
from tutti.services.dataset_file import DatasetFile
from tutti.services.names import named_in_body
from tutti.settings import Settings
from tutti.spec.base import Request
from tutti.storage.blobs.store import BlobStore, open_store


@dataclass(frozen=True)
class CheckedJob:
    """A request that has passed, ready to be queued."""

    request: Request
    """With nothing left to depend on when it runs: aliases and defaults are pinned."""
    details: JobDetails
    inputs: list[tuple[str, int]]
    """The model versions that it needs."""


@dataclass
class JobChecker:
    """Checks one request against its dataset. It needs no database, so a child process can."""

    file: DatasetFile
    catalog: Catalog
    settings: Settings
    _inputs: dict[tuple[str, int], None] = field(default_factory=dict)
    _loaded: dict[str, Model] = field(default_factory=dict)

    def training(self, request: TrainingRequest) -> CheckedJob:
        """Plan a training job."""
        table = self._table(request, planning.columns_to_plan(request))
        planned = planning.plan_training(request, table, self.settings, self._version)
        details = planned_details(request.model, planned)
        return CheckedJob(planned.request, details, list(self._inputs))

    def analysis(self, request: AnalysisRequest) -> CheckedJob:
        """Plan an analysis."""
        table = self._table(request, analyses.columns_to_check(request))
        pinned = analyses.check_analysis(request, table, self.settings, self._version)
        return CheckedJob(pinned, analysis_details(pinned), list(self._inputs))

    def batch(self, request: BatchRequest) -> CheckedJob:
        """Check that the version can read the dataset, and give what is asked for."""
        with named_in_body("/model"):
            self.catalog.entry(request.model)
        with named_in_body("/version"):
            route = self.catalog.route(request.model, request.version)
        number, model = self._version(request.model, route.version)
        first = self.file.rows(0, 1)
        for position, name in enumerate(request.keep):
            first.column(name, json_pointer("keep", position))
        model.encoder.inputs_of(first)  # Raises unless the version finds all of its columns.
        _check_extras(request, model)
        pinned = {"version": number, "keep": list(dict.fromkeys(request.keep))}
        details = JobDetails(model=request.model, version=number, task=model.card.task)
        return CheckedJob(request.model_copy(update=pinned), details, list(self._inputs))

    def _table(self, request: Request, names: list[str] | None) -> Table:
        """Load the columns that planning reads: `names`, and any that decide the task."""
        if names is not None and isinstance(request, LearningTask):
            names = [*names, *columns_to_infer_task(request, self.file.dataset.columns)]
        return self.file.table(names)

    def _version(self, name: str, version: int | None) -> tuple[int, Model]:
        number = self.catalog.route(name, version).version
        self._inputs[name, number] = None
        if (digest := self.catalog.digest(name, number)) not in self._loaded:
            self._loaded.clear()  # An evaluation may name dozens, and needs one at a time.
            self._loaded[digest] = artifact.load(self._store.read(digest))
        return number, self._loaded[digest]

    @cached_property
    def _store(self) -> BlobStore:
        return open_store(self.settings)


def _check_extras(request: BatchRequest, model: Model) -> None:
    """Refuse intervals or explanations as a prediction would, but pointing at the field."""
    pointer = "/interval"
    try:
        if request.interval is not None:
            error_bound(model, request.interval)
        pointer = "/explain"
        if request.explain:
            max_explained_rows(model)
    except TuttiError as error:
        raise TuttiError(error.code, error.detail, pointer) from None


def analysis_details(request: AnalysisRequest) -> JobDetails:
    """Return what a job shows of a checked analysis."""
    if isinstance(request, EvaluationRequest):
        return JobDetails(analysis=request.kind, target=request.target)
    honoured = Validation(group=request.validation.group, time=request.validation.time)
    return JobDetails(
        analysis=request.kind, target=request.target, task=request.task, validation=honoured
    )


def planned_details(model: str, planned: planning.Plan[TrainingRequest]) -> JobDetails:
    """Return what a job shows of its plan."""
    return JobDetails(
        model=model,
        task=planned.task,
        target=planned.request.target,
        description=planned.request.description,
        tags=planned.request.tags,
        positive=planned.target.positive_label,
        features=list(planned.features),
        rows_used=len(planned.rows),
        notes=list(planned.notes),
    )
