"""Growing one tree, depth first."""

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

# Beside the greatest weight, which is about 1. It keeps float32 sums clear of underflow.
LEAST_WEIGHT = 1e-18


@entry
def grow_tree(
    binned: BinnedFeatures,
    targets: Vector,
    weights: Vector,
    features: Indices,
    rules: GrowthOptions,
    bag: RowBuffers,
    scratch: Scratch,
    tree: TreeBuffer,
    used: Indices,
) -> bool:
    """Grow `tree` on the rows with a positive weight, and count what it has `used`.

    False if the tree has too little room for its sets.
    """
    pending = scratch.pending
    used[NODES] = 1
    _reset_sweep(rules, scratch)
    waiting = _push(pending, 0, (0, 0, _fill_bag(targets, weights, bag), 0, 0))
    while waiting:
        waiting -= 1
        node, start, end = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
        depth, constants = pending[waiting, 3], pending[waiting, 4]
        if not has_room(tree, used):
            return False
        branch = _survey(node, bag, depth & 1, start, end, rules.classes, scratch)
        if branch.spread > 0 and depth < rules.max_depth and end - start >= rules.min_split:
            _fill_moments(branch, rules.classes, scratch)
            split = choose_split(branch, binned, features, constants, rules, scratch)
            if split.cut.gain >= 0:
                middle = _deal(branch, split, bag, 1 - (depth & 1), start)
                left, right = write_split(branch, split, binned, rules, scratch, tree, used)
                waiting = _push(pending, waiting, (right, middle, end, depth + 1, split.constants))
                waiting = _push(pending, waiting, (left, start, middle, depth + 1, split.constants))
                continue
        write_leaf(branch, rules.classes, rules.classes or len(targets), tree, used)
    write_thresholds(binned.bounds, rules, scratch, tree, used)
    return True


@stage
def _reset_sweep(rules: GrowthOptions, scratch: Scratch) -> None:
    sweep = scratch.sweep
    for block in range(len(sweep.done)):
        sweep.done[block] = -1
    for at in range(len(sweep.noise) * rules.random_cuts):
        sweep.noise[at] = randint(scratch.random, 2**16)


@stage
def _push(pending: Indices, waiting: int, visit: tuple[int, int, int, int, int]) -> int:
    """A visit is a node, its start and end in the bag, its depth and its constant features."""
    for field in range(5):
        pending[waiting, field] = visit[field]
    return waiting + 1


@stage
def _fill_bag(targets: Vector, weights: Vector, bag: RowBuffers) -> int:
    count = np.uint64(0)
    for row in range(len(weights)):
        bag.rows[0, count] = row
        bag.weights[0, count] = max(weights[row], LEAST_WEIGHT)
        bag.targets[0, count] = targets[row]
        count += np.uint64(weights[row] > 0)
    return int(np.int64(count))


@stage
def _survey(
    node: int, bag: RowBuffers, lane: int, start: int, end: int, classes: int, scratch: Scratch
) -> NodeStats:
    """Deviations from a row of the node keep their precision however far the targets are from 0."""
    weights, targets = bag.weights[lane, start:end], bag.targets[lane, start:end]
    pivot = targets[randint(scratch.random, len(targets)) if classes > 2 else 0]
    weight = moment = squares = 0.0
    for row in range(len(weights)):
        deviation = _deviation(targets[row], pivot, classes)
        weight += weights[row]
        moment += weights[row] * deviation
        squares += weights[row] * deviation * deviation
    mean = moment / weight
    spread = max(squares - moment * mean, squares * 1e-14)
    present = _number_classes(targets, weights, weight, scratch) if classes > 2 and spread else 0
    rows = bag.rows[lane, start:end]
    return NodeStats(
        node, rows, weights, targets, pivot, weight, mean, spread, present * (present > 2)
    )


@stage
def _deviation(target: float, pivot: float, classes: int) -> float:
    return np.float64(target != pivot) if classes else target - pivot


@stage
def _fill_moments(branch: NodeStats, classes: int, scratch: Scratch) -> None:
    for row in range(len(branch.rows)):
        weight = branch.weights[row]
        moment = weight * _deviation(branch.targets[row], branch.pivot, classes)
        scratch.moments[row] = scratch.sweep.moments[row] = moment
        scratch.sweep.weights[row] = weight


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
def _deal(branch: NodeStats, split: Split, bag: RowBuffers, lane: int, start: int) -> int:
    """Copy the node's rows into the other lane from both ends, and give the place where they meet.

    The arithmetic stands in for a branch, which would be mispredicted half of the time.
    """
    rows, weights, targets = bag.rows[lane], bag.weights[lane], bag.targets[lane]
    left, last = np.uint64(start), np.uint64(len(branch.rows) - 1)
    for row in range(len(branch.rows)):
        is_left = np.uint64(goes_left(split.codes[row], split.cut))
        place = left + ((last - np.uint64(row)) & (is_left - np.uint64(1)))
        rows[place] = branch.rows[row]
        weights[place] = branch.weights[row]
        targets[place] = branch.targets[row]
        left += is_left
    return int(np.int64(left))
