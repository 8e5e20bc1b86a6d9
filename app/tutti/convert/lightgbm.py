"""Reads LightGBM's model text."""

import json
import re

import numpy as np

from tutti.arrays import AnyArray, Indices, Uint64s, Vector
from tutti.convert.converted import Converted, SourceColumn, codes_note, unsupported
from tutti.convert.linked_trees import LinkedTrees
from tutti.convert.predictors import Link, boosted_node
from tutti.errors import quoted
from tutti.model.column_transforms import Step, Transform
from tutti.model.node import in_range, require
from tutti.model.trees.arrays import Trees
from tutti.model.trees.node_table import CATEGORY, MISSING_LEFT

# The bits of LightGBM's `decision_type`.
CATEGORICAL, DEFAULT_LEFT, ZERO_IS_MISSING, LEARNT_NAN = 1, 2, 4, 8
# LightGBM reads every value within this distance of zero as zero.
ZERO = float(np.float32(1e-35))

LINKS: dict[str, Link] = {
    "regression": "identity",
    "regression_l1": "identity",
    "huber": "identity",
    "fair": "identity",
    "quantile": "identity",
    "mape": "identity",
    "poisson": "exp",
    "gamma": "exp",
    "tweedie": "exp",
    "binary": "logistic",
    "cross_entropy": "proportion",
    "multiclass": "softmax",
}


def read_lightgbm(text: str) -> Converted:
    """Convert a model file. LightGBM saves only the rounds up to the best iteration."""
    lines = text[: text.index("\nTree=")].split("\n")
    header = {name: value for name, _, value in (line.partition("=") for line in lines)}
    require("\nend of trees" in text and "\nend of parameters" in text, "it is complete")
    objective, *options = header.get("objective", "custom").split()
    if objective not in LINKS:
        raise unsupported(f"LightGBM's objective {quoted(objective)}")
    if "sqrt" in options:
        raise unsupported("LightGBM's reg_sqrt")
    if "\nis_linear=1" in text:
        raise unsupported("LightGBM's linear trees")
    margins, count = int(header["num_tree_per_iteration"]), len(header["tree_sizes"].split())
    scale = float(dict(option.split(":") for option in options).get("sigmoid", 1))
    scale /= count // margins if "average_output" in header else 1
    columns, notes = _columns(header, text)
    width = len(columns)
    trees = read_trees(text, width, scale)
    require(len(trees) == count, "all trees are there")
    transforms = None
    if trees.feature.max() >= width:
        as_missing = (Step("small_as_missing", ZERO),)
        transforms = [Transform(at, steps) for steps in ((), as_missing) for at in range(width)]
    return Converted(
        library="lightgbm",
        library_version=header["version"].removeprefix("v"),
        method=objective,
        columns=columns,
        transforms=transforms,
        node=boosted_node(trees, LINKS[objective], margins),
        notes=notes,
    )


def _columns(header: dict[str, str], text: str) -> tuple[list[SourceColumn], tuple[str, ...]]:
    """Give pandas' lists of levels to the categorical features. The file does not pair them."""
    names, ranges = header["feature_names"].split(" "), header["feature_infos"].split(" ")
    require(len(names) == len(ranges) == int(header["max_feature_idx"]) + 1, "features have names")
    declared = re.search(r"\n\[categorical_feature: ([\d,]+)\]", text)
    categories = {int(at) for at in declared[1].split(",")} if declared else set()
    codes = {at: each.split(":") for at, each in enumerate(ranges) if each[0] not in "[n"}
    categories |= codes.keys()
    stored = json.loads(text.partition("\npandas_categorical:")[2] or "null")
    if not stored:
        return [*map(SourceColumn, names)], codes_note([names[at] for at in sorted(categories)])
    levels = dict(zip(sorted(categories), map(tuple, stored), strict=False))
    if len(stored) != len(categories) or any(
        int(code) >= len(levels[at]) for at, each in codes.items() for code in each
    ):
        raise unsupported(
            "this LightGBM model's categories, as the file does not say whose levels are whose",
            "Fit it with exactly the columns of dtype 'category' as its categorical_feature.",
        )
    return [SourceColumn(name, levels.get(at)) for at, name in enumerate(names)], ()


def read_trees(text: str, width: int, scale: float) -> Trees:
    """Return the trees in `text`, with their leaf values multiplied by `scale`.

    A split that takes zero as missing reads `width` features further on, where the caller puts a
    copy with NaN for zero.
    """
    splits = _field(text, "num_leaves", np.int64) - 1
    decision = _field(text, "decision_type", np.int64)
    threshold = _field(text, "threshold", np.float64)
    feature = _field(text, "split_feature", np.int64)
    require(in_range(feature, width), "columns exist")
    require(len(decision) == len(threshold) == len(feature), "each split has all its fields")
    category = decision & CATEGORICAL > 0
    reads_copy = (decision & ZERO_IS_MISSING > 0) & ~category

    # NaN goes right at a category, and counts as zero in a column that had no missing values.
    has_default = decision & (LEARNT_NAN | ZERO_IS_MISSING)
    nan_left = np.where(has_default, decision & DEFAULT_LEFT > 0, threshold >= 0)
    flags = np.where(category, CATEGORY, nan_left * MISSING_LEFT)
    # Each category split has a set of its own, and they come in the order of the splits.
    threshold = np.where(category, np.cumsum(category) - 1, _clear_of_zero(threshold))
    return LinkedTrees(
        splits,
        feature + reads_copy * width,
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
    require(sum(lengths.tolist()) == len(halves), "the sets cover their words")
    set_starts = np.append(0, np.cumsum((lengths + 1) // 2))
    padded = np.insert(halves, np.cumsum(lengths)[lengths % 2 == 1], 0)
    return set_starts, padded[0::2] | padded[1::2] << np.uint64(32)
