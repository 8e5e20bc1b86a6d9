"""Frames as files for other programs."""

import re
from pathlib import Path
from typing import IO, Literal

import polars as pl

from tutti.data.cells.names import unique_names

FileFormat = Literal["csv", "arrow", "parquet"]

_FORMULA = r"^(?:[\t\r]|\s*[=+@-][\s\S])"
_SIGNED_NUMBER = r"^[+-]\d+(\.\d+)?$"


def write_frame(
    frame: pl.DataFrame, form: FileFormat, sink: Path | IO[bytes], *, header: bool = True
) -> None:
    """Write `frame` to `sink`. With `header=False`, CSV continues a file that has been begun."""
    if form == "csv":
        _spreadsheet_safe(frame).write_csv(sink, include_header=header, check_extension=False)
    elif form == "arrow":
        # Older Arrow readers do not know string views.
        frame.write_ipc(sink, compat_level=pl.CompatLevel.oldest())
    else:
        frame.write_parquet(sink)


def _spreadsheet_safe(frame: pl.DataFrame) -> pl.DataFrame:
    """An apostrophe goes before text that a spreadsheet would run as a formula."""
    names = [f"'{name}" if re.match(_FORMULA, name) else name for name in frame.columns]
    if len(set(names)) < len(names):
        names = unique_names(names)
    return pl.DataFrame(
        [_escape_formulas(s).alias(name) for s, name in zip(frame, names, strict=True)]
    )


def _escape_formulas(series: pl.Series) -> pl.Series:
    if series.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return series
    text = series.cast(pl.String)
    formula = text.str.contains(_FORMULA)
    if not formula.any():
        return text
    return ("'" + text).zip_with(formula & ~text.str.contains(_SIGNED_NUMBER), text)
