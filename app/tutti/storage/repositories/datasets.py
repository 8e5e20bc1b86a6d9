"""Rows of datasets."""

from dataclasses import dataclass

from sqlalchemy import RowMapping, delete, func, insert, select

from tutti.schemas.datasets import Dataset
from tutti.spec.base import Page
from tutti.storage.db.schema import datasets
from tutti.storage.repositories.base import Repository, next_number


@dataclass(frozen=True)
class StoredDataset:
    """A dataset, and the digest of its Parquet file."""

    dataset: Dataset
    blob: str


class DatasetRepository(Repository):
    """Queries of datasets."""

    def add(self, stored: StoredDataset) -> None:
        """Insert a dataset whose blob is stored."""
        self._execute(
            insert(datasets).values(
                id=stored.dataset.id,
                seq=next_number(datasets.c.seq),
                name=stored.dataset.name,
                blob=stored.blob,
                description=stored.dataset.model_dump_json(),
            )
        )

    def by_id(self, dataset_id: str) -> StoredDataset | None:
        """Return the dataset with this id, or None."""
        return _stored(self._first(select(datasets).filter_by(id=dataset_id)))

    def newest_named(self, name: str) -> StoredDataset | None:
        """Return the newest dataset with this name, or None."""
        query = select(datasets).filter_by(name=name).order_by(datasets.c.seq.desc()).limit(1)
        return _stored(self._first(query))

    def recent_names(self) -> list[str]:
        """Return the newest datasets' names, to suggest one for a misspelling."""
        query = select(datasets.c.name).order_by(datasets.c.seq.desc()).limit(1000)
        return list(self.connection.scalars(query))

    def count(self) -> int:
        """Return the number of datasets."""
        return self.connection.scalar(select(func.count()).select_from(datasets)) or 0

    def page(self, limit: int, cursor: str | None) -> Page[Dataset]:
        """Return a page of datasets, newest first."""
        query = select(datasets.c.seq, datasets.c.description)
        return self._page(query, datasets.c.seq, limit, cursor, _dataset)

    def remove(self, dataset_id: str) -> None:
        """Delete a dataset's row. Its blob is left to the garbage collector."""
        self._execute(delete(datasets).filter_by(id=dataset_id))


def _dataset(row: RowMapping) -> Dataset:
    return Dataset.model_validate_json(row["description"])


def _stored(row: RowMapping | None) -> StoredDataset | None:
    return None if row is None else StoredDataset(_dataset(row), row["blob"])
