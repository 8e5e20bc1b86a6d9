"""A training job: plan, train, report, publish."""

from contextlib import suppress
from dataclasses import replace
from functools import cache

from tutti.analysis.report.build import build_report
from tutti.data.table import Table
from tutti.errors import Code, TuttiError
from tutti.model.artifact import dump
from tutti.model.model import Model
from tutti.planning import Plan, plan_training
from tutti.processes.child import ExceptionReport
from tutti.schemas.jobs import JobDetails, LiveComparison
from tutti.schemas.models import LIVE
from tutti.schemas.training import TrainingRequest
from tutti.services.dataset_file import DatasetFile
from tutti.services.job_checks import planned_details
from tutti.services.results import LiveMovedError
from tutti.training.comparison import compare
from tutti.training.core.executor import FitExecutor
from tutti.training.train import Trained, train
from tutti.worker.jobs.context import JobContext
from tutti.worker.retries import retry_on_outage

CARD_FIELDS = (
    "metrics",
    "fold_metrics",
    "threshold",
    "members",
    "truncated",
    "notes",
    "validation",
    "validation_checks",
)


def run_training(job: JobContext, file: DatasetFile, executor: FitExecutor) -> None:
    """Train the requested ensemble, and publish it as the model's next version."""
    services = job.services
    request = TrainingRequest.model_validate_json(job.claim.request)
    table = file.table()
    plan = plan_training(request, table, services.settings, cache(services.models.resolve))
    # The stored request is pinned, so only the notes from its submission tell what was inferred.
    submitted = JobDetails.model_validate_json(job.claim.details)
    plan = replace(plan, notes=(*submitted.notes, *plan.notes))
    trained = train(
        plan,
        table,
        dataset_hash=file.digest,
        executor=executor,
        started=job.started,
        on_progress=job.report,
    )
    model = _with_report(job, trained)
    labels = request.model_dump(include={"description", "tags"})
    model = replace(model, card=model.card.model_copy(update=labels))
    new = retry_on_outage(services.models.store, request.model, model, dump(model))
    details = _details(request.model, plan, model)
    if request.promote != "if_better":
        return retry_on_outage(services.results.publish, job.claim, new, details, request.promote)
    while True:
        comparison = retry_on_outage(
            _compare_with_live, job, request.model, trained, table, plan, executor
        )
        compared = details.model_copy(update={"comparison": comparison})
        with suppress(LiveMovedError):
            return retry_on_outage(services.results.publish_if_better, job.claim, new, compared)


def _with_report(job: JobContext, trained: Trained) -> Model:
    """Return the trained model with its report, or with a note on why it has none."""
    model = trained.model
    try:
        return replace(model, report=build_report(trained))
    except Exception as error:  # A failed report must not cost the model.
        job.report(ExceptionReport.of(error))
        note = f"There is no report: making it stopped on an unexpected {type(error).__name__}."
        card = model.card.model_copy(update={"notes": [*model.card.notes, note]})
        return replace(model, card=card)


def _details(name: str, plan: Plan[TrainingRequest], model: Model) -> JobDetails:
    learned = {field: getattr(model.card, field) for field in CARD_FIELDS}
    return planned_details(name, plan).model_copy(update=learned)


def _compare_with_live(
    job: JobContext,
    name: str,
    trained: Trained,
    table: Table,
    plan: Plan[TrainingRequest],
    executor: FitExecutor,
) -> LiveComparison | None:
    """Score the new model against the live version. Return None if there is no live one."""
    entry = job.services.catalog.current().models.get(name)
    if entry is None or LIVE not in entry.aliases:
        return None
    number = entry.aliases[LIVE].version
    try:
        live = job.services.models.load(entry.artifacts[number])
        return compare(trained, live, number, table, plan, executor)
    except TuttiError as error:
        if error.code is Code.UNAVAILABLE:
            raise
        return LiveComparison(
            metric=trained.model.card.metric or "none",
            rows=0,
            live_version=number,
            live=None,
            candidate=None,
            promoted=False,
            reason=f"The live version could not be scored. {error.detail}",
        )
