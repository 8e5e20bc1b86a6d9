"""Python numbers to an array in one C call, where that is sure to equal reading each by rule.

Number columns with the same rules, read end to end as one series.

A call into polars costs as much as reading a thousand cells, and a wide request has few in each
column.
"""

import struct
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import nan
from typing import Any

import numpy as np
import polars as pl

from tutti.arrays import Matrix, Vector
from tutti.data.cells import Column
from tutti.data.series import read_series


def pack_numbers(values: Sequence[Any]) -> Vector | None:
    """None if any value is not a finite number, NaN or None.

    NumPy would parse text by its own rules, so `struct` converts: it takes numbers alone.
    """
    numbers = np.empty(len(values))
    layout = f"{len(values)}d"
    try:
        try:
            struct.pack_into(layout, numbers.data, 0, *values)
        except struct.error:
            struct.pack_into(layout, numbers.data, 0, *[nan if v is None else v for v in values])
    except (struct.error, OverflowError):
        return None
    if np.isinf(numbers).any():
        return None
    # A boolean passes for a number, but only for these two.
    suspects = np.flatnonzero((numbers == 0) | (numbers == 1))
    few = 4 * len(suspects) < len(values)
    kinds = map(type, map(values.__getitem__, suspects.tolist()) if few else values)
    return None if bool in set(kinds) else numbers


_DESCRIPTIVE = {"name", "missing", "distinct", "identifier", "whole"}
_WITHOUT_PARAMETERS = {pl.String, pl.Float64, pl.Float32, pl.Int64, pl.Int32}


class NumericBlocks:
    def __init__(self, numbers: Mapping[int, Column]) -> None:
        """`numbers` are keyed by their position among a model's inputs."""
        alike: dict[str, list[int]] = defaultdict(list)
        for position, column in numbers.items():
            alike[column.model_dump_json(exclude=_DESCRIPTIVE)].append(position)
        self._alike = [(numbers[positions[0]], positions) for positions in alike.values()]

    def read(self, columns: Sequence[pl.Series]) -> Iterator[tuple[list[int], Matrix]]:
        """Positions, and their values in the shape (positions, rows).

        A stack with a refused cell is left out, for each column's own coder to say where it is.
        """
        for rules, positions in self._alike:
            by_type = defaultdict(list)
            for position in positions:
                by_type[type(columns[position].dtype)].append(position)
            for kind, stack in by_type.items():
                if kind in _WITHOUT_PARAMETERS:
                    cells = pl.concat([columns[position] for position in stack], rechunk=True)
                    reading = read_series(rules, cells)
                    if not reading.refused:
                        yield stack, reading.values.to_numpy().reshape(len(stack), -1)
