"""Decide which leaf is split next: the one that gains most, or a whole level of a symmetric tree.

Only the leader runs this, between the steps that all threads share.
"""

import numpy as np

from tutti.arrays import AnyArray
from tutti.jit import stage
from tutti.training.boosting.stages.categories import SET_L2, SORTED
from tutti.training.boosting.stages.gain import beats, halves, set_terms
from tutti.training.boosting.stages.partition import mark_sides
from tutti.training.boosting.state import (
    IN_BAG,
    NONE,
    OF_SETS,
    PLAIN,
    SOFTMAX,
    Record,
    Rows,
    Rules,
    Tree,
)


@stage
def start_tree(tree: Tree, rows: Rows, rules: Rules, now: Record) -> None:
    """Make the root the only leaf, and the node whose histogram is built next."""
    now.nodes, now.parent, now.smaller, now.larger, now.first_searched = 1, NONE, 0, NONE, 0
    root = tree.nodes[0]
    root.child, root.depth, root.rows, root.slot = NONE, 0, _count_rows(rows.spans, now.smaller), 0
    root.total = 0
    for segment in range(len(rows.totals)):
        root.total += rows.totals[segment].quantised
    # While a tree grows, bounds are in the histograms' units.
    root.upper = rules.max_step * now.gradient_scale / now.hessian_scale
    if rules.loss == SOFTMAX:
        root.upper = np.inf
    root.lower, root.l2 = -root.upper, rules.l2
    tree.splits[0].gain, now.slots = 0, 1
    _prepare_search(now.smaller, tree, rules, now)


@stage
def _prepare_search(node: int, tree: Tree, rules: Rules, now: Record) -> None:
    for kind in (PLAIN, OF_SETS):
        set_terms(tree.terms[node, kind], tree.nodes[node], rules, SET_L2 * (kind == OF_SETS), now)


@stage
def _count_rows(spans: AnyArray, node: int) -> int:
    rows = 0
    for segment in range(len(spans)):
        rows += np.int64(spans[segment, node, IN_BAG, 1]) - spans[segment, node, IN_BAG, 0]
    return rows


@stage
def collect_splits(best: AnyArray, tree: Tree, rules: Rules, now: Record) -> None:
    """Give each node that was searched the best of the splits that the threads found for it."""
    for node in range(now.first_searched, now.nodes):
        which = 0 if rules.symmetric else node - now.first_searched
        for thread in range(len(best)):
            if beats(best[thread, which].gain, best[thread, which].feature, tree.splits[node]):
                tree.splits[node] = best[thread, which]


@stage
def choose_leaf(tree: Tree, rules: Rules, now: Record) -> int:
    """Return the leaf to split next, or NONE if the tree is finished."""
    chosen, highest = NONE, np.float32(0)
    if now.nodes < 2 * rules.max_leaves - 1:
        # A symmetric tree's nodes are split in order.
        first, stop = (now.parent + 1, now.parent + 2) if rules.symmetric else (0, now.nodes)
        for node in range(first, stop):
            if tree.splits[node].gain > highest:
                chosen, highest = node, tree.splits[node].gain
    return chosen


@stage
def split_leaf(
    leaf: int, feature: Record, start: int, tree: Tree, rules: Rules, now: Record
) -> None:
    """Give a leaf two children. Its split is on `feature`, whose cells begin at `start`."""
    parent, split, left = tree.nodes[leaf], tree.splits[leaf], now.nodes
    for child in range(left, left + 2):
        tree.nodes[child] = parent
        node = tree.nodes[child]
        node.depth, node.slot, tree.splits[child].gain = parent.depth + 1, NONE, 0
        node.l2 = rules.l2 + SET_L2 * (split.bin == SORTED)
    cells = tree.histograms[parent.slot][start:]
    if feature.category:
        sent = split.missing_left * cells[feature.bins]
        for at in range(split.level_count):
            sent += cells[split.levels[at]]
    else:
        sent = cells[split.bin] + split.missing_left * (parent.total - cells[feature.bins - 1])
    tree.nodes[left].total, tree.nodes[left + 1].total = sent, parent.total - sent
    if feature.monotone:
        l2 = now.l2 * now.hessian_scale
        steps = _step(sent, l2), _step(parent.total - sent, l2)
        bound_children(tree.nodes, left, feature.monotone, *steps)
    mark_sides(feature, split, tree.goes_right)
    parent.child, split.gain, now.parent, now.nodes = left, 0, leaf, left + 2


@stage
def _step(cell: int, l2: float) -> float:
    gradient, hessian = halves(cell)
    return float(-gradient / max(hessian + l2, 1.0))


@stage
def bound_children(nodes: AnyArray, left: int, monotone: int, first: float, second: float) -> None:
    """Keep all values under two siblings apart, at the midpoint of their own two values."""
    lower, upper = nodes[left].lower, nodes[left].upper
    middle = (min(max(first, lower), upper) + min(max(second, lower), upper)) / 2
    nodes[left + (monotone < 0)].upper = nodes[left + (monotone > 0)].lower = middle


@stage
def plan_histograms(tree: Tree, spans: AnyArray, rules: Rules, now: Record) -> bool:
    """Count the new children's rows and give them histograms. Return False if they need none."""
    parent, left = tree.nodes[now.parent], now.nodes - 2
    tree.nodes[left].rows = _count_rows(spans, left)
    tree.nodes[left + 1].rows = parent.rows - tree.nodes[left].rows
    now.smaller = left + (tree.nodes[left + 1].rows < tree.nodes[left].rows)
    now.larger = 2 * left + 1 - now.smaller
    larger = tree.nodes[now.larger]
    larger.slot, parent.slot = parent.slot, NONE
    if larger.depth >= rules.max_depth or now.nodes >= 2 * rules.max_leaves - 1:
        return False
    if rules.symmetric:
        level_is_whole = now.nodes == 2 ** (larger.depth + 1) - 1
        now.first_searched = now.nodes // 2 if level_is_whole else now.nodes
    elif larger.rows < 2 * rules.min_leaf:
        return False
    else:
        now.first_searched = left
    tree.nodes[now.smaller].slot = _free_slot(tree, left, now)
    for child in range(left, left + 2):
        _prepare_search(child, tree, rules, now)
    return True


@stage
def _free_slot(tree: Tree, left: int, now: Record) -> int:
    """Return an unused histogram, or else take that of the older leaf with the least gain.

    That leaf is never split. With slots for half the leaves, it could not have had its turn.
    """
    if now.slots < len(tree.histograms):
        now.slots += 1
        return int(now.slots - 1)
    chosen, lowest = NONE, np.inf
    for node in range(left):
        if tree.nodes[node].slot != NONE and tree.splits[node].gain < lowest:
            chosen, lowest = node, tree.splits[node].gain
    slot: int = tree.nodes[chosen].slot
    tree.nodes[chosen].slot, tree.splits[chosen].gain = NONE, 0
    return slot
