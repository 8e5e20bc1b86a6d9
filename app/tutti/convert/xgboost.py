"""Reads XGBoost's model document, which its JSON and UBJSON files both hold."""

import json
from itertools import pairwise
from typing import Any

import numpy as np

from tutti.arrays import Matrix, Vector
from tutti.convert.converted import Converted, SourceColumn, codes_note, unsupported
from tutti.convert.node_arrays import NodeArrays, float32_threshold, integers
from tutti.convert.predictors import Link, boosted_node_from, linear_node
from tutti.errors import quoted
from tutti.model.node import require
from tutti.spec.base import Label

LINKS: dict[str, Link] = {
    "reg:squarederror": "identity",
    "reg:linear": "identity",
    "reg:squaredlogerror": "identity",
    "reg:pseudohubererror": "identity",
    "reg:absoluteerror": "identity",
    "reg:quantileerror": "identity",
    "reg:logistic": "proportion",
    "reg:gamma": "exp",
    "reg:tweedie": "exp",
    "count:poisson": "exp",
    "binary:logistic": "logistic",
    "multi:softprob": "softmax",
    "multi:softmax": "softmax",
}
# A count costs the file a few bytes, however much memory it asks for.
MAX_DECLARED = 2**20


def read_xgboost(document: dict[str, Any]) -> Converted:
    """Convert a model of trees (`gbtree`, `dart`) or a linear one, up to its best iteration."""
    learner = document["learner"]
    booster, shape = learner["gradient_booster"], learner["learner_model_param"]
    objective = learner["objective"]["name"]
    if objective not in LINKS:
        raise unsupported(f"XGBoost's objective {quoted(objective)}")
    if int(shape.get("num_target", 1)) != 1:
        raise unsupported("a model with several targets", "Fit one model for each.")
    link, margins = LINKS[objective], max(1, int(shape["num_class"]))
    width = int(shape["num_feature"])
    require(max(width, margins) <= MAX_DECLARED, "its counts of features and classes are plausible")
    classifies = "classifier" in learner["attributes"].get("scikit_learn", "")
    base = _base_margins(shape["base_score"], link, margins)
    model = booster.get("gbtree", booster)["model"]
    columns, notes = _columns(learner, model, width)
    if booster["name"] == "gblinear":
        if np.ptp(base):
            # XGBoost 3.2 stores one for each class, but does not add them as its trees do.
            raise unsupported("gblinear's base scores for several classes", "Set base_score.")
        weights = _floats(model["weights"]).reshape(len(columns) + 1, margins)
        node = linear_node(weights[:-1], weights[-1] + base, link)
    else:
        best = learner["attributes"].get("best_iteration")
        order = _tree_order(model, margins, None if best is None else int(best) + 1)
        if len(order) < len(model["trees"]):
            notes += (f"Only the rounds up to the best iteration, {int(best)}, are used.",)
        scales = _floats(booster.get("weight_drop", [1.0] * len(model["trees"])))
        trees = [model["trees"][at] for at in order]
        node = boosted_node_from(_node_arrays(trees, scales[order]), link, base)
    return Converted(
        library="xgboost",
        library_version=".".join(map(str, document["version"])),
        method=objective,
        columns=columns,
        node=node,
        classes=[0, 1] if classifies and margins == 1 else None,
        notes=notes,
    )


def _floats(values: Any) -> Vector:
    """Return float32 numbers exactly, which JSON holds as their shortest decimals."""
    return np.array(values, np.float32).astype(np.float64)


def _base_margins(base_score: str, link: Link, margins: int) -> Vector:
    """Return the initial margins. Except under softmax, the file holds them as predictions."""
    score = np.broadcast_to(_floats(json.loads(base_score)), margins)
    if link in ("logistic", "proportion"):
        return np.log(score / (1 - score))
    return np.log(score) if link == "exp" else score


