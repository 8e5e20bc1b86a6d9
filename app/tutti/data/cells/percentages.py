"""Telling 17% written as `17` from 17% written as `0.17`, by the sizes of a column's numbers."""

from typing import NamedTuple

from tutti.data.cells.text import CellError
from tutti.data.cells.units import without_rounding_error
from tutti.errors import Code, TuttiError, quoted

_MOST_OF_FRACTIONS = 2
_MOST_OF_PERCENTAGES = 200
_BETTER_FIT = 5
_LEAST_MEDIAN, _MANY_FRACTIONS = 5, 10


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


def refuse_fraction(number: float, column: Magnitudes) -> None:
    """Raise `CellError` if a bare number fits a column of percentages better as a fraction."""
    if column.misfit(100 * number) < column.misfit(number):
        raise CellError(_either_scale(number, column))


def refuse_fractions(name: str, column: Magnitudes, greatest: float, distinct: int) -> None:
    """Raise if a file has many bare numbers, all up to 1, for percentages that are mostly larger.

    Each alone would pass for a small percentage.
    """
    if greatest <= 1 and distinct >= _MANY_FRACTIONS and column.median >= _LEAST_MEDIAN:
        detail = f"Column {quoted(name)} has no number above 1. {_either_scale(greatest, column)}"
        raise TuttiError(Code.INVALID_VALUE, detail)


def _either_scale(number: float, column: Magnitudes) -> str:
    return (
        f"The column's percentages run {column}, so {number:g} could be {number:g}% or "
        f"{100 * number:g}%. Send it with its % sign."
    )
