"""Writing frames as CSV, Arrow or Parquet files for other programs."""

import re
from pathlib import Path
from typing import IO, Literal

import polars as pl

from tutti.data.cells.names import unique_names

FileFormat = Literal["csv", "arrow", "parquet"]

_FORMULA = r"^(?:[\t\r]|\s*[=+@-][\s\S])"
_SIGNED_NUMBER = r"^[+-]\d+(\.\d+)?$"


def write_frame(
    frame: pl.DataFrame, file_format: FileFormat, sink: Path | IO[bytes], *, header: bool = True
) -> None:
    """Write `frame` to `sink`. With `header=False`, CSV continues a file that has been begun."""
    if file_format == "csv":
        _spreadsheet_safe(frame).write_csv(sink, include_header=header, check_extension=False)
    elif file_format == "arrow":
        # Older Arrow readers do not know string views.
        frame.write_ipc(sink, compat_level=pl.CompatLevel.oldest())
    else:
        frame.write_parquet(sink)


def _spreadsheet_safe(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    names = [f"'{name}" if re.match(_FORMULA, name) else name for name in frame.columns]
    if len(set(names)) < len(names):
        names = unique_names(names)
    return pl.DataFrame(dict(zip(names, map(_escape_formulas, frame), strict=True)))


def _escape_formulas(series: pl.Series) -> pl.Series:
    if series.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return series
    text = series.cast(pl.String)
    formula = text.str.contains(_FORMULA)
    if not formula.any():
        return text
    return ("'" + text).zip_with(formula & ~text.str.contains(_SIGNED_NUMBER), text)
