"""A training job: plan, train, report, publish."""

from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from tutti.analysis.report import build_report
from tutti.errors import Code, TuttiError
from tutti.plan import Plan, resolve_training
from tutti.processes.child import Trouble
from tutti.runtime.artifact import dump
from tutti.runtime.model import Model
from tutti.services.datasets import DatasetFile
from tutti.services.results import LiveMovedError
from tutti.services.vetting import planned_details
from tutti.spec.jobs import Comparison, JobDetails
from tutti.spec.models import LIVE
from tutti.spec.training import TrainingRequest
from tutti.tables import Table
from tutti.training.comparison import compare
from tutti.training.crew import Crew
from tutti.training.train import Trained, train
from tutti.worker.assignment import Assignment, patiently

FROM_CARD = ("metrics", "fold_metrics", "threshold", "members", "truncated", "notes")


def run_training(job: Assignment, file: DatasetFile, crew: Crew) -> None:
    services = job.services
    request = TrainingRequest.model_validate_json(job.claim.request)
    table = file.table()
    plan = resolve_training(request, table, services.settings, cache(services.models.resolve))
    # The stored request is pinned, so only the notes from its submission tell what was inferred.
    submitted = patiently(partial(services.jobs.get, job.claim.job))
    plan = replace(plan, notes=tuple(dict.fromkeys([*submitted.notes, *plan.notes])))
    trained = train(
        plan,
        table,
        dataset_hash=file.digest,
        crew=crew,
        started=job.started,
        on_progress=job.report,
    )
    model = _with_report(job, trained)
    new = patiently(partial(services.models.store, request.model, model, dump(model)))
    details = _details(request.model, plan, model)
    if request.promote != "if_better":
        return patiently(
            partial(services.results.publish, job.claim, new, details, request.promote)
        )
    while True:
        comparison = patiently(partial(_against_live, job, request.model, trained, table, plan))
        compared = details.model_copy(update={"comparison": comparison})
        with suppress(LiveMovedError):
            return patiently(partial(services.results.publish_if_better, job.claim, new, compared))


def _with_report(job: Assignment, trained: Trained) -> Model:
    model = trained.model
    try:
        return replace(model, report=build_report(trained))
    except Exception as error:  # A report is never worth the model that it describes.
        job.report(Trouble.of(error))
        note = f"There is no report: making it stopped on an unexpected {type(error).__name__}."
        card = model.card.model_copy(update={"notes": [*model.card.notes, note]})
        return replace(model, card=card)


def _details(name: str, plan: Plan[TrainingRequest], model: Model) -> JobDetails:
    learned = {field: getattr(model.card, field) for field in FROM_CARD}
    return planned_details(name, plan).model_copy(update=learned)


def _against_live(
    job: Assignment, name: str, trained: Trained, table: Table, plan: Plan[TrainingRequest]
) -> Comparison | None:
    listing = job.services.directory.current().models.get(name)
    if listing is None or LIVE not in listing.aliases:
        return None
    number = listing.aliases[LIVE].version
    try:
        live = job.services.models.load(listing.artifacts[number])
        return compare(trained, live, number, table, plan)
    except TuttiError as error:
        if error.code is Code.UNAVAILABLE:
            raise
        return Comparison(
            metric=trained.model.card.metric or "none",
            rows=0,
            live_version=number,
            live=None,
            candidate=None,
            promoted=False,
            reason=f"The live version could not be scored. {error.detail}",
        )
