"""One mixed table as a file of a chosen size, in each format that can be uploaded."""

import gzip
import io
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import openpyxl
import polars as pl

SHEET = "xl/worksheets/sheet1.xml"
SAMPLE_ROWS = 2000


class File(NamedTuple):
    """`inflated` is in bytes. For Parquet it is the size of the same table as Arrow."""

    path: Path
    rows: int
    inflated: int


def table(rows: int) -> pl.DataFrame:
    """Twenty columns: an identifier, text, a date, a flag, categories, counts and measurements."""
    random = np.random.default_rng(0)

    def words(stem: str, levels: int) -> pl.Series:
        return stem + pl.Series(random.integers(levels, size=rows)).cast(pl.String)

    days = pl.Series(random.integers(18_000, 20_000, rows)).cast(pl.Date)
    return pl.DataFrame(
        {
            "id": "C-" + pl.Series(np.arange(rows) + 10**7).cast(pl.String),
            "remark": words("asked about the order with the number ", 10**6),
            "day": days.cast(pl.String),
            "flag": random.random(rows) < 0.3,
        }
        | {f"kind_{n}": words("level_", 12) for n in range(4)}
        | {f"count_{n}": random.integers(10 ** (n + 1), size=rows) for n in range(4)}
        | {f"value_{n}": random.normal(50, 20, rows).round(4) for n in range(8)}
    )


def _plain(write: Callable[[pl.DataFrame, Path], object]) -> Callable[[pl.DataFrame, Path], int]:
    def written(frame: pl.DataFrame, path: Path) -> int:
        write(frame, path)
        return path.stat().st_size

    return written


def _columns(frame: pl.DataFrame, path: Path) -> None:
    path.write_text('{"columns":' + frame.select(pl.all().implode()).write_ndjson() + "}")


def _arrow(frame: pl.DataFrame, path: Path) -> None:
    frame.write_ipc(path, compression="uncompressed", compat_level=pl.CompatLevel.oldest())


def _gzip(frame: pl.DataFrame, path: Path) -> int:
    text = frame.write_csv().encode()
    path.write_bytes(gzip.compress(text, 1))
    return len(text)


def _parquet(frame: pl.DataFrame, path: Path) -> int:
    size = _plain(_arrow)(frame, path)
    frame.write_parquet(path)
    return size


def _xlsx(frame: pl.DataFrame, path: Path) -> int:
    """The sheet's XML is written directly, since a library would take minutes."""

    def cell(letter: str, name: str) -> pl.Expr:
        place, value = pl.format(letter + "{}", pl.int_range(2, pl.len() + 2)), pl.col(name)
        if frame.schema[name] == pl.String:
            return pl.format('<c r="{}" t="inlineStr"><is><t>{}</t></is></c>', place, value)
        if frame.schema[name] == pl.Boolean:
            return pl.format('<c r="{}" t="b"><v>{}</v></c>', place, value.cast(pl.Int8))
        return pl.format('<c r="{}"><v>{}</v></c>', place, value)

    cells = pl.concat_str(cell(chr(ord("A") + n), name) for n, name in enumerate(frame.columns))
    rows = frame.select(pl.format("<row>{}</row>", cells).str.join()).item()
    book = openpyxl.Workbook()
    book.active.append(frame.columns)
    book.save(empty := io.BytesIO())
    with (
        zipfile.ZipFile(empty) as source,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target,
    ):
        for name in source.namelist():
            part = source.read(name).decode()
            ending = "</sheetData>"
            target.writestr(name, part.replace(ending, rows + ending) if name == SHEET else part)
        return sum(part.file_size for part in target.infolist())


WRITERS = {
    "csv": _plain(pl.DataFrame.write_csv),
    "gzip": _gzip,
    "json-rows": _plain(pl.DataFrame.write_json),
    "json-columns": _plain(_columns),
    "json-lines": _plain(pl.DataFrame.write_ndjson),
    "xlsx": _xlsx,
    "parquet": _parquet,
    "arrow": _plain(_arrow),
}


def write_file(form: str, size: int, path: Path) -> File:
    """Write as many rows as inflate to about `size` bytes."""
    rows = size * SAMPLE_ROWS // WRITERS[form](table(SAMPLE_ROWS), path)
    return File(path, rows, WRITERS[form](table(rows), path))
