"""Converts trees whose splits and leaves share one numbering, in any order, to the stored form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from tutti.arrays import AnyArray, Indices, Matrix, Uint64s, Vector
from tutti.convert.linked_trees import LinkedTrees
from tutti.model.node import in_range, require
from tutti.model.trees.arrays import Trees
from tutti.model.trees.node_table import CATEGORY, MISSING_LEFT

MAX_LEVEL, MAX_SET_WORDS = 2**24, 2**25


@dataclass(frozen=True, eq=False)
class NodeArrays:
    """The nodes of many trees, end to end, each tree's root first. Nothing in them is trusted."""

    sizes: Indices
    """How many nodes each tree has."""
    left: Indices
    """A child's number within its tree, or a negative number at a leaf."""
    right: Indices
    feature: Indices
    threshold: Vector
    """A value goes left if it is at most this."""
    missing_left: AnyArray
    values: Matrix
    """Shaped (nodes, outputs). Only leaves' rows are read."""
    levels_left: Mapping[int, Sequence[int]] = field(default_factory=dict)
    """For each node that splits a category, the levels that go left."""

    def to_trees(self) -> Trees:
        """Return the stored form, without the nodes that no root leads to."""
        arrays = self.left, self.right, self.feature, self.threshold, self.missing_left, self.values
        require({*map(len, arrays)} == {sum(self.sizes.tolist())}, "each node has all its fields")
        require(len(self.sizes) and self.sizes.min() > 0, "there are trees, each with a root")
        tree = np.repeat(np.arange(len(self.sizes)), self.sizes)
        roots = np.cumsum(self.sizes) - self.sizes
        nodes = self._parents_first(tree, roots)
        splits, leaves = nodes[self.left[nodes] >= 0], nodes[self.left[nodes] < 0]
        counts = np.bincount(tree[splits], minlength=len(roots))
        first_split = np.cumsum(counts) - counts
        link = np.zeros(len(tree), np.int64)
        link[splits] = np.arange(len(splits)) - first_split[tree[splits]]
        link[leaves] = ~(np.arange(len(leaves)) - first_split[tree[leaves]] - tree[leaves])

        category = np.isin(splits, list(self.levels_left))
        return LinkedTrees(
            counts,
            self.feature[splits],
            np.where(category, np.cumsum(category) - 1, self.threshold[splits]),
            category * CATEGORY + (self.missing_left[splits] != 0) * MISSING_LEFT,
            link[roots[tree[splits]] + self.left[splits]],
            link[roots[tree[splits]] + self.right[splits]],
            self.values[leaves],
            *_bit_sets([self.levels_left[node] for node in splits[category].tolist()]),
        ).to_trees()

    def _parents_first(self, tree: Indices, roots: Indices) -> Indices:
        """Return the reachable nodes, tree by tree, in breadth-first order."""
        depths, reached = [roots], len(roots)
        while len(parents := depths[-1][self.left[depths[-1]] >= 0]):
            children = np.column_stack([self.left[parents], self.right[parents]])
            owner = tree[parents, None]
            require(((children > 0) & (children < self.sizes[owner])).all(), "children exist")
            depths.append((roots[owner] + children).ravel())
            reached += children.size
            require(reached <= len(tree), "each node has one parent")
        nodes = np.concatenate(depths)
        require(np.bincount(nodes).max() == 1, "each node has one parent")
        return nodes[np.argsort(tree[nodes], kind="stable")]


def integers(values: object) -> Indices:
    """Return a file's list of whole numbers as an array. `np.array` alone would round others."""
    array = np.asarray(values)
    require(array.ndim == 1 and (array.dtype.kind in "iub" or not len(array)), "indices are whole")
    return array.astype(np.int64)


def float32_threshold(threshold: AnyArray) -> Vector:
    """Return the largest float64 that is at most `threshold` once it is rounded to float32.

    Most libraries round each input before they compare it. This gives the same side without that.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        nearest = threshold.astype(np.float32)
        below = np.where(nearest > threshold, np.nextafter(nearest, np.float32(-np.inf)), nearest)
        middle = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
        return np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf))


def _bit_sets(sets: Sequence[Sequence[int]]) -> tuple[Indices, Uint64s]:
    levels = integers([level for each in sets for level in each])
    require(in_range(levels, MAX_LEVEL), "levels are in range")
    starts = np.cumsum([0, *(max(each, default=0) // 64 + 1 for each in sets)])
    require(starts[-1] <= MAX_SET_WORDS, "the sets of levels have a plausible size")
    words = np.zeros(starts[-1], np.uint64)
    first_word = np.repeat(starts[:-1], integers([len(each) for each in sets]))
    bits = np.uint64(1) << (levels % 64).astype(np.uint64)
    np.bitwise_or.at(words, first_word + levels // 64, bits)
    return starts, words
