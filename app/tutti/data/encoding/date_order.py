"""The order of day and month in a request, for columns whose training dates had none."""

from collections.abc import Iterable

from tutti.data.cells.datetimes import parse_date


def proven_dayfirst(cells: Iterable[object]) -> bool | None:
    """Return whether the day is first, if days past the 12th prove one order and only one."""
    dates = map(parse_date, {cell.strip() for cell in cells if isinstance(cell, str)})
    orders = {date.month_first is None for date in dates if date and None in date[:2]}
    return orders.pop() if len(orders) == 1 else None
