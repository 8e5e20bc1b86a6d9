"""The name that a model gets when its user gives none."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from tutti.schemas.datasets import Dataset
from tutti.schemas.models import DefaultName
from tutti.schemas.names import model_name
from tutti.services.datasets import DatasetService, find_dataset
from tutti.storage.db.database import Database, Transaction

MAX_TARGET_LENGTH = 40


@dataclass(frozen=True)
class DefaultNameService:
    """Names a model after its dataset, without adding a version to an unrelated model."""

    _database: Database
    _datasets: DatasetService

    def choose(self, dataset: str, target: str | None) -> DefaultName:
        """Return the first candidate that is free, or whose model learns the same thing."""
        table = self._datasets.get(dataset)
        with self._database.read() as tx:
            suitable = (n for n in _candidates(table, target) if _suits(tx, n, table, target))
            return DefaultName(name=next(suitable))


def _candidates(table: Dataset, target: str | None) -> Iterator[str]:
    """Yield `houses`, `houses-price`, `houses-price-2` and so on."""
    yield model_name(table.name)
    suffix = "-" + model_name(target or "anomalies")[-MAX_TARGET_LENGTH:]
    yield model_name(table.name, suffix)
    for number in count(2):
        yield model_name(table.name, f"{suffix}-{number}")


def _suits(tx: Transaction, name: str, table: Dataset, target: str | None) -> bool:
    """Return whether a name is free, or has a version that learns `target` from such a table."""
    columns = {column.name for column in table.columns}
    taken = False
    for learned, inputs in _uses(tx, name):
        # Half is enough, since a newer export may have dropped or renamed some columns.
        if learned == target and 2 * len(inputs & columns) >= len(inputs):
            return True
        taken = True
    return not taken


def _uses(tx: Transaction, name: str) -> Iterator[tuple[str | None, set[str]]]:
    """Yield the target and input columns of a model's versions, those still training too."""
    for dataset, target in tx.jobs.unfinished_training(name):
        columns = find_dataset(tx, dataset).dataset.columns
        yield target, {column.name for column in columns if column.name != target}
    for card in tx.models.cards(name):
        yield card.target, {column.name for column in card.columns}
