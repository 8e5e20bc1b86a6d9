"""Reads trees from LightGBM's model text, which is far quicker to make than its JSON."""

import re

import numpy as np

from tutti.arrays import AnyArray, Indices, Uint64s, Vector
from tutti.convert.linked_trees import LinkedTrees
from tutti.model.trees.arrays import Trees
from tutti.model.trees.node_table import CATEGORY, MISSING_LEFT

# The bits of LightGBM's `decision_type`.
CATEGORICAL, DEFAULT_LEFT, LEARNT_NAN = 1, 2, 8
# LightGBM reads every value within this distance of zero as zero.
ZERO = float(np.float32(1e-35))


def read_trees(text: str, columns: Indices, scale: float) -> Trees:
    """Return the trees in `text`, with their leaf values multiplied by `scale`.

    `columns` gives each of LightGBM's features' column in our matrix.
    """
    splits = _field(text, "num_leaves", np.int64) - 1
    decision = _field(text, "decision_type", np.int64)
    threshold = _field(text, "threshold", np.float64)
    category = decision & CATEGORICAL > 0

    # NaN goes right at a category, and counts as zero in a column that had no missing values.
    nan_left = np.where(decision & LEARNT_NAN, decision & DEFAULT_LEFT > 0, threshold >= 0)
    flags = np.where(category, CATEGORY, nan_left * MISSING_LEFT)
    # Each category split has a set of its own, and they come in the order of the splits.
    threshold = np.where(category, np.cumsum(category) - 1, _clear_of_zero(threshold))
    return LinkedTrees(
        splits,
        columns[_field(text, "split_feature", np.int64)],
        threshold,
        flags,
        _field(text, "left_child", np.int64),
        _field(text, "right_child", np.int64),
        _field(text, "leaf_value", np.float64)[:, None] * scale,
        *_sets(text),
    ).to_trees()


def _field(text: str, name: str, dtype: type[np.generic]) -> AnyArray:
    """Return the numbers on the line `name` of every tree, end to end."""
    return np.fromstring(" ".join(re.findall(f"\n{name}=(.+)", text)), dtype, sep=" ")


def _clear_of_zero(threshold: Vector) -> Vector:
    """Move thresholds, so that all values which LightGBM reads as zero are on zero's side."""
    return np.where(
        threshold < 0, np.minimum(threshold, np.nextafter(-ZERO, -1)), np.maximum(threshold, ZERO)
    )


def _sets(text: str) -> tuple[Indices, Uint64s]:
    """Return the category sets' starts and 64-bit words.

    LightGBM's sets are runs of 32-bit words, whose bounds start again from 0 in each tree.
    """
    halves = _field(text, "cat_threshold", np.uint64)
    steps = np.diff(_field(text, "cat_boundaries", np.int64))
    lengths = steps[steps > 0]
    set_starts = np.append(0, np.cumsum((lengths + 1) // 2))
    padded = np.insert(halves, np.cumsum(lengths)[lengths % 2 == 1], 0)
    return set_starts, padded[0::2] | padded[1::2] << np.uint64(32)
