"""Keep each node's rows side by side, within each segment.

    order   | in the bag                  | out of the bag              |
    root    | 0 2 3 5 6 8 9               | 1 4 7                       |
    split   | left 0 3 9 | right 2 5 6 8  | left 4 | right 1 7          |

Only rows in the bag are learnt from. The others, held-out rows among them, are partitioned too, so
that every row's margin can be updated without walking the tree.
"""

import numpy as np

from tutti.arrays import AnyArray
from tutti.jit import inlined, stage
from tutti.jit.intrinsics import shuffle
from tutti.jit.rng import hashed
from tutti.training.boosting.binning import Codes
from tutti.training.boosting.state import IN_BAG, OUT_OF_BAG, Record, Rows

u64 = np.uint64

GROUP = 8
"""Rows are moved this many at a time, by a mask with a bit set for each that goes right."""
_BITS = np.arange(256)[:, None] >> np.arange(GROUP) & 1
_RIGHT_COUNTS = _BITS.sum(axis=1).astype(np.uint8)
# For each mask, the order of bytes that brings one side's rows to the front.
_LEFT_FIRST, _RIGHT_FIRST = (
    (2 * np.argsort(bits, kind="stable")[..., None] + [0, 1]).astype(np.uint8).ravel()
    for bits in (_BITS, -_BITS)
)


@inlined
def rows_of(rows: Rows, segment: int, node: int, bag: int) -> AnyArray:
    """Return a node's rows in a segment, counted from the segment's first."""
    start = rows.segments[segment]
    return rows.order[
        start + rows.spans[segment, node, bag, 0] : start + rows.spans[segment, node, bag, 1]
    ]


@stage
def draw_bag(
    rows: Rows,
    segment: int,
    subsample: float,
    seed: int,
    goes_right: AnyArray,
    bags: AnyArray,
    spare: AnyArray,
) -> None:
    """Put a segment's rows into the root, each training row into the bag with that chance."""
    start = rows.segments[segment]
    order = rows.order[start : rows.segments[segment + 1]]
    for row in range(len(order)):
        order[row] = row
    drawn = len(order) * (start < len(rows.targets))
    if drawn and subsample < 1:
        limit = np.uint32(subsample * 2**32)
        for row in range(len(order)):
            bags[row] = hashed(seed, start + row) >= limit
        drawn = _partition(order, bags, goes_right, spare)
    spans = rows.spans[segment, 0]
    spans[IN_BAG, 0], spans[IN_BAG, 1] = 0, drawn
    spans[OUT_OF_BAG, 0], spans[OUT_OF_BAG, 1] = drawn, len(order)


@stage
def mark_sides(feature: Record, split: Record, goes_right: AnyArray) -> None:
    """Write for each of a feature's codes whether the split sends it right."""
    last = -1 if feature.category else split.bin
    for code in range(feature.bins + 2):
        goes_right[code] = code > last
    for at in range(split.level_count):
        goes_right[split.levels[at]] = False
    goes_right[feature.bins] = not split.missing_left


@stage
def split_rows(
    codes: Codes,
    feature: Record,
    goes_right: AnyArray,
    rows: Rows,
    segment: int,
    parent: int,
    left: int,
    spare: AnyArray,
) -> None:
    """Deal a parent's rows in a segment to its children."""
    start, spans = rows.segments[segment], rows.spans[segment]
    for bag in range(2):
        own = rows_of(rows, segment, parent, bag)
        if feature.wide:
            count = _partition(own, codes.wide[feature.position][start:], goes_right, spare)
        else:
            count = _partition(own, codes.narrow[feature.position][start:], goes_right, spare)
        first, stop = spans[parent, bag, 0], spans[parent, bag, 1]
        spans[left, bag, 0], spans[left, bag, 1] = first, first + count
        spans[left + 1, bag, 0], spans[left + 1, bag, 1] = first + count, stop


@stage
def _partition(own: AnyArray, column: AnyArray, goes_right: AnyArray, spare: AnyArray) -> int:
    """Move the rows that go left to the front, in order, and return their count.

    Every row is written to both sides, so that there is no branch to mispredict.
    """
    groups, right = len(own) // GROUP, 0
    for group in range(groups):
        at, mask = GROUP * group, 0
        for bit in range(GROUP - 1, -1, -1):
            mask = 2 * mask + goes_right[column[own[u64(at + bit)]]]
        shuffle(own, at, _RIGHT_FIRST, 16 * mask, spare, right)
        shuffle(own, at, _LEFT_FIRST, 16 * mask, own, at - right)
        right += _RIGHT_COUNTS[u64(mask)]
    for at in range(GROUP * groups, len(own)):
        row = own[u64(at)]
        own[u64(at - right)] = spare[u64(right)] = row
        right += goes_right[column[row]]
    left = len(own) - right
    behind = own[left:]
    for at in range(len(behind)):
        behind[at] = spare[at]
    return left
