"""Growing one tree, depth first."""

import numpy as np

from tutti.arrays import Indices, Vector
from tutti.training.grower.binning import Binned
from tutti.training.grower.chance import below
from tutti.training.grower.compiling import entry, stage
from tutti.training.grower.random_cut import count_left, goes_left
from tutti.training.grower.recording import NODES, has_room, record_leaf, record_split
from tutti.training.grower.splitting import Split, choose_split
from tutti.training.grower.workspace import Bag, Branch, Rules, Sapling, Scratch

# Keeps the product of two sums of weights clear of underflow.
LEAST_WEIGHT = 1e-60


@entry
def grow(
    binned: Binned,
    targets: Vector,
    weights: Vector,
    features: Indices,
    rules: Rules,
    bag: Bag,
    scratch: Scratch,
    tree: Sapling,
    used: Indices,
) -> bool:
    """Grow `tree` on the rows with a positive weight, and count what it has `used`.

    False if the tree has too little room for its sets or values.
    """
    pending = scratch.pending
    used[NODES] = 1
    waiting = _push(pending, 0, (0, 0, _fill_bag(targets, weights, bag), 0, 0))
    while waiting:
        waiting -= 1
        node, start, end = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
        depth, constants = pending[waiting, 3], pending[waiting, 4]
        if not has_room(tree, used):
            return False
        branch = _survey(bag, depth & 1, start, end, rules.classes, scratch)
        if branch.spread > 0 and depth < rules.max_depth and end - start >= rules.min_split:
            split = choose_split(branch, binned, features, constants, rules, scratch)
            if split.cut.gain >= 0:
                middle = start + count_left(split.codes, split.cut)
                _deal(branch, split, bag, 1 - (depth & 1), start, middle)
                left, right = record_split(branch, split, binned, node, tree, used)
                waiting = _push(pending, waiting, (right, middle, end, depth + 1, split.constants))
                waiting = _push(pending, waiting, (left, start, middle, depth + 1, split.constants))
                continue
        record_leaf(branch, rules.classes, node, tree, used)
    return True


@stage
def _push(pending: Indices, waiting: int, visit: tuple[int, int, int, int, int]) -> int:
    """A visit is a node, its start and end in the bag, its depth and its constant features."""
    for field in range(5):
        pending[waiting, field] = visit[field]
    return waiting + 1


@stage
def _fill_bag(targets: Vector, weights: Vector, bag: Bag) -> int:
    count = np.uint64(0)
    for row in range(len(weights)):
        bag.rows[0, count] = row
        bag.weights[0, count] = max(weights[row], LEAST_WEIGHT)
        bag.targets[0, count] = targets[row]
        count += np.uint64(weights[row] > 0)
    return int(np.int64(count))


@stage
def _survey(bag: Bag, lane: int, start: int, end: int, classes: int, scratch: Scratch) -> Branch:
    """Deviations from a row of the node keep their precision however far the targets are from 0."""
    weights, targets = bag.weights[lane, start:end], bag.targets[lane, start:end]
    moments = scratch.moments[: len(weights)]
    pivot = targets[below(scratch.random, len(targets)) if classes > 2 else 0]
    weight = moment = squares = 0.0
    for row in range(len(weights)):
        deviation = np.float64(targets[row] != pivot) if classes else targets[row] - pivot
        moments[row] = weights[row] * deviation
        weight += weights[row]
        moment += weights[row] * deviation
        squares += weights[row] * deviation * deviation
    mean = moment / weight
    spread = max(squares - moment * mean, squares * 1e-14)
    present = _number_classes(targets, weights, weight, scratch) if classes > 2 and spread else 0
    rows = bag.rows[lane, start:end]
    return Branch(
        rows, weights, targets, moments, pivot, weight, mean, spread, present * (present > 2)
    )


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
def _deal(branch: Branch, split: Split, bag: Bag, lane: int, start: int, middle: int) -> None:
    """Copy the node's rows to their sides in the other lane, without a branch to mispredict."""
    rows, weights, targets = bag.rows[lane], bag.weights[lane], bag.targets[lane]
    left, right = np.uint64(start), np.uint64(middle)
    for row in range(len(branch.rows)):
        is_left = np.uint64(goes_left(split.codes[row], split.cut))
        place = right ^ ((left ^ right) & -is_left)
        rows[place] = branch.rows[row]
        weights[place] = branch.weights[row]
        targets[place] = branch.targets[row]
        left += is_left
        right += np.uint64(1) - is_left
