"""pandas and polars frames, as polars ones. Neither library is loaded until a frame comes."""

from collections import Counter
from typing import TYPE_CHECKING, Any, Protocol

from tutti.errors import Code, TuttiError, quoted

if TYPE_CHECKING:
    import polars as pl


class DataFrameLike(Protocol):
    """A pandas or polars DataFrame."""

    @property
    def columns(self) -> Any:
        """The names of the columns."""


def as_polars(frame: Any) -> "pl.DataFrame":
    """Convert a pandas or polars frame to an eager polars one. A pandas index is dropped."""
    import polars as pl

    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    # Column by column, because `polars.from_pandas` refuses one whose cells are of mixed types.
    return pl.DataFrame({name: _series(column) for name, column in pandas_columns(frame).items()})


def pandas_columns(frame: Any) -> dict[str, Any]:
    """Return a pandas frame's columns by name, or raise if it is no such frame."""
    if not (hasattr(frame, "iloc") and hasattr(frame, "columns")):
        raise TuttiError(
            Code.UNSUPPORTED_FORMAT,
            f"A {type(frame).__name__} is not a table. Give a path, a file's bytes, a pandas or "
            "polars DataFrame, a list of rows or a dict of columns.",
        )
    for name, uses in Counter(map(str, frame.columns)).items():
        if uses > 1:
            raise TuttiError(
                Code.UNREADABLE_TABLE,
                f"The frame has {uses} columns named {quoted(name)}. Rename or drop all but one.",
            )
    return {str(name): column for name, column in frame.items()}


def _series(column: Any) -> "pl.Series":
    import numpy as np
    import polars as pl

    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "M":
        return pl.Series(column.to_numpy("datetime64[us]"))
    cells = column.astype(object).where(column.notna(), None).tolist()
    cells = [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
    # polars would convert timestamps to one zone, and lose the clock as it was written.
    cells = [cell.isoformat() if getattr(cell, "tzinfo", None) else cell for cell in cells]
    types = {type(cell) for cell in cells} - {type(None)}
    if len(types) > 1 and types != {int, float}:
        # Left to find one type for them all, polars would blank the cells that do not fit it.
        cells = [None if cell is None else str(cell) for cell in cells]
    series = pl.Series(cells, strict=False)
    if series.dtype == pl.Object:
        return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
    return series
