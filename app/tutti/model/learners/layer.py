"""The matrix product behind every learner that is not a tree.

BLAS rounds a row differently alone and in a batch. Here each output is one chain of additions in
a fixed order, so a row's answer is the same to the bit, and one-hot columns are never written out.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tutti.arrays import Cube, Indices, Matrix, Vector
from tutti.jit import kernel
from tutti.jit.simd import DOUBLE_LANES, add_scaled, load, padded, store_at_least
from tutti.model.node import require

BLOCK_CELLS = 2**16
"""Rows are answered in blocks whose widest intermediate stays in the processor's cache."""
CACHE_LINE = 64
_NO_SLOTS, _NO_VALUES = np.empty((0, 0), np.int64), np.empty((0, 0))


class LayerInput(NamedTuple):
    """A matrix whose first columns are `dense`; further on, a row holds `values` at `slots`."""

    dense: Matrix
    slots: Indices = _NO_SLOTS
    values: Matrix = _NO_VALUES


@dataclass(frozen=True, eq=False)
class Layer:
    weights: Matrix
    """Shaped (inputs, outputs)."""
    bias: Vector

    @classmethod
    def distances_to(cls, points: Matrix) -> "Layer":
        """Gives a row's squared distance to each point, less the row's own squared length."""
        return cls(-2 * points.T, np.square(points).sum(axis=1))

    def apply(self, rows: LayerInput, floor: float = -np.inf) -> Matrix:
        """`max(rows @ weights + bias, floor)`, then zeros up to a whole number of lanes."""
        return _multiply(*rows, self._panels, floor)

    def validate(self, width: int) -> int:
        require(self.weights.shape == (width, len(self.bias)), "a layer fits its input and bias")
        require(len(self.bias) > 0, "a layer has outputs")
        return len(self.bias)

    @cached_property
    def _panels(self) -> Cube:
        """Shaped (panels, inputs + 1, lanes): strips of columns, each ending in its bias."""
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
    """Enough rows to repay fetching the weights, however wide the rows are."""
    return max(32, BLOCK_CELLS // max(width, 1) // 4 * 4)


def in_blocks(answer: Callable[[Matrix], Matrix], x: Matrix, step: int) -> Matrix:
    if len(x) <= step:
        return answer(x)
    first = answer(x[:step])
    out = np.empty((len(x), first.shape[1]))
    out[:step] = first
    for start in range(step, len(x), step):
        out[start : start + step] = answer(x[start : start + step])
    return out


@kernel
def _multiply(dense: Matrix, slots: Indices, values: Matrix, panels: Cube, floor: float) -> Matrix:
    """Four rows meet one panel at a time. The last row stands in for those that a tile lacks."""
    rows, (count, height, _) = len(dense), panels.shape
    shared = min(dense.shape[1], height - 1)
    width = count * DOUBLE_LANES
    out = np.empty((rows, width))
    for panel in range(count):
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
            for at in range(slots.shape[1]):
                sum_a = add_scaled(
                    sum_a, values[a, at], load(panels, top + slots[a, at] * DOUBLE_LANES)
                )
                sum_b = add_scaled(
                    sum_b, values[b, at], load(panels, top + slots[b, at] * DOUBLE_LANES)
                )
                sum_c = add_scaled(
                    sum_c, values[c, at], load(panels, top + slots[c, at] * DOUBLE_LANES)
                )
                sum_d = add_scaled(
                    sum_d, values[d, at], load(panels, top + slots[d, at] * DOUBLE_LANES)
                )
            store_at_least(out, a * width + panel * DOUBLE_LANES, sum_a, floor)
            store_at_least(out, b * width + panel * DOUBLE_LANES, sum_b, floor)
            store_at_least(out, c * width + panel * DOUBLE_LANES, sum_c, floor)
            store_at_least(out, d * width + panel * DOUBLE_LANES, sum_d, floor)
    return out
