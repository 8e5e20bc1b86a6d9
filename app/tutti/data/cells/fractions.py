"""Refusing a column of fractions whose cells, one by one, would pass for small percentages."""

from collections.abc import Iterable

from tutti.data.cells.column import Column
from tutti.data.cells.text import CellError
from tutti.errors import Code, TuttiError, quoted

_MIN_MEDIAN = 5
_MIN_DISTINCT = 3


def refuse_fractions(column: Column, cells: Iterable[object]) -> None:
    """Raise if several cells are all bare numbers up to 1, where percentages are mostly larger.

    It changes no cell's value, and stops at the first cell that is no fraction.
    """
    if column.unit != "%" or not column.magnitudes or column.magnitudes.median < _MIN_MEDIAN:
        return
    numbers = set()
    try:
        for cell in cells:
            if isinstance(number := column.without_unit.read(cell), float) and number:
                if abs(number) > 1:
                    return
                numbers.add(number)
        unscaled = [number for number in numbers if column.read(number) == number]
    except CellError:  # It has its % sign, or its own error will name its row.
        return
    if unscaled and len(numbers) >= _MIN_DISTINCT:
        example = max(unscaled)
        raise TuttiError(
            Code.INVALID_VALUE,
            f"Column {quoted(column.name)} holds percentages {column.magnitudes}, but no number "
            f"here is above 1, so {example:g} could be {example:g}% or {100 * example:g}%. "
            "Send them with their % sign.",
        )
