"""How a job succeeds: what it made and its last transition go in one transaction."""

from dataclasses import replace

from tutti.services.datasets import add_dataset
from tutti.services.models import add_version
from tutti.spec.jobs import JobDetails
from tutti.spec.models import LIVE
from tutti.storage.database import Database, Transaction
from tutti.storage.datasets import StoredDataset
from tutti.storage.models import NewVersion
from tutti.storage.queue import Claim


class ClaimLostError(Exception):
    """The job was cancelled, or given to another worker, so this run may leave nothing behind."""


class LiveMovedError(Exception):
    """`live` is no longer the version that the new one was compared with."""


class Results:
    def __init__(self, database: Database) -> None:
        self._database = database

    def publish(
        self, claim: Claim, new: NewVersion, details: JobDetails, promote: bool | None
    ) -> None:
        with self._database.write() as tx:
            _publish(tx, claim, new, details, promote)

    def publish_if_better(self, claim: Claim, new: NewVersion, details: JobDetails) -> None:
        """Act on `details.comparison`. There is none when the model has no live version."""
        comparison = details.comparison
        with self._database.write() as tx:
            live = [alias.version for alias in tx.aliases.history(new.model, LIVE, 1)]
            if live != ([] if comparison is None else [comparison.live_version]):
                raise LiveMovedError
            _publish(tx, claim, new, details, comparison is None or comparison.promoted)

    def deliver(self, claim: Claim, details: JobDetails, made: StoredDataset | None = None) -> None:
        """End a batch, with its dataset, or an analysis."""
        with self._database.write() as tx:
            if made is not None:
                add_dataset(tx, made)
            _succeed(tx, claim, details)


def _publish(
    tx: Transaction, claim: Claim, new: NewVersion, details: JobDetails, promote: bool | None
) -> None:
    number, live = add_version(tx, replace(new, job=claim.job, dataset=claim.dataset), promote)
    _succeed(tx, claim, details.model_copy(update={"version": number, "live": live}))


def _succeed(tx: Transaction, claim: Claim, details: JobDetails) -> None:
    if not tx.queue.succeed(claim, details):
        raise ClaimLostError  # Rolls back all that the transaction has added.
