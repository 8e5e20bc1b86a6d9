"""Give a grown tree's leaves their values, record the tree, and add it to the margins.

Fixed point only chooses the splits. Values come from the rows' own gradients, summed in float64.
"""

import numpy as np

from tutti.arrays import AnyArray
from tutti.jit import stage
from tutti.training.boosting.stages.growing import bound_children
from tutti.training.boosting.stages.partition import rows_of
from tutti.training.boosting.state import IN_BAG, NONE, Grown, Record, Rows, Rules, Tree

TINY = 1e-300


@stage
def sum_leaves(rows: Rows, segment: int, nodes: AnyArray) -> None:
    """Sum each leaf's gradients and hessians within a segment."""
    start = rows.segments[segment]
    for output in range(len(rows.margins)):
        gradients, hessians = rows.gradients[output][start:], rows.hessians[output][start:]
        for node in range(len(nodes)):
            if nodes[node].child == NONE:
                own = rows_of(rows, segment, node, IN_BAG)
                gradient = hessian = 0.0
                for group in range(len(own) // 4):
                    gradient += _sum_four(gradients, own, 4 * group)
                    hessian += _sum_four(hessians, own, 4 * group)
                for at in range(len(own) // 4 * 4, len(own)):
                    gradient += gradients[own[at]]
                    hessian += hessians[own[at]]
                rows.sums[segment, node, output, 0] = gradient
                rows.sums[segment, node, output, 1] = hessian


@stage
def _sum_four(values: AnyArray, own: AnyArray, at: int) -> float:
    """Add four rows' values apart from the running sum, so as to wait for it a quarter as often."""
    return float(
        (values[own[at]] + values[own[at + 1]]) + (values[own[at + 2]] + values[own[at + 3]])
    )


@stage
def newton_steps(sums: AnyArray, tree: Tree, max_step: float, now: Record) -> None:
    """Set each leaf's values to minus its gradient over its hessian, within the largest step."""
    nodes, values = tree.nodes, tree.values
    for node in range(now.nodes):
        for output in range(values.shape[1] if nodes[node].child == NONE else 0):
            gradient, hessian = 0.0, nodes[node].l2 + now.dispersion * tree.penalties[output] + TINY
            for segment in range(len(sums)):
                gradient += sums[segment, node, output, 0]
                hessian += sums[segment, node, output, 1]
            step = -gradient / hessian
            values[node, output] = min(max(step, -max_step), max_step)


@stage
def finish_values(
    features: AnyArray, chosen: AnyArray, tree: Tree, rules: Rules, count: int
) -> None:
    """Apply the constraints and the learning rate to the values of a tree of `count` nodes."""
    nodes, values = tree.nodes, tree.values
    if rules.monotone or rules.symmetric:
        _average_upwards(nodes[:count], values)
        nodes[0].lower, nodes[0].upper = -np.inf, np.inf
        for node in range(count):
            left = nodes[node].child
            if left == NONE:
                continue
            for child in range(left, left + 2):
                nodes[child].lower, nodes[child].upper = nodes[node].lower, nodes[node].upper
                # A level's split may leave a node too few rows for a value of its own.
                if rules.symmetric and nodes[child].rows < rules.min_leaf:
                    for output in range(values.shape[1]):
                        values[child, output] = values[node, output]
            monotone = features[chosen[tree.splits[node].feature].feature].monotone
            if monotone:
                bound_children(nodes, left, monotone, values[left, 0], values[left + 1, 0])
        for node in range(count if rules.monotone else 0):
            values[node, 0] = min(max(values[node, 0], nodes[node].lower), nodes[node].upper)
    # A tree without a split adds nothing: its value would only be the noise of its bag.
    for node in range(count):
        for output in range(values.shape[1]):
            values[node, output] = values[node, output] * rules.learning_rate if count > 1 else 0.0


@stage
def _average_upwards(nodes: AnyArray, values: AnyArray) -> None:
    for node in range(len(nodes) - 1, -1, -1):
        left = nodes[node].child
        for output in range(values.shape[1] if left != NONE else 0):
            share = nodes[left].rows / max(nodes[node].rows, 1)
            values[node, output] = (
                share * values[left, output] + (1 - share) * values[left + 1, output]
            )


@stage
def record_tree(chosen: AnyArray, tree: Tree, grown: Grown, now: Record) -> None:
    """Append the tree to those that are finished."""
    for node in range(now.nodes):
        kept, split = grown.nodes[now.grown_nodes + node], tree.splits[node]
        kept.root, kept.child = node == 0, tree.nodes[node].child
        if kept.child == NONE:
            kept.feature, kept.bin, kept.level_count, kept.missing_left = NONE, 0, 0, False
            for output in range(tree.values.shape[1]):
                grown.values[now.grown_leaves, output] = tree.values[node, output]
            now.grown_leaves += 1
        else:
            kept.feature, kept.bin = chosen[split.feature].feature, split.bin
            kept.level_count, kept.missing_left = split.level_count, split.missing_left
            for at in range(split.level_count):
                grown.levels[now.grown_levels + at] = split.levels[at]
            now.grown_levels += split.level_count
    now.grown_nodes += now.nodes
    now.rounds += 1
    now.splitless_rounds = now.splitless_rounds + 1 if now.nodes == 1 else 0


@stage
def update_margins(rows: Rows, segment: int, nodes: AnyArray, values: AnyArray) -> None:
    """Add each leaf's values to the margins of its rows in a segment, in the bag or not."""
    for output in range(len(rows.margins)):
        margins = rows.margins[output][rows.segments[segment] :]
        for node in range(len(nodes)):
            value = np.float32(values[node, output])
            for bag in range(2 if nodes[node].child == NONE else 0):
                own = rows_of(rows, segment, node, bag)
                for at in range(len(own)):
                    margins[own[at]] += value
