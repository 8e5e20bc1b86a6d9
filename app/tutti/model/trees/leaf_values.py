"""The outputs of leaves, stored sparsely: a leaf holds few of a table's many classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tutti.arrays import AnyArray, Indices, Mask, Matrix, Narrow, Vector, narrowed
from tutti.model.node import require

# No table has this many classes, and a damaged count must not size an array.
MAX_OUTPUTS = 100_000
# Rows this short keep their zeros, so that the kernels read the stored array itself.
MAX_UNCOMPRESSED_OUTPUTS = 2
# Whole rows are quicker to add if they are this short, or at least this full.
MAX_DENSE_OUTPUTS, MIN_DENSITY = 16, 0.25

SparseRows = tuple[AnyArray, AnyArray, Vector]
"""CSR arrays: each row's start and each entry's column, both uint32, and the entries."""


class KernelValues(NamedTuple):
    """Leaf values as the kernels read them. With `sparse`, `dense` has its width and no rows."""

    dense: Matrix
    sparse: SparseRows | None = None


@dataclass(frozen=True, eq=False)
class LeafValues:
    """A matrix of `width` columns in compressed sparse row (CSR) form.

    Row `r` owns the next `counts[r]` of `columns` and `entries`, in ascending order of column.
    """

    width: int
    counts: Narrow
    columns: Narrow
    entries: Vector

    def __len__(self) -> int:
        return len(self.counts)

    @classmethod
    def of(cls, matrix: Matrix) -> "LeafValues":
        """Compress a dense matrix. Each row keeps its largest entry, even if that is 0."""
        rows, width = matrix.shape
        if width <= MAX_UNCOMPRESSED_OUTPUTS:
            columns = np.tile(np.arange(width, dtype=np.uint8), rows)
            return cls(width, np.full(rows, width, np.uint8), columns, matrix.ravel())
        kept = matrix != 0
        kept[np.arange(rows), matrix.argmax(axis=1)] = True
        return cls(width, narrowed(kept.sum(axis=1)), narrowed(kept.nonzero()[1]), matrix[kept])

    @classmethod
    def identity(cls, classes: int) -> "LeafValues":
        """Return the identity matrix: row `c` gives class `c` a probability of 1."""
        if classes <= MAX_UNCOMPRESSED_OUTPUTS:
            return cls.of(np.eye(classes))
        columns = narrowed(np.arange(classes))
        return cls(classes, np.ones(classes, np.uint8), columns, np.ones(classes))

    @classmethod
    def concatenate(cls, parts: Sequence["LeafValues"]) -> "LeafValues":
        """Join the rows of all parts, end to end."""
        return cls(
            parts[0].width,
            np.concatenate([part.counts for part in parts]),
            np.concatenate([part.columns for part in parts]),
            np.concatenate([part.entries for part in parts]),
        )

    def take(self, rows: Mask) -> "LeafValues":
        """Return the rows that the mask selects."""
        kept = np.repeat(rows, self.counts)
        return LeafValues(self.width, self.counts[rows], self.columns[kept], self.entries[kept])

    def dense(self) -> Matrix:
        """Return the whole matrix: a view, if no cell was left out."""
        if len(self.entries) == len(self) * self.width:
            return self.entries.reshape(len(self), self.width)
        matrix = np.zeros((len(self), self.width))
        matrix[np.repeat(np.arange(len(self)), self.counts), self.columns] = self.entries
        return matrix

    def for_kernels(self) -> KernelValues:
        """Return the form that is faster to sum. Both give the same bits: zeros add nothing."""
        full = len(self.entries) >= MIN_DENSITY * len(self) * self.width
        if full or self.width <= MAX_DENSE_OUTPUTS:
            return KernelValues(self.dense())
        sparse = self._starts().astype(np.uint32), self.columns.astype(np.uint32), self.entries
        return KernelValues(np.empty((0, self.width)), sparse)

    def argmax(self) -> Indices:
        """Return, for each row, the first column that holds its largest entry."""
        starts = self._starts()[:-1]
        largest = np.repeat(np.maximum.reduceat(self.entries, starts), self.counts)
        maxima = np.flatnonzero(self.entries == largest)
        return self.columns[maxima[np.searchsorted(maxima, starts)]].astype(np.int64)

    def with_votes(self) -> "LeafValues":
        """Return rows twice as wide: a one-hot vote for the `argmax`, and then the row itself."""
        starts = self._starts()[:-1]
        columns = np.insert(self.columns.astype(np.int32) + self.width, starts, self.argmax())
        counts = self.counts.astype(np.int32) + 1
        return LeafValues(2 * self.width, counts, columns, np.insert(self.entries, starts, 1.0))

    def validate(self) -> int:
        """Check that every row stays within the arrays and the width; return the width."""
        counts, columns, entries = self.counts, self.columns, self.entries
        require(0 < self.width <= MAX_OUTPUTS, "the number of outputs is in range")
        require(len(counts) and counts.min() > 0, "each row of values has an entry")
        require(
            counts.sum(dtype=np.int64) == len(columns) == len(entries) < 2**31,
            "the rows cover the entries",
        )
        require(0 <= columns.min() <= columns.max() < self.width, "entries are among the outputs")
        require(np.isfinite(entries).all(), "leaves hold numbers")
        return self.width

    def _starts(self) -> Indices:
        return np.append(0, np.cumsum(self.counts, dtype=np.int64))
