"""How a job succeeds: what it made and its last transition go in one transaction."""

from dataclasses import replace

from tutti.errors import Code, TuttiError
from tutti.schemas.jobs import JobDetails
from tutti.schemas.models import LIVE
from tutti.services.datasets import add_dataset
from tutti.services.models import ModelService, add_version, make_live
from tutti.storage.db.database import Database, Transaction
from tutti.storage.repositories.aliases import ChangeCause
from tutti.storage.repositories.datasets import StoredDataset
from tutti.storage.repositories.models import NewVersion
from tutti.storage.repositories.queue import Claim


class ClaimLostError(Exception):
    """The job was cancelled, or given to another worker, so this run may leave nothing behind."""


class LiveMovedError(Exception):
    """`live` is no longer the version that the new one was compared with."""


class ResultService:
    """Ends jobs that have succeeded. Each method raises `ClaimLostError` for a stale claim."""

    def __init__(self, database: Database, models: ModelService) -> None:
        self._database = database
        self._models = models

    def publish(
        self, claim: Claim, new: NewVersion, details: JobDetails, promote: bool | None
    ) -> None:
        """End a training job with its version. One that may go live is read back first."""
        if promote is not False:
            self._models.load(new.blob)
        with self._database.write() as tx:
            _publish(tx, claim, new, details, promote)

    def publish_if_better(self, claim: Claim, new: NewVersion, details: JobDetails) -> None:
        """Publish a version, live if `details.comparison` favours it or there is no live one."""
        comparison = details.comparison
        promote = comparison is None or comparison.promoted
        if promote:
            self._models.load(new.blob)
        with self._database.write() as tx:
            live = tx.aliases.get(new.model, LIVE)
            if (live and live.version) != (comparison and comparison.live_version):
                raise LiveMovedError
            _publish(tx, claim, new, details, promote)

    def finish(
        self, claim: Claim, details: JobDetails, output: StoredDataset | None = None
    ) -> None:
        """End a batch, with its dataset, or an analysis."""
        with self._database.write() as tx:
            if output is not None:
                add_dataset(tx, output, tx.jobs.actor(claim.job))
            _succeed(tx, claim, details)


def _publish(
    tx: Transaction, claim: Claim, new: NewVersion, details: JobDetails, promote: bool | None
) -> None:
    new, actor = replace(new, job=claim.job, dataset=claim.dataset), tx.jobs.actor(claim.job)
    number, live = add_version(tx, new, promote, actor)
    details = details.model_copy(update={"version": number, "live": live})
    if live:
        cause = ChangeCause("train", actor, f"Trained by {claim.job}.")
        try:
            make_live(tx, new.model, number, cause)
        except TuttiError as error:
            if error.code is not Code.CONFLICT:
                raise
            details = _not_promoted(details, f"It did not go live. {error.detail}")
    _succeed(tx, claim, details)


def _not_promoted(details: JobDetails, reason: str) -> JobDetails:
    comparison = details.comparison and details.comparison.model_copy(update={"promoted": False})
    update = {"live": False, "notes": [*details.notes, reason], "comparison": comparison}
    return details.model_copy(update=update)


def _succeed(tx: Transaction, claim: Claim, details: JobDetails) -> None:
    if not tx.queue.succeed(claim, details):
        raise ClaimLostError  # Rolls back all that the transaction has added.
