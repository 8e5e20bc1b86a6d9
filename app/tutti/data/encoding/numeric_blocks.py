"""Converting many numbers in one call, where that is sure to equal parsing each by its rules."""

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
    """Return Python numbers as an array, or None unless all are finite numbers, NaN or None.

    NumPy would parse text by its own rules, so `struct` converts: it accepts only numbers.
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


_DESCRIPTIVE = {
    "name",
    "missing",
    "distinct",
    "identifier",
    "whole",
    "magnitudes",
    "written",
    "quoted",
}
_WITHOUT_PARAMETERS = {pl.String, pl.Float64, pl.Float32, pl.Int64, pl.Int32}


class NumericBlocks:
    """Parses the number columns that share their rules as one long series.

    A call into polars costs as much as parsing a thousand cells, and a wide request has few cells
    in each column.
    """

    def __init__(self, numbers: Mapping[int, Column]) -> None:
        """`numbers` are keyed by their position among a model's inputs."""
        groups: dict[str, list[int]] = defaultdict(list)
        for position, column in numbers.items():
            if not column.doubts_fractions:
                groups[column.model_dump_json(exclude=_DESCRIPTIVE)].append(position)
        # Without magnitudes, a cell that needs its own column's is invalid in a block.
        self._groups = [
            (numbers[positions[0]].with_changes(magnitudes=None), positions)
            for positions in groups.values()
        ]

    def read(self, columns: Sequence[pl.Series]) -> Iterator[tuple[list[int], Matrix]]:
        """Yield each block's positions, and its values of shape (positions, rows).

        A block with an invalid cell is left out, for each column's own coder to locate the cell.
        """
        for column, positions in self._groups:
            by_type = defaultdict(list)
            for position in positions:
                by_type[type(columns[position].dtype)].append(position)
            for kind, block in by_type.items():
                if kind in _WITHOUT_PARAMETERS:
                    cells = pl.concat([columns[position] for position in block], rechunk=True)
                    parsed = read_series(column, cells)
                    if not parsed.errors:
                        yield block, parsed.values.to_numpy().reshape(len(block), -1)
