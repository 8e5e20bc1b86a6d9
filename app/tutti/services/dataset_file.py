"""Read a stored dataset's Parquet file: whole, in chunks, or as pages of JSON or CSV."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from tutti.data.infer.derive import derive_table
from tutti.data.infer.extension import extend_table
from tutti.data.io.write import write_frame
from tutti.data.table import Table, json_rows, open_parquet, scan_parquet
from tutti.schemas.datasets import Dataset, DatasetRows, ReadOptions
from tutti.settings import Limits

CHUNK_CELLS = 2**22


@dataclass(frozen=True)
class DatasetFile:
    """A dataset with a checked local copy of its file."""

    dataset: Dataset
    digest: str
    path: Path

    def table(self, names: Iterable[str] | None = None) -> Table:
        """Load the dataset. Every column is described, but only those in `names` have cells."""
        return open_parquet(self.path, self.dataset.columns, names)

    def derived(self, options: ReadOptions) -> Table:
        """Return the table under other types or markers of missing values."""
        table = derive_table(self.table(), options)
        return replace(table, notes=(f"Derived from {self.dataset.id}.", *table.notes))

    def extended(self, source: Path | bytes, options: ReadOptions, limits: Limits) -> Table:
        """Return the table with a file's rows after its own."""
        table = extend_table(self.table(), source, options, limits)
        return replace(table, notes=(f"Extends {self.dataset.id}.", *table.notes))

    def rows(self, offset: int, limit: int) -> Table:
        """Load up to `limit` rows from `offset`."""
        most = self.dataset.rows
        frame = scan_parquet(self.path).slice(min(offset, most), min(limit, most)).collect()
        return Table(frame, tuple(self.dataset.columns))

    def rows_at(self, positions: Sequence[int]) -> Table:
        """Load the rows at `positions`, in that order."""
        frame = scan_parquet(self.path).select(pl.all().gather(positions)).collect()
        return Table(frame, tuple(self.dataset.columns))

    def chunks(
        self, extra_columns: int = 0, max_rows: int | None = None
    ) -> Iterator[tuple[int, Table]]:
        """Yield each chunk's first row and table, small enough to take `extra_columns` more."""
        step = max(1, CHUNK_CELLS // (len(self.dataset.columns) + extra_columns))
        step = min(step, max_rows or step)
        return ((start, self.rows(start, step)) for start in range(0, self.dataset.rows, step))

    def json_page(self, offset: int, limit: int, positions: Sequence[int]) -> bytes:
        """Return the rows at `positions`, or else a page, as the JSON of `DatasetRows`."""
        table = self.rows_at(positions) if positions else self.rows(offset, limit)
        page = DatasetRows(rows=json_rows(table, 0, table.frame.height))
        return page.model_dump_json().encode()

    def csv_page(self, offset: int, limit: int) -> bytes:
        """Return some rows as CSV, which has a header if they are the first."""
        sink = io.BytesIO()
        table = self.rows(offset, limit)
        frame = pl.DataFrame([table.as_uploaded(cells) for cells in table.display_frame()])
        write_frame(frame, "csv", sink, header=offset == 0)
        return sink.getvalue()
