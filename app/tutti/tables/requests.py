"""Files sent for prediction: their shape is found, and their cells are left to the model's rules."""

from pathlib import Path

import polars as pl

from tutti.columns import Column
from tutti.settings import Limits
from tutti.spec.datasets import ReadOptions
from tutti.tables.cells import read_cells
from tutti.tables.formats import read_raw
from tutti.tables.raw import Expected, Order


def read_request(
    source: Path | bytes, expected: Expected, options: ReadOptions, limits: Limits
) -> pl.DataFrame:
    order = Order(options, limits, expected)
    frame = read_raw(source, order).frame
    order.check_height(frame.height)
    # The model's rules will not know of the options, so the columns that they affect are read now.
    changed = {c.name: new for c in expected.inputs if (new := overridden(c, options)) is not c}
    if not changed:
        return frame
    return pl.DataFrame(
        [
            read_cells(column, series).checked(column) if column else series
            for series, column in zip(frame, map(changed.get, frame.columns), strict=True)
        ]
    )


def overridden(column: Column, options: ReadOptions) -> Column:
    """The column under the options of a request; the very same object if none applies to it."""
    changes: dict[str, object] = {}
    if options.missing:
        changes["markers"] = (*column.markers, *options.markers)
    if options.decimal and column.type == "number":
        changes |= {"decimal": options.decimal, "grouped": True}
    if options.dayfirst is not None and column.type == "datetime":
        changes["dayfirst"] = options.dayfirst
    return column.amended(**changes) if changes else column
