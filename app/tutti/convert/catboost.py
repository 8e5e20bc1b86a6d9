"""Reads CatBoost's JSON model."""

import re
from typing import Any, NamedTuple

import numpy as np

from tutti.convert.converted import Converted, SourceColumn, unsupported
from tutti.convert.node_arrays import NodeArrays, float32_threshold, integers
from tutti.convert.predictors import Link, boosted_node_from
from tutti.errors import quoted
from tutti.model.node import require

LINKS: dict[str, Link] = {
    "RMSE": "identity",
    "MAE": "identity",
    "MAPE": "identity",
    "Quantile": "identity",
    "Expectile": "identity",
    "Huber": "identity",
    "LogCosh": "identity",
    "Lq": "identity",
    "Poisson": "exp",
    "Tweedie": "exp",
    "Logloss": "logistic",
    "CrossEntropy": "logistic",
    "MultiClass": "softmax",
}
# CatBoost writes a level's 32-bit hash now signed, now unsigned.
HASHES = 2**32


class _Split(NamedTuple):
    """A test of a number against a border, or of a category for one level."""

    column: int = 0
    border: float = 0.0
    missing_left: bool = False
    level: int | None = None


def read_catboost(document: dict[str, Any]) -> Converted:
    """Convert a model of symmetric or other trees, on numbers and one-hot categories."""
    info = document["model_info"]
    loss = info["params"]["loss_function"]["type"]
    if loss not in LINKS:
        raise unsupported(f"CatBoost's loss function {quoted(loss)}")
    features = _Features(document["features_info"])
    scale, bias = document["scale_and_bias"]
    base = np.array(bias, np.float64, ndmin=1)
    if "oblivious_trees" in document:
        trees = [_symmetric(tree, features, len(base)) for tree in document["oblivious_trees"]]
    else:
        trees = [_nested(tree, features, len(base)) for tree in document["trees"]]
    version = re.search(r"tags/v([\d.]+)", info.get("catboost_version_info", ""))
    threshold = info.get("binclass_probability_threshold")
    labels = info.get("class_params", {})
    return Converted(
        library="catboost",
        library_version=version[1] if version else "unknown",
        method=loss,
        columns=features.columns,
        node=boosted_node_from(_node_arrays(trees, float(scale)), LINKS[loss], base),
        classes=labels.get("class_names") or labels.get("class_to_label") or None,
        threshold=None if threshold is None else float(threshold),
    )


class _Features:
    """The model's inputs, which its splits number separately by type."""

    def __init__(self, info: dict[str, Any]) -> None:
        if info.get("ctrs"):
            raise unsupported(
                "CatBoost's category statistics (CTRs)",
                "Fit it with one_hot_max_size above each category's number of levels.",
            )
        if info.get("text_features") or info.get("embedding_features"):
            raise unsupported("CatBoost's text and embedding features")
        self._numbers = {each["feature_index"]: each for each in info.get("float_features", ())}
        self._categories = {c["feature_index"]: c for c in info.get("categorical_features", ())}
        texts = {each["hash"] % HASHES: each["value"] for each in info.get("cat_features_hash", ())}
        inputs = [*self._numbers.values(), *self._categories.values()]
        by_place = {each["flat_feature_index"]: each for each in inputs}
        self.columns = [_column(by_place[at], at, texts) for at in range(len(inputs))]

    def split(self, split: dict[str, Any]) -> _Split:
        if split["split_type"] == "OneHotFeature":
            feature = self._categories[split["cat_feature_index"]]
            level = feature["values"].index(split["value"])
            return _Split(feature["flat_feature_index"], level=level)
        if split["split_type"] != "FloatFeature":
            raise unsupported(f"CatBoost's splits of the type {quoted(split['split_type'])}")
        feature = self._numbers[split["float_feature_index"]]
        missing_left = feature["nan_value_treatment"] != "AsTrue"
        return _Split(feature["flat_feature_index"], float(split["border"]), missing_left)


def _column(feature: dict[str, Any], place: int, texts: dict[int, str]) -> SourceColumn:
    name = feature.get("feature_id") or str(place)
    if "nan_value_treatment" in feature:
        return SourceColumn(name)
    hashes = [value % HASHES for value in feature.get("values", ())]
    if not all(each in texts for each in hashes):
        raise unsupported(
            f"the levels of {quoted(name)}, of which this CatBoost model holds only hashes",
            "Import the file from save_model(path, format='json', pool=training_pool).",
        )
    # The file lists all categories' levels together, so each takes them all, its own first.
    return SourceColumn(name, tuple(texts[each] for each in dict.fromkeys([*hashes, *texts])))


class _Tree(NamedTuple):
    """One tree's nodes. A row that passes a split's test goes to the second child."""

    splits: list[_Split]
    first_child: list[int]
    """The second follows it. It is -1 at a leaf."""
    values: Any


def _symmetric(tree: dict[str, Any], features: _Features, margins: int) -> _Tree:
    """Expand a tree with one split for each depth. Its first split is a leaf's lowest bit."""
    splits = [features.split(split) for split in reversed(tree["splits"] or ())]
    leaves = np.array(tree["leaf_values"], np.float64).reshape(-1, margins)
    require(len(leaves) == 2 ** len(splits), "each leaf has values")
    inner = [split for depth, split in enumerate(splits) for split in [split] * 2**depth]
    return _Tree(
        inner + [_Split()] * len(leaves),
        [*range(1, 2 * len(inner), 2)] + [-1] * len(leaves),
        np.vstack([np.zeros((len(inner), margins)), leaves]),
    )


def _nested(root: dict[str, Any], features: _Features, margins: int) -> _Tree:
    tree, nodes = _Tree([], [], []), [root]
    for node in nodes:
        inner = "split" in node
        tree.splits.append(features.split(node["split"]) if inner else _Split())
        tree.first_child.append(len(nodes) if inner else -1)
        tree.values.append(np.zeros(margins) if inner else np.reshape(node["value"], margins))
        nodes.extend((node["left"], node["right"]) if inner else ())
    return tree


def _node_arrays(trees: list[_Tree], scale: float) -> NodeArrays:
    splits = [split for tree in trees for split in tree.splits]
    first = integers([child for tree in trees for child in tree.first_child])
    # A set's levels go left, so a category's children change places.
    mirrored = np.array([split.level is not None for split in splits])
    return NodeArrays(
        integers([len(tree.splits) for tree in trees]),
        first + mirrored,
        first + ~mirrored,
        integers([split.column for split in splits]),
        float32_threshold(np.array([split.border for split in splits], np.float32)),
        np.array([split.missing_left for split in splits]),
        np.concatenate([tree.values for tree in trees], dtype=np.float64) * scale,
        {at: [split.level] for at, split in enumerate(splits) if split.level is not None},
    )
