"""Converts trees with a link to each child, as most libraries hold them, to the stored form."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tutti.arrays import AnyArray, Indices, Matrix, Uint64s, Vector
from tutti.model.node import in_range, require
from tutti.model.trees.arrays import Trees
from tutti.model.trees.leaf_values import LeafValues
from tutti.model.trees.node_table import LEAF, MISSING_LEFT, NodeTable


@dataclass(frozen=True, eq=False)
class LinkedTrees:
    """The splits of many trees end to end, parents first, and likewise their leaves.

    Within a tree a link is a split's number, or the complement (`~`) of a leaf's number.
    """

    splits: Indices
    """How many splits each tree has. It has one leaf more."""
    feature: Indices
    threshold: Vector
    flags: AnyArray
    left: Indices
    right: Indices
    values: Matrix
    """Shaped (leaves, outputs)."""
    set_starts: Indices = field(default_factory=lambda: np.zeros(1, np.int64))
    sets: Uint64s = field(default_factory=lambda: np.zeros(0, np.uint64))

    def to_trees(self) -> Trees:
        """Return the stored form: a tree's split `s` gets the children `2s + 1` and `2s + 2`."""
        self._check()
        first_split = np.append(0, np.cumsum(self.splits))
        first_leaf = first_split + np.arange(len(first_split))
        starts = first_split + first_leaf
        tree_of_split = np.repeat(np.arange(len(self.splits)), self.splits)
        pairs = 2 * np.arange(len(tree_of_split)) + tree_of_split + 1

        link = np.empty(starts[-1], np.int64)
        link[starts[:-1]] = np.where(self.splits > 0, 0, ~0)
        link[pairs], link[pairs + 1] = self.left, self.right
        tree = np.repeat(np.arange(len(self.splits)), np.diff(starts))
        inner = link >= 0
        split = (first_split[tree] + link)[inner]

        feature = np.full(len(link), LEAF, np.int32)
        threshold, flags = np.zeros(len(link)), np.zeros(len(link), np.uint8)
        feature[inner] = self.feature[split]
        threshold[inner] = self.threshold[split]
        flags[inner] = self.flags[split]
        child = np.where(inner, 2 * link + 1, first_leaf[tree] + ~link).astype(np.int32)
        table = NodeTable(starts, feature, threshold, child, flags, self.set_starts, self.sets)
        return Trees.of(table, LeafValues.of(self.values))

    def _check(self) -> None:
        """Refuse a damaged file's links, before they can stray into another tree."""
        count = sum(self.splits.tolist())
        require(len(self.feature) == len(self.left) == len(self.right) == count, "splits are whole")
        require(len(self.values) == count + len(self.splits), "each leaf has values")
        require(in_range(self.feature, 2**31), "columns exist")
        own = np.repeat(self.splits, self.splits)
        for link in (self.left, self.right):
            require(((~own <= link) & (link < own)).all(), "children exist")


def from_scikit_learn(nodes: Any, columns: Indices, values: Matrix) -> Trees:
    """Convert the `tree_` of a fitted scikit-learn tree.

    `columns` gives each of its features' column in our matrix. `values` is shaped (nodes, outputs).
    """
    inner = nodes.children_left >= 0
    link = np.where(inner, np.cumsum(inner) - 1, -np.cumsum(~inner))
    return LinkedTrees(
        np.array([inner.sum()]),
        columns[nodes.feature[inner]],
        nodes.threshold[inner],
        nodes.missing_go_to_left[inner] * MISSING_LEFT,
        link[nodes.children_left[inner]],
        link[nodes.children_right[inner]],
        values[~inner],
    ).to_trees()
