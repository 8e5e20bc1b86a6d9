"""What the forest grower's binning and the booster's have in common.

They differ in where they cut: the grower keeps thousands of codes, and the booster a histogram's.
"""

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.jit import kernel, stage

ABOVE_ALL = float(np.finfo(np.float64).max)
"""The threshold that parts the missing values from all others."""


@kernel
def gather(x: Matrix, rows: Indices, columns: Indices) -> Matrix:
    """Return those cells of `x`, shaped (columns, rows)."""
    values = np.empty((len(columns), len(rows)))
    for row in range(len(rows)):
        for column in range(len(columns)):
            values[column, row] = x[np.uint64(rows[row]), np.uint64(columns[column])]
    return values


@kernel
def run_bounds(ordered: Vector) -> Indices:
    """Return where each distinct value of an ascending array starts, and then its length."""
    bounds, distinct = np.empty(len(ordered) + 1, np.int64), 0
    bounds[0] = 0
    for at in range(len(ordered)):
        bounds[distinct + 1] = at + 1
        distinct += at + 1 == len(ordered) or ordered[at] != ordered[at + 1]
    return bounds[: distinct + 1]


@stage
def between(lower: float, upper: float, share: float) -> float:
    """Return a threshold that share of the way between two values, and never the upper one."""
    threshold = lower * (1 - share) + upper * share
    return threshold if lower <= threshold < upper else lower
