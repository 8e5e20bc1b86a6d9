"""Finds the best cut of one feature in one node, from a histogram.

codes     low . . . . . . . . . . . . . high      MISSING
buckets   | 0 | 1 | 2 |  . . .  | at most 254 |   | 255 |     each 2 ** shift codes wide
order     255, the occupied buckets ascending, 255

Scanning `order` without its first entry sends missing values right, and without its last, left.
"""

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from tutti.arrays import AnyArray, Uint8s
from tutti.jit import stage
from tutti.jit.rng import randint
from tutti.training.grower.binning import BUCKETS, MISSING
from tutti.training.grower.workspace import (
    NO_GAIN,
    CodeRange,
    Cut,
    GrowthOptions,
    Histogram,
    NodeStats,
    Scratch,
)

# With fewer rows than this, noting the touched buckets is cheaper than looking into all of them.
FEW_ROWS = 128


@stage
def histogram_cut(
    node: NodeStats, codes: AnyArray, span: CodeRange, options: GrowthOptions, scratch: Scratch
) -> Cut:
    """Return the best cut among `codes`, one for each of the node's rows, or a random one.

    Codes outside `span` count as its ends, so a narrow span searches one place finely.
    """
    histogram, buckets = scratch.histogram, scratch.buckets[: len(codes)]
    shift = 64 - leading_zeros((span.high - span.low) // BUCKETS)
    _assign(codes, span, shift, buckets)
    _fill(node, buckets, options.min_leaf, scratch)
    count = _list_occupied(buckets, (span.high - span.low) >> shift, histogram)

    best = Cut(NO_GAIN, 0, False)
    for missing_left in range(1 + span.has_missing):
        order = histogram.order[1 - missing_left : 1 - missing_left + count + span.has_missing]
        first, last = _allowed(order, len(codes), options.min_leaf, histogram)
        first = max(first, missing_left)
        if options.random_cuts and first < last:
            first += randint(scratch.random, last - first)
            last = first + 1
        if node.classes:
            gain, at, weight = _scan_classes(node, order, first, last, scratch)
        else:
            gain, at, weight = _scan_deviations(node, order, first, last, histogram)
        if gain > best.gain:
            code = span.low + ((np.int64(order[at]) + 1) << shift) - 1
            side = missing_left > 0 if span.has_missing else 2 * weight > node.weight
            best = Cut(gain, MISSING - 1 if code >= span.high else code, side)
    _clear(histogram.order[1 : 1 + count + span.has_missing], node.classes, histogram)
    return best


@stage
def _gain(node: NodeStats, squared_excess: float, left_weight: float) -> float:
    """Return the fall in impurity, from how far the left sums exceed their share of the node's."""
    # Boosting makes weights so unequal that the difference can be rounding alone.
    right_weight = max(node.weight - left_weight, node.weight * 1e-14)
    return squared_excess * node.weight / (left_weight * right_weight)


@stage
def _assign(codes: AnyArray, span: CodeRange, shift: int, buckets: Uint8s) -> None:
    """Write each row's bucket."""
    # A product and a fixed shift stay in 16 bits, where a variable shift would be widened.
    low, high, factor = np.uint16(span.low), np.uint16(span.high), np.uint16(256 >> shift)
    for row in range(len(codes)):
        bucket = np.uint16((min(max(codes[row], low), high) - low) * factor) >> np.uint16(8)
        buckets[row] = np.uint8(BUCKETS) if codes[row] == MISSING else np.uint8(bucket)


@stage
def _fill(node: NodeStats, buckets: Uint8s, min_leaf: int, scratch: Scratch) -> None:
    """Add each row to its bucket's sums."""
    histogram = scratch.histogram
    if node.classes:
        for row in range(len(buckets)):
            bucket, weight = buckets[row], node.weights[row]
            histogram.weights[bucket] += weight
            histogram.moments[bucket * np.uint32(node.classes) + scratch.slots[row]] += weight
    else:
        for row in range(len(buckets)):
            bucket = buckets[row]
            histogram.weights[bucket] += node.weights[row]
            histogram.moments[bucket] += scratch.moments[row]
    if min_leaf > 1:
        for row in range(len(buckets)):
            histogram.counts[buckets[row]] += 1


@stage
def _list_occupied(buckets: Uint8s, highest: int, histogram: Histogram) -> int:
    """Write `order`, and count its buckets of values."""
    order, touched, one = histogram.order, histogram.touched, np.uint64(1)
    end = one
    if len(buckets) >= FEW_ROWS or len(buckets) > highest:
        for bucket in range(highest + 1):
            order[end] = bucket
            end += np.uint64(histogram.weights[bucket] > 0)
    else:
        for row in range(len(buckets)):
            touched[np.uint64(buckets[row] >> 6)] |= one << np.uint64(buckets[row] & 63)
        touched[BUCKETS // 64] &= ~(one << np.uint64(BUCKETS % 64))
        for word in range((BUCKETS + 1) // 64):
            bits, touched[word] = touched[word], 0
            while bits:
                order[end] = 64 * word + np.int64(trailing_zeros(bits))
                end += one
                bits &= bits - one
    order[0] = order[end] = BUCKETS
    return int(np.int64(end)) - 1


@stage
def _allowed(order: Uint8s, rows: int, min_leaf: int, histogram: Histogram) -> tuple[int, int]:
    """Return the range of places in `order` after which a cut leaves `min_leaf` rows a side."""
    if min_leaf == 1:
        return 0, len(order) - 1
    first = last = left = 0
    for at in range(len(order)):
        left += histogram.counts[order[at]]
        first += left < min_leaf
        last += left <= rows - min_leaf
    return first, last


@stage
def _scan_deviations(
    node: NodeStats, order: Uint8s, first: int, last: int, histogram: Histogram
) -> tuple[float, int, float]:
    """Return the greatest gain, its place in `order` and the weight on its left."""
    best, best_at, best_weight = NO_GAIN, 0, 0.0
    weight = moment = 0.0
    for at in range(last):
        weight += histogram.weights[order[at]]
        moment += histogram.moments[order[at]]
        excess = moment - weight * node.mean
        gain = _gain(node, excess * excess, weight) if at >= first else NO_GAIN
        best_at = at if gain > best else best_at
        best_weight = weight if gain > best else best_weight
        best = gain if gain > best else best
    return best, best_at, best_weight


@stage
def _scan_classes(
    node: NodeStats, order: Uint8s, first: int, last: int, scratch: Scratch
) -> tuple[float, int, float]:
    """Do as `_scan_deviations` does, with the Gini impurity of more than two classes."""
    histogram, excess = scratch.histogram, scratch.left
    for slot in range(node.classes):
        excess[slot] = 0.0
    best, best_at, best_weight = NO_GAIN, 0, 0.0
    weight = 0.0
    for at in range(last):
        added, by_class = histogram.weights[order[at]], order[at] * np.uint32(node.classes)
        weight += added
        for slot in range(node.classes):
            moved = histogram.moments[by_class + np.uint64(slot)] - added * scratch.shares[slot]
            excess[slot] += moved
        squares = _sum_squares(excess, node.classes)
        gain = _gain(node, squares, weight) if at >= first else NO_GAIN
        best_at = at if gain > best else best_at
        best_weight = weight if gain > best else best_weight
        best = gain if gain > best else best
    return best, best_at, best_weight


@stage
def _sum_squares(values: AnyArray, count: int) -> float:
    """Sum squares in four running sums: SIMD speed, in an order that no processor changes."""
    first = second = third = fourth = 0.0
    for block in range(count >> 2):
        at = 4 * block
        first += values[at] * values[at]
        second += values[at + 1] * values[at + 1]
        third += values[at + 2] * values[at + 2]
        fourth += values[at + 3] * values[at + 3]
    for at in range(count & 3):
        last = values[np.uint64(count - 1 - at)]
        first += last * last
    return (first + second) + (third + fourth)


@stage
def _clear(occupied: Uint8s, classes: int, histogram: Histogram) -> None:
    for at in range(len(occupied)):
        bucket = occupied[at]
        histogram.weights[bucket] = histogram.moments[bucket] = 0.0
        histogram.counts[bucket] = 0
        for slot in range(classes):
            histogram.moments[bucket * np.uint32(classes) + np.uint64(slot)] = 0.0
