"""The compiled loop that grows one tree, depth first."""

import numpy as np

from tutti.arrays import Indices, Vector
from tutti.jit import entry, stage
from tutti.jit.rng import randint
from tutti.training.grower.binning import BinnedFeatures
from tutti.training.grower.splitting import Split, choose_split, goes_left
from tutti.training.grower.tree_writer import (
    NODES,
    has_room,
    write_leaf,
    write_split,
    write_thresholds,
)
from tutti.training.grower.workspace import (
    GrowthOptions,
    NodeStats,
    RowBuffers,
    Scratch,
    TreeBuffer,
)

# Relative to the greatest weight, which is about 1. It keeps float32 sums clear of underflow.
MIN_WEIGHT = 1e-18


@entry
def grow_tree(
    binned: BinnedFeatures,
    targets: Vector,
    weights: Vector,
    features: Indices,
    options: GrowthOptions,
    scratch: Scratch,
    tree: TreeBuffer,
    used: Indices,
) -> bool:
    """Grow `tree` on the rows with a positive weight, and count in `used` what is written.

    Return False if `tree` has too little room for its category sets.
    """
    pending, buffers = scratch.pending, scratch.buffers
    used[NODES] = 1
    _reset_blocks(options, scratch)
    waiting = _push(pending, 0, (0, 0, _fill_root(targets, weights, buffers), 0, 0))
    while waiting:
        waiting -= 1
        node_id, start, end = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
        depth, constants = pending[waiting, 3], pending[waiting, 4]
        if not has_room(tree, used):
            return False
        node = _node_stats(node_id, depth & 1, start, end, options.classes, scratch)
        if node.impurity > 0 and depth < options.max_depth and end - start >= options.min_split:
            _fill_moments(node, options.classes, scratch)
            split = choose_split(node, binned, features, constants, options, scratch)
            if split.cut.gain >= 0:
                middle = _partition(node, split, buffers, 1 - (depth & 1), start)
                left, right = write_split(node, split, binned, options, scratch, tree, used)
                waiting = _push(pending, waiting, (right, middle, end, depth + 1, split.constants))
                waiting = _push(pending, waiting, (left, start, middle, depth + 1, split.constants))
                continue
        write_leaf(node, options.classes, options.classes or len(targets), tree, used)
    write_thresholds(binned.bounds, options, scratch, tree, used)
    return True


@stage
def _reset_blocks(options: GrowthOptions, scratch: Scratch) -> None:
    blocks = scratch.blocks
    for block in range(len(blocks.done)):
        blocks.done[block] = -1
    for at in range(len(blocks.random_bits) * options.random_cuts):
        blocks.random_bits[at] = randint(scratch.random, 2**16)


@stage
def _push(pending: Indices, waiting: int, visit: tuple[int, int, int, int, int]) -> int:
    """Push a node's id, its start and end in the buffers, its depth and its constant features."""
    for field in range(5):
        pending[waiting, field] = visit[field]
    return waiting + 1


@stage
def _fill_root(targets: Vector, weights: Vector, buffers: RowBuffers) -> int:
    """Copy the rows with a positive weight into the first buffer, and count them."""
    count = np.uint64(0)
    for row in range(len(weights)):
        buffers.rows[0, count] = row
        buffers.weights[0, count] = max(weights[row], MIN_WEIGHT)
        buffers.targets[0, count] = targets[row]
        count += np.uint64(weights[row] > 0)
    return int(np.int64(count))


@stage
def _node_stats(
    node_id: int, buffer: int, start: int, end: int, classes: int, scratch: Scratch
) -> NodeStats:
    """Sum up a node. Deviations from one of its rows stay precise for targets far from 0."""
    buffers = scratch.buffers
    weights, targets = buffers.weights[buffer, start:end], buffers.targets[buffer, start:end]
    pivot = targets[randint(scratch.random, len(targets)) if classes > 2 else 0]
    weight = moment = squares = 0.0
    for row in range(len(weights)):
        deviation = _deviation(targets[row], pivot, classes)
        weight += weights[row]
        moment += weights[row] * deviation
        squares += weights[row] * deviation * deviation
    mean = moment / weight
    impurity = max(squares - moment * mean, squares * 1e-14)
    present = _number_classes(targets, weights, weight, scratch) if classes > 2 and impurity else 0
    rows, present = buffers.rows[buffer, start:end], present * (present > 2)
    return NodeStats(node_id, rows, weights, targets, pivot, weight, mean, impurity, present)


@stage
def _deviation(target: float, pivot: float, classes: int) -> float:
    return np.float64(target != pivot) if classes else target - pivot


@stage
def _fill_moments(node: NodeStats, classes: int, scratch: Scratch) -> None:
    for row in range(len(node.rows)):
        weight = node.weights[row]
        moment = weight * _deviation(node.targets[row], node.pivot, classes)
        scratch.moments[row] = scratch.blocks.moments[row] = moment
        scratch.blocks.weights[row] = weight


@stage
def _number_classes(targets: Vector, weights: Vector, weight: float, scratch: Scratch) -> int:
    """Fill `slots` and `shares`, and count the classes."""
    present = 0
    for row in range(len(targets)):
        label = np.uint32(targets[row])
        if scratch.class_slots[label] < 0:
            scratch.class_slots[label] = present
            scratch.left[present] = label
            scratch.shares[present] = 0.0
            present += 1
        scratch.slots[row] = scratch.class_slots[label]
        scratch.shares[scratch.slots[row]] += weights[row]
    for slot in range(present):
        scratch.shares[slot] /= weight
        scratch.class_slots[np.uint32(scratch.left[slot])] = -1
    return present


@stage
def _partition(node: NodeStats, split: Split, buffers: RowBuffers, buffer: int, start: int) -> int:
    """Copy the node's rows into `buffer` from both ends, and return where the two sides meet.

    The arithmetic stands in for a branch, which would be mispredicted half of the time.
    """
    rows, weights, targets = buffers.rows[buffer], buffers.weights[buffer], buffers.targets[buffer]
    left, last = np.uint64(start), np.uint64(len(node.rows) - 1)
    for row in range(len(node.rows)):
        is_left = np.uint64(goes_left(split.codes[row], split.cut))
        place = left + ((last - np.uint64(row)) & (is_left - np.uint64(1)))
        rows[place] = node.rows[row]
        weights[place] = node.weights[row]
        targets[place] = node.targets[row]
        left += is_left
    return int(np.int64(left))
