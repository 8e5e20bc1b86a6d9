"""Telling 17% written as `17` from 17% written as `0.17`, by the sizes of a column's numbers."""

from typing import NamedTuple

from tutti.data.cells.text import CellError
from tutti.data.cells.units import without_rounding_error

_MOST_OF_FRACTIONS = 2
_MOST_OF_PERCENTAGES = 200
_BETTER_FIT, _FAR_BETTER_FIT = 5, 20
_NEAR = 1.5


class Magnitudes(NamedTuple):
    """The absolute values of a column's numbers, other than 0."""

    least: float
    median: float
    greatest: float

    def misfit(self, number: float) -> float:
        """Return the factor by which a number other than 0 is outside this range, or 1 within."""
        return max(self.least / abs(number), abs(number) / self.greatest, 1)

    def __str__(self) -> str:
        return f"from {self.least:g} to {self.greatest:g}"


def as_bare_number(percentage: float, column: Magnitudes) -> float:
    """Return 12% as 12 or as 0.12, whichever a column of bare numbers would have written.

    The column decides, so that larger percentages stay larger. Raises `CellError` if it cannot, or
    if this percentage fits it much better the other way.
    """
    fraction = without_rounding_error(percentage / 100)
    if not fraction:
        return 0.0
    fractions = column.greatest <= _MOST_OF_FRACTIONS
    usual, other = (fraction, percentage) if fractions else (percentage, fraction)
    decided = fractions or _MOST_OF_FRACTIONS <= column.median <= _MOST_OF_PERCENTAGES
    if decided and column.misfit(usual) <= _BETTER_FIT * column.misfit(other):
        return usual
    raise CellError(
        f"The column's numbers run {column} with no % sign, so this could be {percentage:g} or "
        f"{fraction:g}. Send the one that you mean, not formatted as a percentage."
    )


def as_percentage(number: float, column: Magnitudes, whole: bool) -> float:
    """Return the percentage that a bare number below 1 means in a column with none below 1%.

    Raises `CellError` if it is no clear fraction, yet fits the column better as one.
    """
    scaled = without_rounding_error(100 * number)
    if column.misfit(number) <= column.misfit(scaled):
        return number
    fits = column.misfit(scaled) <= max(_NEAR, column.misfit(number) / _FAR_BETTER_FIT)
    if fits and (whole or column.least >= _MOST_OF_FRACTIONS):
        return scaled
    raise CellError(
        f"The column's percentages run {column}, so this could be {number:g}% or {scaled:g}%. "
        "Send it with its % sign."
    )
