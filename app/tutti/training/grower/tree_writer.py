"""Writes nodes: a cut among codes becomes a threshold or a set that raw values are tested on."""

import numpy as np

from tutti.arrays import AnyArray, Indices, Int32s, Matrix, Vector
from tutti.jit import stage
from tutti.jit.rng import uniform
from tutti.model.trees.node_table import CATEGORY, LEAF, MISSING_LEFT
from tutti.training.core.binning import ABOVE_ALL, between
from tutti.training.grower.binning import HIGH, LOW, MISSING, BinnedFeatures
from tutti.training.grower.splitting import Split, goes_left
from tutti.training.grower.workspace import GrowthOptions, NodeStats, Scratch, TreeBuffer

# The places in `used`, which counts how much of a `TreeBuffer` is written.
NODES, SETS, WORDS, VALUES, ENTRIES, THRESHOLDS = PARTS = range(6)

MAX_SET_WORDS = MISSING // 64 + 1


@stage
def has_room(tree: TreeBuffer, used: Indices) -> bool:
    """Return whether the largest possible category set would still fit."""
    return bool(used[WORDS] + MAX_SET_WORDS <= len(tree.sets))


@stage
def write_leaf(node: NodeStats, classes: int, shared: int, tree: TreeBuffer, used: Indices) -> None:
    """Write a leaf. A pure one points at one of the `shared` rows of values; others add a row."""
    node_id = node.node_id
    tree.feature[node_id], tree.threshold[node_id], tree.flags[node_id] = LEAF, 0.0, 0
    if node.impurity == 0 and node.mean == 0:
        tree.child[node_id] = int(node.pivot) if classes else int(node.rows[0])
        return
    values, columns = tree.entries[used[ENTRIES] :], tree.columns[used[ENTRIES] :]
    if classes:
        count = _write_shares(node, classes, values, columns)
    else:
        values[0], columns[0], count = node.pivot + node.mean, 0, 1
    tree.child[node_id], tree.counts[used[VALUES]] = shared + used[VALUES], count
    used[VALUES] += 1
    used[ENTRIES] += count


@stage
def _write_shares(node: NodeStats, classes: int, values: Vector, columns: Int32s) -> int:
    """Write the share of each class that the leaf holds, and count those classes."""
    for label in range(classes):
        values[label] = 0.0
    for row in range(len(node.rows)):
        values[np.uint32(node.targets[row])] += node.weights[row]
    total = 0.0
    for label in range(classes):
        total += values[label]
    count = 0
    for label in range(classes):
        if values[label] > 0:
            values[count], columns[count] = values[label] / total, label
            count += 1
    return count


@stage
def write_split(
    node: NodeStats,
    split: Split,
    binned: BinnedFeatures,
    options: GrowthOptions,
    scratch: Scratch,
    tree: TreeBuffer,
    used: Indices,
) -> tuple[int, int]:
    """Write a split. Return the ids of the child for the cut's left side, and of the other."""
    node_id, child, missing_left = node.node_id, used[NODES], split.cut.missing_left
    used[NODES] += 2
    tree.feature[node_id], tree.child[node_id] = binned.columns[split.feature], child
    if not binned.levels[split.feature]:
        tree.threshold[node_id] = ABOVE_ALL
        if split.cut.code < MISSING - 1:
            last, start = split.cut.code, binned.starts[split.feature]
            before, after = (last, last + 1) if options.random_cuts else _nearest(split.codes, last)
            noted = scratch.neighbours[used[THRESHOLDS]]
            noted[0], noted[1], noted[2] = node_id, start + before, start + after
            used[THRESHOLDS] += 1
        tree.flags[node_id] = MISSING_LEFT * missing_left
        return child, child + 1
    # Levels outside the set go right. Missing values belong with them, so the sides may swap.
    tree.threshold[node_id], tree.flags[node_id] = used[SETS], CATEGORY
    _write_set(node, split, binned.codes[split.feature], not missing_left, tree, used)
    return child + missing_left, child + 1 - missing_left


@stage
def write_thresholds(
    bounds: Matrix, options: GrowthOptions, scratch: Scratch, tree: TreeBuffer, used: Indices
) -> None:
    """Write each threshold: midway between the node's nearest values, or where a random cut fell.

    This is left to the end because the look-ups miss the cache, and here the misses overlap.
    """
    for at in range(used[THRESHOLDS]):
        noted = scratch.neighbours[at]
        lower, upper = bounds[noted[1], HIGH], bounds[noted[2], LOW]
        share = uniform(scratch.random) if options.random_cuts else 0.5
        tree.threshold[noted[0]] = between(lower, upper, share)


@stage
def _nearest(codes: AnyArray, cut: int) -> tuple[int, int]:
    """Return the greatest code up to `cut`, and the least code above it."""
    last, before, after = np.uint16(cut), np.uint16(0), np.uint16(MISSING)
    for row in range(len(codes)):
        code = codes[row]
        before = max(before, code if code <= last else np.uint16(0))
        after = min(after, code if code > last else np.uint16(MISSING))
    return int(np.int64(before)), int(np.int64(after))


@stage
def _write_set(
    node: NodeStats, split: Split, levels: AnyArray, side: bool, tree: TreeBuffer, used: Indices
) -> None:
    """Store the levels of the rows on one side of the cut."""
    words, length = tree.sets[used[WORDS] :], 0
    for row in range(len(node.rows)):
        if goes_left(split.codes[row], split.cut) == side:
            level = np.int64(levels[node.rows[row]])
            while length <= level >> 6:
                words[length] = 0
                length += 1
            words[level >> 6] |= np.uint64(1) << np.uint64(level & 63)
    used[WORDS] += length
    tree.set_ends[used[SETS]] = used[WORDS]
    used[SETS] += 1
