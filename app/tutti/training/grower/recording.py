"""Writing nodes: from a cut among codes to a threshold or a set that raw values are tested on."""

import numpy as np

from tutti.arrays import AnyArray, Indices, Matrix
from tutti.runtime.trees.arrays import CATEGORY, LEAF, MISSING_LEFT
from tutti.training.grower.binning import HIGH, LOW, MISSING, Binned
from tutti.training.grower.compiling import stage
from tutti.training.grower.random_cut import goes_left
from tutti.training.grower.splitting import Split
from tutti.training.grower.workspace import Branch, Cut, Sapling

# The places in `used`, which counts how much of a sapling is written.
NODES, SETS, WORDS, VALUES = range(4)

LARGEST_SET = MISSING // 64 + 1
ABOVE_ALL = float(np.finfo(np.float64).max)


@stage
def has_room(tree: Sapling, used: Indices) -> bool:
    return bool(used[VALUES] < len(tree.values) and used[WORDS] + LARGEST_SET <= len(tree.sets))


@stage
def record_leaf(branch: Branch, classes: int, node: int, tree: Sapling, used: Indices) -> None:
    tree.feature[node], tree.threshold[node], tree.flags[node] = LEAF, 0.0, 0
    if classes and branch.spread == 0:
        tree.child[node] = int(branch.pivot)
        return
    tree.child[node] = classes + used[VALUES]
    values = tree.values[used[VALUES]]
    used[VALUES] += 1
    if not classes:
        values[0] = branch.pivot + branch.mean
        return
    for label in range(classes):
        values[label] = 0.0
    for row in range(len(branch.rows)):
        values[np.uint32(branch.targets[row])] += branch.weights[row]
    total = 0.0
    for label in range(classes):
        total += values[label]
    for label in range(classes):
        values[label] /= total


@stage
def record_split(
    branch: Branch, split: Split, binned: Binned, node: int, tree: Sapling, used: Indices
) -> tuple[int, int]:
    """Give the nodes for the rows that the cut sends left, and for the rest."""
    child = used[NODES]
    used[NODES] += 2
    tree.feature[node], tree.child[node] = binned.columns[split.feature], child
    missing_left = _missing_goes_left(branch, split)
    if not binned.levels[split.feature]:
        bounds = binned.bounds[binned.starts[split.feature] :]
        tree.threshold[node] = _threshold(split.codes, split.cut, bounds)
        tree.flags[node] = MISSING_LEFT * missing_left
        return child, child + 1
    # Levels outside the set go right. Missing values belong with them, so the sides may swap.
    tree.threshold[node], tree.flags[node] = used[SETS], CATEGORY
    _record_set(branch, split, binned.codes[split.feature], not missing_left, tree, used)
    return child + missing_left, child + 1 - missing_left


@stage
def _missing_goes_left(branch: Branch, split: Split) -> bool:
    """As the cut learned or, in a node without gaps, to the heavier side."""
    top, left_weight = np.uint16(0), 0.0
    for row in range(len(split.codes)):
        top = max(top, split.codes[row])
        left_weight += np.float64(goes_left(split.codes[row], split.cut)) * branch.weights[row]
    return split.cut.missing_left if top == MISSING else 2 * left_weight > branch.weight


@stage
def _threshold(codes: AnyArray, cut: Cut, bounds: Matrix) -> float:
    """Between the node's nearest values on either side: midway, or where a random cut fell."""
    last, before, after = np.uint16(cut.code), np.uint16(0), np.uint16(MISSING)
    for row in range(len(codes)):
        code = codes[row]
        before = max(before, code if code <= last else np.uint16(0))
        after = min(after, code if code > last else np.uint16(MISSING))
    if after == MISSING:
        return ABOVE_ALL
    lower, upper = bounds[before, HIGH], bounds[after, LOW]
    threshold = lower / 2 + upper / 2 if np.isnan(cut.drawn) else cut.drawn
    return float(threshold if lower <= threshold < upper else lower)


@stage
def _record_set(
    branch: Branch, split: Split, levels: AnyArray, side: bool, tree: Sapling, used: Indices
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
