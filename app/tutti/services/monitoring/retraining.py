"""Retraining: the live version's request again, on newer data."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from tutti.data.table import Table
from tutti.errors import Code, TuttiError, quoted
from tutti.metrics.live.files import LogFiles
from tutti.metrics.live.training_rows import with_outcomes
from tutti.schemas.datasets import Dataset
from tutti.schemas.jobs import Job
from tutti.schemas.models import Version
from tutti.schemas.outcomes import RetrainRequest
from tutti.schemas.training import TrainingRequest
from tutti.services.catalog import CatalogCache
from tutti.services.dataset_file import DatasetFile
from tutti.services.datasets import DatasetService
from tutti.services.idempotency import IdempotentWrite
from tutti.services.jobs import JobService
from tutti.services.monitoring.prediction_log import PredictionLogService
from tutti.services.names import MAX_TITLE, named_in_body
from tutti.settings import Limits
from tutti.spec.boosting import DEFAULT_LEAVES
from tutti.spec.tree_sizes import with_leaves
from tutti.storage.db.database import Database, Transaction

SUFFIX = "+outcomes"
"""Ends the name of a dataset with logged rows, so that it never passes for a newer upload."""


@dataclass(frozen=True)
class RetrainingService:
    """Submits the training job that repeats a live version's."""

    _database: Database
    _catalog: CatalogCache
    _datasets: DatasetService
    _jobs: JobService
    _logs: PredictionLogService
    _limits: Limits

    def submit(
        self,
        model: str,
        asked: RetrainRequest,
        idempotency_key: str | None = None,
        actor: str | None = None,
    ) -> Job:
        """Queue the job. With `include_outcomes`, its dataset is a new one."""
        submission = IdempotentWrite(self._database, Job, idempotency_key, lambda: (model, asked))
        if earlier := submission.earlier():
            return self._jobs.get(earlier.id)
        with self._database.read() as tx:
            live = tx.models.version(model, self._catalog.as_of(tx).route(model).version)
            request = _request_of(tx, live)
        with named_in_body("/dataset"):
            base = self._datasets.open(asked.dataset or request.dataset)
        request = request.model_copy(update={"dataset": base.dataset.id, "promote": asked.promote})
        reason = asked.reason or f"Retrains version {live.version}."
        if not asked.include_outcomes:
            return self._jobs.train(request, submission, actor, reason)
        extended = self._with_outcomes(base, live, request, actor)
        exclude = [*request.exclude, *_unsent_columns(base.dataset, extended, live, request)]
        request = request.model_copy(update={"dataset": extended.id, "exclude": exclude})
        try:
            return self._jobs.train(request, submission, actor, reason)
        except TuttiError:
            with suppress(TuttiError):
                self._datasets.delete(extended.id, actor=actor, reason="Its job was refused.")
            raise

    def _with_outcomes(
        self, base: DatasetFile, live: Version, request: TrainingRequest, actor: str | None
    ) -> Dataset:
        with named_in_body("/include_outcomes"):
            log, files = self._logs.open(live.model)
        # The version's own validation names the time column, even one that was detected.
        task = request.model_copy(update={"validation": live.validation})
        read = partial(_read, base, files, log.id_column, task, self._limits)
        name = base.dataset.name.removesuffix(SUFFIX)[: MAX_TITLE - len(SUFFIX)] + SUFFIX
        return self._datasets.create(read, name, None, tuple, actor)


def _request_of(tx: Transaction, live: Version) -> TrainingRequest:
    """Return the request that trained a version, with the newest upload of its dataset."""
    stored = tx.jobs.request(live.job) if live.job else None
    if stored is None:
        raise TuttiError(
            Code.CONFLICT,
            f"Version {live.version} of {quoted(live.model)} was imported, so there is no training "
            "request to repeat. Train a version on a dataset instead.",
        )
    request = TrainingRequest.model_validate_json(stored)
    if live.has_trees_per_class:
        # The request lists the default of its day, too small for a tree that classes share.
        spec = with_leaves(request.ensemble, lambda n: None if n == DEFAULT_LEAVES else n)
        request = request.model_copy(update={"ensemble": spec})
    dataset = tx.datasets.by_id(live.dataset or "")
    name = (dataset.dataset.name if dataset else request.dataset).removesuffix(SUFFIX)
    # By name first: the extensions of a dataset that was never named have its id for their name.
    newest = tx.datasets.newest_named(name)
    return request.model_copy(update={"dataset": newest.dataset.id if newest else name})


def _read(
    base: DatasetFile, files: LogFiles, id_column: str, task: TrainingRequest, limits: Limits
) -> Table:
    table = with_outcomes(base.table(), files, id_column, task, limits)
    return replace(table, notes=(f"Extends {base.dataset.id} with logged rows.", *table.notes))


def _unsent_columns(
    base: Dataset, extended: Dataset, live: Version, request: TrainingRequest
) -> list[str]:
    """Return the columns that no logged row has. A version that read them would refuse callers."""
    added = extended.rows - base.rows
    known = {*request.exclude, *(column.name for column in live.columns)}
    return [
        new.name
        for old, new in zip(base.columns, extended.columns, strict=True)
        if new.missing - old.missing == added > 0 and new.name not in known
    ]
