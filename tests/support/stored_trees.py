"""Random trees in the stored form, awkward inputs for them, and a plain walk to judge by."""

import math
from dataclasses import replace

import numpy as np

from tutti.model.trees.arrays import Trees
from tutti.model.trees.leaf_values import LeafValues
from tutti.model.trees.node_table import CATEGORY, LEAF, MISSING_LEFT, NodeTable

AWKWARD = np.array(
    [0.0, -0.0, 5e-324, -5e-324, 1.9, 16777219, 1.7e9 + 0.5, -1e300, 2**32, np.inf, -np.inf]
)


def random_trees(seed, count, leaves, *, width=5, outputs=1, levels=0):
    """With `levels`, the first column is a category."""
    random = np.random.default_rng(seed)
    return Trees.concatenate(
        [_random_tree(random, leaves, width, outputs, levels) for _ in range(count)]
    )


def _random_tree(random, leaves, width, outputs, levels):
    nodes = 2 * leaves - 1
    feature, child = np.full(nodes, LEAF, np.int32), np.zeros(nodes, np.int32)
    threshold, flags = np.zeros(nodes), np.zeros(nodes, np.uint8)
    open_nodes, sets = [0], []
    for left in range(1, nodes, 2):
        node = open_nodes.pop(random.integers(len(open_nodes)))
        open_nodes += [left, left + 1]
        feature[node], child[node] = random.integers(width), left
        flags[node] = random.integers(2) * MISSING_LEFT
        if levels and feature[node] == 0:
            flags[node] |= CATEGORY
            threshold[node] = len(sets)
            words = random.integers(math.ceil(levels / 64) + 1)
            sets.append(random.integers(2**64, size=words, dtype=np.uint64))
        else:
            threshold[node] = random.choice(AWKWARD) if random.random() < 0.1 else random.normal()
    child[open_nodes] = random.permutation(leaves)
    table = NodeTable(
        np.array([0, nodes]),
        feature,
        threshold,
        child,
        flags,
        np.cumsum([0, *map(len, sets)]),
        np.concatenate([np.zeros(0, np.uint64), *sets]),
    )
    if outputs == 1:
        return Trees.of(table, LeafValues.of(random.normal(size=(leaves, 1))))
    shares = random.dirichlet(np.ones(outputs), leaves)
    # Of many classes, a leaf holds its three commonest.
    if outputs > 8:
        shares[shares < np.sort(shares)[:, [-3]]] = 0
    return Trees.of(table, LeafValues.of(shares))


def with_values(trees, matrix):
    return replace(trees, values=LeafValues.of(matrix))


def values_at(trees, nodes):
    return trees.values.dense()[trees.table().child[nodes]]


def edge_rows(trees, rows, width=5, levels=0, seed=0):
    """Cells at the trees' own thresholds and the floats beside them, among others and gaps."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, width))
    table = trees.table()
    for column in range(width):
        cuts = np.append(table.threshold[table.feature == column], AWKWARD)
        edges = np.concatenate([cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf)])
        x[:, column] = np.where(random.random(rows) < 0.7, random.choice(edges, rows), x[:, column])
    if levels:
        x[:, 0] = np.where(random.random(rows) < 0.8, random.integers(levels, size=rows), x[:, 0])
    x[random.random(x.shape) < 0.1] = np.nan
    return x


def plain_leaves(trees, x):
    table = trees.table()
    return np.array([[_plain_leaf(table, root, row) for root in trees.starts[:-1]] for row in x])


def _plain_leaf(trees, root, row):
    node = root
    while trees.feature[node] != LEAF:
        value = row[trees.feature[node]]
        if math.isnan(value):
            left = trees.flags[node] & MISSING_LEFT
        elif trees.flags[node] & CATEGORY:
            number = int(trees.threshold[node])
            words = trees.sets[trees.set_starts[number] : trees.set_starts[number + 1]]
            level = int(value) if 0 <= value < 64 * len(words) else None
            left = level is not None and int(words[level // 64]) >> level % 64 & 1
        else:
            left = value <= trees.threshold[node]
        node = root + trees.child[node] + (not left)
    return node
