"""The coder of an exposure: a number that every row must have."""

from collections.abc import Sequence
from typing import Literal

import polars as pl

from tutti.data.cells import CellError
from tutti.data.encoding.coders import Coder, Unseen
from tutti.data.series import read_series

MAX_EXPOSURE = 1e100
FIX = f"It is the exposure: send a number from 0 to {MAX_EXPOSURE:g}."


class ExposureCoder(Coder):
    """A number as itself. It multiplies the prediction, so it cannot be missing or negative."""

    column_types = ("number",)
    kind: Literal["exposure"] = "exposure"

    def encode_cell(self, value: object, unseen: Unseen) -> Sequence[float]:
        number = self.column.read(value)
        if not (isinstance(number, float) and 0 <= number <= MAX_EXPOSURE):
            raise CellError(FIX)
        return (number,)

    def encode_series(
        self, cells: pl.Series, unseen: Unseen, first_row: int = 0
    ) -> list[pl.Series]:
        numbers = read_series(self.column, cells).values_or_raise(self.column, first_row)
        if usable_exposures(numbers).all():
            return [numbers]
        # Reading cell by cell raises the error that names the row.
        return super().encode_series(cells, unseen, first_row)


def usable_exposures(numbers: pl.Series) -> pl.Series:
    """Return which of the numbers can be exposures."""
    return numbers.is_between(0, MAX_EXPOSURE).fill_null(False)
