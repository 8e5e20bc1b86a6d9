"""Number columns with the same rules, read end to end as one series.

A call into polars costs as much as reading a thousand cells, and a wide request has few in each
column.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from tutti.arrays import Matrix
from tutti.columns import Column
from tutti.tables.cells import read_cells

_DESCRIPTIVE = {"name", "missing", "distinct", "identifier", "whole"}
_WITHOUT_PARAMETERS = {pl.String, pl.Float64, pl.Float32, pl.Int64, pl.Int32}


class Stacks:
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
                    reading = read_cells(rules, cells)
                    if not reading.refused:
                        yield stack, reading.values.to_numpy().reshape(len(stack), -1)
