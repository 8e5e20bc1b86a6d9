"""Writing nodes: from a cut among codes to a threshold or a set that raw values are tested on."""

import numpy as np

from tutti.arrays import AnyArray, Indices, Int32s, Matrix, Vector
from tutti.jit import stage
from tutti.jit.rng import uniform
from tutti.model.trees.node_table import CATEGORY, LEAF, MISSING_LEFT
from tutti.training.grower.binning import HIGH, LOW, MISSING, BinnedFeatures
from tutti.training.grower.splitting import Split, goes_left
from tutti.training.grower.workspace import GrowthOptions, NodeStats, Scratch, TreeBuffer

# The places in `used`, which counts how much of a sapling is written.
NODES, SETS, WORDS, VALUES, ENTRIES, THRESHOLDS = PARTS = range(6)

MAX_SET_WORDS = MISSING // 64 + 1
ABOVE_ALL = float(np.finfo(np.float64).max)


@stage
def has_room(tree: TreeBuffer, used: Indices) -> bool:
    return bool(used[WORDS] + MAX_SET_WORDS <= len(tree.sets))


@stage
def write_leaf(
    branch: NodeStats, classes: int, shared: int, tree: TreeBuffer, used: Indices
) -> None:
    """Point a pure leaf at one of the `shared` rows of values, and give any other its own."""
    node = branch.node
    tree.feature[node], tree.threshold[node], tree.flags[node] = LEAF, 0.0, 0
    if branch.spread == 0 and branch.mean == 0:
        tree.child[node] = int(branch.pivot) if classes else int(branch.rows[0])
        return
    values, columns = tree.entries[used[ENTRIES] :], tree.columns[used[ENTRIES] :]
    if classes:
        count = _record_shares(branch, classes, values, columns)
    else:
        values[0], columns[0], count = branch.pivot + branch.mean, 0, 1
    tree.child[node], tree.counts[used[VALUES]] = shared + used[VALUES], count
    used[VALUES] += 1
    used[ENTRIES] += count


@stage
def _record_shares(branch: NodeStats, classes: int, values: Vector, columns: Int32s) -> int:
    """Write the share of each class that the leaf holds, and count those classes."""
    for label in range(classes):
        values[label] = 0.0
    for row in range(len(branch.rows)):
        values[np.uint32(branch.targets[row])] += branch.weights[row]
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
    branch: NodeStats,
    split: Split,
    binned: BinnedFeatures,
    rules: GrowthOptions,
    scratch: Scratch,
    tree: TreeBuffer,
    used: Indices,
) -> tuple[int, int]:
    """Give the nodes for the rows that the cut sends left, and for the rest."""
    node, child, missing_left = branch.node, used[NODES], split.cut.missing_left
    used[NODES] += 2
    tree.feature[node], tree.child[node] = binned.columns[split.feature], child
    if not binned.levels[split.feature]:
        tree.threshold[node] = ABOVE_ALL
        if split.cut.code < MISSING - 1:
            last, start = split.cut.code, binned.starts[split.feature]
            before, after = (last, last + 1) if rules.random_cuts else _nearest(split.codes, last)
            noted = scratch.neighbours[used[THRESHOLDS]]
            noted[0], noted[1], noted[2] = node, start + before, start + after
            used[THRESHOLDS] += 1
        tree.flags[node] = MISSING_LEFT * missing_left
        return child, child + 1
    # Levels outside the set go right. Missing values belong with them, so the sides may swap.
    tree.threshold[node], tree.flags[node] = used[SETS], CATEGORY
    _record_set(branch, split, binned.codes[split.feature], not missing_left, tree, used)
    return child + missing_left, child + 1 - missing_left


@stage
def write_thresholds(
    bounds: Matrix, rules: GrowthOptions, scratch: Scratch, tree: TreeBuffer, used: Indices
) -> None:
    """Midway between a node's nearest values on either side, or just where a random cut fell.

    This is left to the end because the look-ups miss the cache, and here the misses overlap.
    """
    for at in range(used[THRESHOLDS]):
        noted = scratch.neighbours[at]
        lower, upper = bounds[noted[1], HIGH], bounds[noted[2], LOW]
        share = uniform(scratch.random) if rules.random_cuts else 0.5
        tree.threshold[noted[0]] = _between(lower, upper, share)


@stage
def _between(lower: float, upper: float, share: float) -> float:
    threshold = lower * (1 - share) + upper * share
    return threshold if lower <= threshold < upper else lower


@stage
def _nearest(codes: AnyArray, cut: int) -> tuple[int, int]:
    last, before, after = np.uint16(cut), np.uint16(0), np.uint16(MISSING)
    for row in range(len(codes)):
        code = codes[row]
        before = max(before, code if code <= last else np.uint16(0))
        after = min(after, code if code > last else np.uint16(MISSING))
    return int(np.int64(before)), int(np.int64(after))


@stage
def _record_set(
    branch: NodeStats, split: Split, levels: AnyArray, side: bool, tree: TreeBuffer, used: Indices
) -> None:
    """Store the levels of the rows on one side of the cut."""
    words, length = tree.sets[used[WORDS] :], 0
    for row in range(len(branch.rows)):
        if goes_left(split.codes[row], split.cut) == side:
            level = np.int64(levels[branch.rows[row]])
            while length <= level >> 6:
                words[length] = 0
                length += 1
            words[level >> 6] |= np.uint64(1) << np.uint64(level & 63)
    used[WORDS] += length
    tree.set_ends[used[SETS]] = used[WORDS]
    used[SETS] += 1
