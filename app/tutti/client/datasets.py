"""Datasets: storing them, and `client.datasets`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Unpack

from tutti.client.bodies import TableSource, table_body
from tutti.client.formats import media_type_of
from tutti.client.options import ReadArgs
from tutti.client.transport import Routes, api_path, save_to
from tutti.data.cells import ColumnType
from tutti.schemas.datasets import Dataset, DatasetRows
from tutti.schemas.models import DefaultName
from tutti.schemas.names import dataset_name
from tutti.spec.base import Page


class Datasets(Routes):
    """Stored datasets. A `dataset` is an id, or a name for its newest upload."""

    def list(self) -> Iterator[Dataset]:
        """Iterate over the datasets, newest first."""
        return self._transport.items(Page[Dataset], api_path("datasets"))

    def get(self, dataset: str) -> Dataset:
        """Return a dataset's columns and notes."""
        return self._transport.fetch(Dataset, "GET", api_path("datasets", dataset))

    def model_name(self, dataset: str, target: str | None = None) -> str:
        """Return a name for a model of this dataset and target, which no unrelated model has."""
        path = api_path("datasets", dataset, "model-name")
        return self._transport.fetch(DefaultName, "GET", path, query={"target": target}).name

    def rows(
        self,
        dataset: str,
        *,
        limit: int | None = None,
        offset: int = 0,
        positions: Sequence[int] | None = None,
    ) -> DatasetRows:
        """Return up to `limit` typed rows from `offset`, or those at `positions`, from 0."""
        if positions is not None and not positions:
            return DatasetRows(rows=[])  # In a query, none would mean a page.
        path = api_path("datasets", dataset, "rows")
        query = {"limit": limit, "offset": offset, "row": positions and list(positions)}
        return self._transport.fetch(DatasetRows, "GET", path, query=query)

    def download(self, dataset: str, to: str | os.PathLike[str]) -> Path:
        """Save the dataset as CSV or Parquet, whichever the file's suffix names."""
        file = Path(to)
        path, headers = api_path("datasets", dataset, "file"), {"Accept": media_type_of(file)}
        self._transport.send("GET", path, headers=headers, receive=save_to(file))
        return file

    def delete(self, dataset: str, *, reason: str | None = None) -> None:
        """Delete a dataset by its id."""
        self._transport.send("DELETE", api_path("datasets", dataset), query={"reason": reason})


class DatasetMethods(Routes):
    """The methods of `Client` that store a dataset."""

    def upload(
        self,
        table: TableSource,
        *,
        name: str | None = None,
        extends: Dataset | str | None = None,
        **read_args: Unpack[ReadArgs],
    ) -> Dataset:
        """Store a table: a path, a file's bytes, a pandas or polars frame, rows or columns.

        With `extends`, the new dataset has that one's rows first, and its rules and name.
        """
        if name is None and extends is None and isinstance(table, str | os.PathLike):
            name = dataset_name(Path(os.fspath(table).removesuffix(".gz")).stem)
        query = {"name": name, "extends": getattr(extends, "id", extends), **read_args}
        return self._transport.post_once(
            Dataset, api_path("datasets"), query=query, body=table_body(table)
        )

    def derive(
        self,
        dataset: Dataset | str,
        *,
        name: str | None = None,
        types: Mapping[str, ColumnType] | Sequence[str] | None = None,
        missing: Sequence[str | float] | None = None,
    ) -> Dataset:
        """Store a copy of a dataset with other column types or markers of missing values."""
        path = api_path("datasets", dataset if isinstance(dataset, str) else dataset.id, "derive")
        query = {"name": name, "types": types, "missing": missing}
        return self._transport.post_once(Dataset, path, query=query)