def _columns(
    learner: dict[str, Any], model: dict[str, Any], count: int
) -> tuple[list[SourceColumn], tuple[str, ...]]:
    names = learner.get("feature_names") or [f"f{at}" for at in range(count)]
    require(len(names) == count, "each feature has a name")
    stored = model.get("cats", {}).get("enc") or [{"values": []}] * count
    columns = [SourceColumn(n, _levels(n, each)) for n, each in zip(names, stored, strict=True)]
    types = zip(columns, learner.get("feature_types", ()), strict=False)
    return columns, codes_note([c.name for c, kind in types if kind == "c" and c.levels is None])


def _levels(name: str, stored: dict[str, Any]) -> tuple[Label, ...] | None:
    """Return the levels that XGBoost 3.1 and later store: integers, or bytes with offsets."""
    if "offsets" not in stored:
        return tuple(stored["values"]) or None
    if not all(0 <= byte < 128 for byte in stored["values"]):
        # It counts characters where it means bytes, so such levels are stored cut and shifted.
        raise unsupported(
            f"the levels of {quoted(name)}, since XGBoost does not store text beyond ASCII whole",
            "Fit it on ASCII levels, or behind an encoder in a scikit-learn pipeline.",
        )
    text = bytes(stored["values"]).decode()
    return tuple(text[start:stop] for start, stop in pairwise(stored["offsets"])) or None


def _tree_order(model: dict[str, Any], margins: int, rounds: int | None) -> list[int]:
    """Return the trees of the first `rounds` rounds, ordered so that the margins take turns."""
    trees, shape = model["trees"], model["gbtree_model_param"]
    require(len(trees) == len(model["tree_info"]) == int(shape["num_trees"]), "all trees are there")
    groups = margins // max(1, int(trees[0]["tree_param"]["size_leaf_vector"]))
    require(rounds is None or rounds > 0, "the best iteration exists")
    count = None if rounds is None else rounds * groups * int(shape.get("num_parallel_tree", 1))
    group = integers(model["tree_info"][:count])
    order = np.argsort(group, kind="stable").reshape(groups, -1).T
    require((group[order] == np.arange(groups)).all(), "every round is whole")
    return [int(at) for at in order.ravel()]


def _node_arrays(trees: list[dict[str, Any]], scales: Vector) -> NodeArrays:
    def joined(name: str) -> list[Any]:
        require(all(len(tree[name]) == len(tree["left_children"]) for tree in trees), "nodes match")
        return [value for tree in trees for value in tree[name]]

    sizes = integers([len(tree["left_children"]) for tree in trees])
    left, right = integers(joined("left_children")), integers(joined("right_children"))
    sets = {
        root + node: tree["categories"][start : start + size]
        for root, tree in zip((np.cumsum(sizes) - sizes).tolist(), trees, strict=True)
        if "categories_nodes" in tree
        for node, start, size in zip(
            tree["categories_nodes"],
            tree["categories_segments"],
            tree["categories_sizes"],
            strict=True,
        )
    }
    # XGBoost sends a set's levels right, so those splits are mirrored.
    mirrored = np.isin(np.arange(len(left)), list(sets)) & (left >= 0)
    # It sends a number left if it is strictly less.
    at_most = np.nextafter(np.array(joined("split_conditions"), np.float32), np.float32(-np.inf))
    return NodeArrays(
        sizes,
        np.where(mirrored, right, left),
        np.where(mirrored, left, right),
        integers(joined("split_indices")),
        float32_threshold(at_most),
        (integers(joined("default_left")) != 0) ^ mirrored,
        np.concatenate([_values(tree) * scale for tree, scale in zip(trees, scales, strict=True)]),
        sets,
    )


def _values(tree: dict[str, Any]) -> Matrix:
    """Return a row of values for each node, which means nothing at a split."""
    width = int(tree["tree_param"]["size_leaf_vector"])
    if width <= 1:
        return _floats(tree["split_conditions"])[:, None]
    if "leaf_weights" not in tree:
        return _floats(tree["base_weights"]).reshape(-1, width)
    # From 3.2 on, a leaf's right child is its row in `leaf_weights`.
    rows = np.where(integers(tree["left_children"]) < 0, integers(tree["right_children"]), 0)
    return _floats(tree["leaf_weights"]).reshape(-1, width)[rows]
