"""The matrix product behind every learner that is not a tree.

BLAS rounds a row differently alone and in a batch. Here each output is one chain of additions in a
fixed order, so a row's result is the same to the bit. One-hot columns stay sparse.
"""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tutti.arrays import Cube, Indices, Matrix, Vector
from tutti.jit import helper, kernel
from tutti.jit.simd import DOUBLE_LANES, add_scaled, load, padded, store_at_least
from tutti.model.node import Node, require

BLOCK_CELLS = 2**16
"""Rows are predicted in blocks whose widest intermediate result stays in the CPU cache."""
CACHE_LINE = 64
_NO_INDICES, _NO_VALUES = np.empty((0, 0), np.int64), np.empty((0, 0))


class LayerInput(NamedTuple):
    """A matrix whose first columns are `dense`. In the rest, a row has `values` at `indices`."""

    dense: Matrix
    indices: Indices = _NO_INDICES
    values: Matrix = _NO_VALUES


@dataclass(frozen=True, eq=False)
class Layer:
    """An affine map: `x @ weights + bias`."""

    weights: Matrix
    """Shape (inputs, outputs)."""
    bias: Vector

    @classmethod
    def distances_to(cls, points: Matrix) -> "Layer":
        """Return the layer for a row's squared distance to each point, less its squared norm."""
        return cls(-2 * points.T, np.square(points).sum(axis=1))

    def apply(self, rows: LayerInput, minimum: float = -np.inf) -> Matrix:
        """Return `max(rows @ weights + bias, minimum)`, zero-padded to whole SIMD vectors."""
        return _multiply(*rows, self._panels, minimum)

    def validate(self, width: int) -> int:
        """Check that the layer takes `width` inputs; return its number of outputs."""
        require(self.weights.shape == (width, len(self.bias)), "a layer fits its input and bias")
        require(len(self.bias) > 0, "a layer has outputs")
        return len(self.bias)

    @cached_property
    def _panels(self) -> Cube:
        """Shape (panels, inputs + 1, lanes): strips of columns, each ending in its bias."""
        inputs, outputs = self.weights.shape
        count = -(-outputs // DOUBLE_LANES)
        size = count * (inputs + 1) * DOUBLE_LANES
        # A load that straddles two cache lines costs two.
        memory = np.zeros(size + CACHE_LINE // 8)
        start = -memory.ctypes.data % CACHE_LINE // 8
        panels = memory[start : start + size].reshape(count, inputs + 1, DOUBLE_LANES)
        wide = padded(np.vstack([self.weights, self.bias]))
        panels[:] = wide.reshape(inputs + 1, count, DOUBLE_LANES).swapaxes(0, 1)
        return panels


def block_rows(width: int) -> int:
    """Return the rows in a block: however wide they are, enough to repay fetching the weights."""
    return max(32, BLOCK_CELLS // max(width, 1) // 4 * 4)


class BlockwiseNode(Node):
    """The base of the nodes that predict a block of rows at a time."""

    @abstractmethod
    def _predict_block(self, x: Matrix) -> Matrix:
        """Do as `predict` does, for one block."""

    @abstractmethod
    def _block_width(self) -> int:
        """Return the number of columns in the widest intermediate result."""

    @cached_property
    def _block_rows(self) -> int:
        return block_rows(self._block_width())

    def predict(self, x: Matrix) -> Matrix:
        step = self._block_rows
        if len(x) <= step:
            return self._predict_block(x)
        first = self._predict_block(x[:step])
        out = np.empty((len(x), first.shape[1]))
        out[:step] = first
        for start in range(step, len(x), step):
            out[start : start + step] = self._predict_block(x[start : start + step])
        return out


@kernel
def _multiply(
    dense: Matrix, indices: Indices, values: Matrix, panels: Cube, minimum: float
) -> Matrix:
    """Multiply four rows by one panel at a time. A short last tile repeats its last row."""
    rows, (count, height, _) = len(dense), panels.shape
    shared = min(dense.shape[1], height - 1)
    width = count * DOUBLE_LANES
    out = np.empty((rows, width))
    done = 0 if rows != 1 else _multiply_one_row(out, dense, indices, values, panels, minimum)
    for panel in range(done, count):
        top = panel * height * DOUBLE_LANES
        for a in range(0, rows, 4):
            b, c, d = min(a + 1, rows - 1), min(a + 2, rows - 1), min(a + 3, rows - 1)
            sum_a = sum_b = sum_c = sum_d = load(panels, top + (height - 1) * DOUBLE_LANES)
            for column in range(shared):
                weights = load(panels, top + column * DOUBLE_LANES)
                sum_a = add_scaled(sum_a, dense[a, column], weights)
                sum_b = add_scaled(sum_b, dense[b, column], weights)
                sum_c = add_scaled(sum_c, dense[c, column], weights)
                sum_d = add_scaled(sum_d, dense[d, column], weights)
            for at in range(indices.shape[1]):
                sum_a = add_scaled(
                    sum_a, values[a, at], load(panels, top + indices[a, at] * DOUBLE_LANES)
                )
                sum_b = add_scaled(
                    sum_b, values[b, at], load(panels, top + indices[b, at] * DOUBLE_LANES)
                )
                sum_c = add_scaled(
                    sum_c, values[c, at], load(panels, top + indices[c, at] * DOUBLE_LANES)
                )
                sum_d = add_scaled(
                    sum_d, values[d, at], load(panels, top + indices[d, at] * DOUBLE_LANES)
                )
            store_at_least(out, a * width + panel * DOUBLE_LANES, sum_a, minimum)
            store_at_least(out, b * width + panel * DOUBLE_LANES, sum_b, minimum)
            store_at_least(out, c * width + panel * DOUBLE_LANES, sum_c, minimum)
            store_at_least(out, d * width + panel * DOUBLE_LANES, sum_d, minimum)
    return out


@helper
def _multiply_one_row(
    out: Matrix, dense: Matrix, indices: Indices, values: Matrix, panels: Cube, minimum: float
) -> int:
    """Multiply a lone row by four panels at a time, so that no addition waits for the last one.

    Return how many panels that covers.
    """
    count, height, _ = panels.shape
    step = height * DOUBLE_LANES
    for panel in range(0, count - 3, 4):
        at = panel * step + (height - 1) * DOUBLE_LANES
        a, b = load(panels, at), load(panels, at + step)
        c, d = load(panels, at + 2 * step), load(panels, at + 3 * step)
        shared = min(dense.shape[1], height - 1)
        for term in range(shared + indices.shape[1]):
            column = term if term < shared else indices[0, term - shared]
            value = dense[0, term] if term < shared else values[0, term - shared]
            at = panel * step + column * DOUBLE_LANES
            a = add_scaled(a, value, load(panels, at))
            b = add_scaled(b, value, load(panels, at + step))
            c = add_scaled(c, value, load(panels, at + 2 * step))
            d = add_scaled(d, value, load(panels, at + 3 * step))
        store_at_least(out, panel * DOUBLE_LANES, a, minimum)
        store_at_least(out, (panel + 1) * DOUBLE_LANES, b, minimum)
        store_at_least(out, (panel + 2) * DOUBLE_LANES, c, minimum)
        store_at_least(out, (panel + 3) * DOUBLE_LANES, d, minimum)
    return int(count - count % 4)
