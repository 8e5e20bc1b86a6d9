"""Leaf values under the quantile loss, which has no curvature for a Newton step to use.

A leaf gets the weighted quantile of its rows' residuals, as in Friedman's algorithm.
"""

import numpy as np

from tutti.arrays import AnyArray, Indices
from tutti.jit import stage
from tutti.jit.rng import hashed
from tutti.training.boosting.stages.partition import rows_of
from tutti.training.boosting.state import IN_BAG, NONE, Rows, Rules

f32 = np.float32


@stage
def refit_leaves(
    rows: Rows, nodes: AnyArray, quantile: float, rules: Rules, part: int, values: AnyArray
) -> None:
    """Set the values of a thread's share of the leaves.

    The quantised gradients have served, so their memory holds `residual << 32 | weight` for each
    row, leaf after leaf. Both halves are the bits of a float32.
    """
    first = 0
    for node in range(len(nodes)):
        if nodes[node].child != NONE:
            continue
        pairs = rows.quantised[first : first + nodes[node].rows]
        is_own = (first + len(pairs) // 2) * rules.threads // (nodes[0].rows + 1) == part
        first += len(pairs)
        if not is_own:
            continue
        count, total = 0, 0.0
        for segment in range(len(rows.spans)):
            own = rows_of(rows, segment, node, IN_BAG)
            for at in range(len(own)):
                row = np.uint64(rows.segments[segment] + own[at])
                residual = f32(rows.targets[row] - rows.margins[0, row]).view(np.int32)
                weight = rows.hessians[0, row]
                pairs[np.uint64(count + at)] = np.int64(residual) << 32 | f32(weight).view(np.int32)
                total += weight
            count += len(own)
        values[node, 0] = _select(pairs, quantile * total)


@stage
def _select(pairs: Indices, weight: float) -> float:
    """Return the lowest residual with that much weight at or below it, by quickselect."""
    pivot = f32(0)
    while len(pairs):
        pivot = _residual(pairs[np.int64(hashed(0, len(pairs))) * len(pairs) >> 32])
        count, lower = _move_to_front(pairs, pivot, False)
        if count and lower >= weight:
            pairs = pairs[:count]
            continue
        equals, equal = _move_to_front(pairs[count:], pivot, True)
        weight -= lower + equal
        if weight <= 0 or not equals:
            break
        pairs = pairs[count + equals :]
    return float(pivot)


@stage
def _move_to_front(pairs: Indices, pivot: f32, or_equal: bool) -> tuple[int, float]:
    """Move the pairs below the pivot to the front. Return their count and their weight."""
    count, weight = 0, 0.0
    for at in range(len(pairs)):
        pair = pairs[at]
        pairs[at], pairs[np.uint64(count)] = pairs[np.uint64(count)], pair
        count += (_residual(pair) < pivot) | (or_equal & (_residual(pair) == pivot))
    for at in range(count):
        weight += float(np.int32(pairs[at]).view(f32))
    return count, weight


@stage
def _residual(pair: int) -> f32:
    return f32(np.int32(pair >> 32).view(f32))
