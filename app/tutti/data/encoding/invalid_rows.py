"""Finding every row of a table that a model cannot read, so that a batch can predict the rest."""

import polars as pl

from tutti.data.cells import CellError
from tutti.data.encoding.encoder import Encoder
from tutti.data.encoding.exposure import FIX, ExposureCoder, usable_exposures
from tutti.data.series import null_where, read_series
from tutti.errors import quoted


def blank_invalid_cells(encoder: Encoder, inputs: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """Return `Encoder.inputs_of` with its invalid cells missing, and each row's first error."""
    errors = pl.Series(dtype=pl.String).extend_constant(None, inputs.height)
    for coder in encoder.coders:
        column = coder.column
        parsed, refused = read_series(column, inputs.get_column(column.name)), {}
        for cell in parsed.errors:
            try:  # A coder accepts some cells that its column's rules do not.
                coder.encode_cell(cell, {})
            except CellError as error:
                refused[cell] = column.cell_error(cell, None, error).detail
        if refused:
            cells = pl.Series(list(refused), dtype=parsed.cells.dtype)
            found = parsed.cells.replace_strict(cells, list(refused.values()), default=None)
            errors = errors.zip_with(errors.is_not_null(), found)
            inputs = inputs.with_columns(null_where(parsed.cells, found.is_not_null()))
        if isinstance(coder, ExposureCoder):
            # An exposure cannot be blank, so 0 stands in for it.
            usable = usable_exposures(parsed.values)
            detail = f"Column {quoted(column.name)} is missing or out of range. {FIX}"
            errors = errors.zip_with(errors.is_not_null() | usable, pl.Series([detail]))
            inputs = inputs.with_columns(null_where(parsed.values, ~usable).fill_null(0))
    return inputs, errors
