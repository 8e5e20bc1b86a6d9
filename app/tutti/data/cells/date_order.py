"""The order of day and month in new rows, for columns whose stored rules leave it open."""

import re
from collections.abc import Iterable, Mapping

from tutti.data.cells.datetimes import ParsedDate, parse_date

ORDERED_DATE = r"(?:^|[A-Za-z.,] |^\s+)([0-9]{1,2}[-/.] ?[0-9]{1,2}[-/.] ?[0-9]{2}(?:[0-9]{2})?)"
"""Finds a date in which either the day or the month is first, in Python and in polars."""
_FIND_DATE = re.compile(ORDERED_DATE).search


def proven_dayfirst(columns: Mapping[str, Iterable[object]]) -> dict[str, bool]:
    """Return whether the day is first, for each column of dates in which that can be told.

    A day above 12 decides for its column, and for others that have none. Dates that contradict
    each other decide nothing.
    """
    dates = {name: _ordered_dates(cells) for name, cells in columns.items()}
    proofs = {
        name: {date.month_first is None for date in found if None in date[:2]}
        for name, found in dates.items()
    }
    anywhere, proven = {order for orders in proofs.values() for order in orders}, {}
    for name, found in dates.items():
        orders = proofs[name] or anywhere
        # 01.02.2024 has the day first when it is alone, so no other row may turn it round.
        turned = False in orders and any(date.dotted and date.ambiguous for date in found)
        if found and len(orders) == 1 and not turned:
            proven[name] = True in orders
    return proven


def _ordered_dates(cells: Iterable[object]) -> list[ParsedDate]:
    matches = (_FIND_DATE(cell) for cell in cells if isinstance(cell, str))
    return [date for day in {match[1] for match in matches if match} if (date := parse_date(day))]
