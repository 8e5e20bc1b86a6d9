"""Datasets: uploaded once, typed, and kept as Parquet."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from tutti.data.cells import Column
from tutti.data.infer.schema import read_table
from tutti.data.table import Table, write_parquet
from tutti.errors import Code, TuttiError, did_you_mean, quoted
from tutti.processes.pool import InlinePool
from tutti.schemas.datasets import Dataset, ReadOptions
from tutti.services.blobs import BlobService
from tutti.services.dataset_file import DatasetFile
from tutti.services.idempotency import IdempotentWrite
from tutti.services.names import check_title, new_id
from tutti.settings import Limits
from tutti.spec.base import Page
from tutti.storage.blobs.folder import digest_of
from tutti.storage.db.database import Database, Transaction
from tutti.storage.repositories.datasets import StoredDataset

DOWNLOAD_CELLS = 2**20
"""The serving process holds this many cells of a download at a time, as text."""


@dataclass(frozen=True)
class DatasetService:
    """Stores and reads datasets. A `dataset` is an id, or a name for its newest upload."""

    _database: Database
    _blobs: BlobService
    _limits: Limits
    _pool: InlinePool

    def upload(
        self,
        source: Path | bytes,
        name: str | None,
        options: ReadOptions,
        idempotency_key: str | None = None,
        actor: str | None = None,
    ) -> Dataset:
        """Read a file, infer its column types, and store it as a dataset."""
        read = partial(read_table, source, options, self._limits)
        return self.create(
            read, name, idempotency_key, lambda: (name, options, digest_of(source)), actor
        )

    def derive(
        self,
        dataset: str,
        name: str | None,
        options: ReadOptions,
        idempotency_key: str | None = None,
        actor: str | None = None,
    ) -> Dataset:
        """Store a copy of a dataset under other `types` or `missing`, by default with its name."""
        source = self.open(dataset)
        inherited = source.dataset.name if source.dataset.name != source.dataset.id else None
        read = partial(source.derived, options)
        return self.create(
            read, name or inherited, idempotency_key, lambda: (dataset, name, options), actor
        )

    def extend(
        self,
        dataset: str,
        source: Path | bytes,
        name: str | None,
        options: ReadOptions,
        idempotency_key: str | None = None,
        actor: str | None = None,
    ) -> Dataset:
        """Store a dataset's rows and then a file's as a new dataset, by default with its name."""
        base = self.open(dataset)
        return self.create(
            partial(base.extended, source, options, self._limits),
            name or base.dataset.name,
            idempotency_key,
            lambda: (dataset, name, options, digest_of(source)),
            actor,
        )

    def create(
        self,
        read: Callable[[], Table],
        name: str | None,
        idempotency_key: str | None,
        identity: Callable[[], tuple[object, ...]],
        actor: str | None,
    ) -> Dataset:
        """Store the table that `read` returns in a child process."""
        if name is not None:
            check_title("dataset", name)
        request = IdempotentWrite(self._database, Dataset, idempotency_key, identity)
        if earlier := request.earlier():
            return earlier
        with self._blobs.scratch() as file:
            stored = self.store(file, name, *self._pool.run(partial(_convert, read, file)))
        return request.commit(lambda tx: add_dataset(tx, stored, actor))

    def store(
        self,
        file: Path,
        name: str | None,
        rows: int,
        columns: Sequence[Column],
        notes: Sequence[str],
    ) -> StoredDataset:
        """Move a Parquet file into the blob store, ready for `add_dataset`."""
        dataset_id = new_id("ds")
        dataset = Dataset(
            id=dataset_id,
            name=name or dataset_id,
            rows=rows,
            columns=list(columns),
            notes=list(notes),
            created_at=datetime.now(UTC),
        )
        return StoredDataset(dataset, self._blobs.put_file(file))

    def get(self, dataset: str) -> Dataset:
        """Return a dataset's description."""
        with self._database.read() as tx:
            return find_dataset(tx, dataset).dataset

    def page(self, limit: int, cursor: str | None) -> Page[Dataset]:
        """Return a page of datasets, newest first."""
        with self._database.read() as tx:
            return tx.datasets.page(limit, cursor)

    def open(self, dataset: str) -> DatasetFile:
        """Return a dataset with a local copy of its file."""
        with self._database.read() as tx:
            stored = find_dataset(tx, dataset)
        return DatasetFile(stored.dataset, stored.blob, self._blobs.fetch(stored.blob))

    def rows(self, dataset: str, offset: int, limit: int, positions: Sequence[int] = ()) -> bytes:
        """Return the JSON of `DatasetRows`. As objects, a page could be millions of cells."""
        file = self.open(dataset)
        if positions and max(positions) >= file.dataset.rows:
            raise TuttiError(
                Code.INVALID_REQUEST,
                f"There is no row {max(positions)}: the dataset's {file.dataset.rows:,} rows are "
                "counted from 0.",
            )
        return self._pool.run(partial(file.json_page, offset, limit, positions))

    def file(self, dataset: str) -> Path:
        """Return the path of a dataset's Parquet file."""
        return self.open(dataset).path

    def csv(self, dataset: str) -> Iterator[bytes]:
        """Yield the dataset as CSV, a bounded number of rows at a time."""
        file = self.open(dataset)
        step = max(1, DOWNLOAD_CELLS // len(file.dataset.columns))
        for start in range(0, file.dataset.rows, step):
            yield self._pool.run(partial(file.csv_page, start, step))

    def delete(self, dataset: str, *, actor: str | None = None, reason: str | None = None) -> None:
        """Delete a dataset by its id, unless an unfinished job needs it."""
        with self._database.write() as tx:
            stored = find_dataset(tx, dataset)
            found = stored.dataset.id
            if found != dataset:
                # A name moves on to an older upload, which a repeated request would delete too.
                raise TuttiError(
                    Code.NOT_FOUND,
                    f"A dataset is deleted by its id, and {quoted(dataset)} is a name. "
                    f"Its newest upload is {found}.",
                )
            if job := tx.jobs.reading_dataset(found):
                raise TuttiError(
                    Code.CONFLICT,
                    f"The dataset {found} is needed by the job {job}. "
                    "Wait for that job to end, or cancel it.",
                )
            tx.datasets.remove(found)
            tx.audit.record("dataset.delete", actor, reason, subject=found)
            tx.blobs.touch(stored.blob)


def _convert(read: Callable[[], Table], file: Path) -> tuple[int, Sequence[Column], Sequence[str]]:
    """Write a table to `file` as Parquet, and return its number of rows, columns and notes."""
    table = read()
    write_parquet(table, file)
    return table.frame.height, table.columns, table.notes


def find_dataset(tx: Transaction, dataset: str) -> StoredDataset:
    """Return the dataset with this id or name, or raise `NOT_FOUND`."""
    stored = tx.datasets.by_id(dataset) or tx.datasets.newest_named(dataset)
    if stored is None:
        hint = did_you_mean(dataset, tx.datasets.recent_names())
        raise TuttiError(
            Code.NOT_FOUND,
            f"No dataset has the id or name {quoted(dataset)}."
            + (hint or " GET /v1/datasets lists those there are."),
        )
    return stored


def add_dataset(tx: Transaction, stored: StoredDataset, actor: str | None) -> Dataset:
    """Insert the row of a dataset whose file is stored."""
    tx.blobs.touch(stored.blob)
    tx.datasets.add(stored)
    tx.audit.record("dataset.create", actor, subject=stored.dataset.id)
    return stored.dataset
