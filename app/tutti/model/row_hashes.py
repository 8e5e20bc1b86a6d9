"""Recognise the rows that a model was fitted on, without keeping them."""

from dataclasses import dataclass

import numpy as np

from tutti.arrays import Mask, Matrix, Uint64s, Vector
from tutti.jit import inlined, kernel
from tutti.model.node import require


@dataclass(frozen=True, eq=False)
class RowHashes:
    """Sorted 64-bit hashes of each row's target and its features `start` to `stop`."""

    start: int
    stop: int
    hashes: Uint64s

    @classmethod
    def of(cls, x: Matrix, y: Vector) -> "RowHashes":
        """Hash every row of `x` with its target."""
        return cls(0, x.shape[1], np.sort(_hash_rows(x, y, 0, x.shape[1])))

    def contains(self, x: Matrix, y: Vector) -> Mask:
        """Return which of these rows are among the hashed ones."""
        wanted = _hash_rows(x, y, self.start, self.stop)
        found: Mask = self.hashes.take(np.searchsorted(self.hashes, wanted), mode="clip") == wanted
        return found

    def shifted(self, offset: int) -> "RowHashes":
        """Return the same hashes, for an input with `offset` more features in front."""
        return RowHashes(self.start + offset, self.stop + offset, self.hashes)

    def validate(self, width: int) -> None:
        """Check that the hashed features exist in an input of `width` columns."""
        require(0 <= self.start <= self.stop <= width, "row hashes cover existing features")
        require(len(self.hashes), "the model was fitted on some rows")


@kernel
def _hash_rows(x: Matrix, y: Vector, start: int, stop: int) -> Uint64s:
    hashes = np.empty(len(x), np.uint64)
    for row in range(len(x)):
        state = mix(np.uint64(0), y[row])
        for column in range(start, stop):
            state = mix(state, x[row, column])
        hashes[row] = state
    return hashes


@inlined
def mix(state: np.uint64, value: float) -> np.uint64:
    """Return the hash `state` with one more value in it."""
    # Every NaN is one value, and adding 0 makes -0 and 0 one value.
    bits = np.uint64(1) if np.isnan(value) else np.float64(value + 0.0).view(np.uint64)
    state = (state ^ bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return (state ^ (state >> np.uint64(29))) + np.uint64(0x632BE59BD9B4E019)
