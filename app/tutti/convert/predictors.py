"""Nodes that sum margins, over trees or over features, and apply an objective's inverse link."""

from dataclasses import replace
from typing import Literal

import numpy as np

from tutti.arrays import Matrix, Vector
from tutti.convert.node_arrays import NodeArrays
from tutti.model.column_transforms import ColumnTransforms, Step, Transform
from tutti.model.learners.layer import Layer
from tutti.model.learners.network import DenseNetwork
from tutti.model.learners.preprocessor import Preprocessor
from tutti.model.node import Node, require
from tutti.model.outputs import OutputScaler
from tutti.model.structural import Pipeline, SelectColumns
from tutti.model.trees.arrays import Trees
from tutti.model.trees.boosted import BoostedTrees

Link = Literal["identity", "exp", "logistic", "softmax", "proportion"]
"""`logistic` gives two classes' probabilities, and `proportion` the second as a regression."""

_SECOND = SelectColumns(np.ones(1, np.int64))


def boosted_node(trees: Trees, link: Link, margins: int) -> Node:
    """Return the node for trees that take turns at `margins` margins, or each hold them all."""
    _check_margins(link, margins)
    if link == "proportion":
        return Pipeline(boosted_node(trees, "logistic", margins), _SECOND)
    outputs = 2 if link == "logistic" else margins
    return BoostedTrees(trees, 0.0, link, np.arange(outputs), outputs)


def boosted_node_from(arrays: NodeArrays, link: Link, base: Vector) -> Node:
    """Return `boosted_node`, with the initial margins `base` added to the first round's leaves."""
    values = arrays.values.copy()
    first_round = base.reshape(-1, values.shape[1])
    added = np.repeat(first_round, arrays.sizes[: len(first_round)].clip(0, len(values)), axis=0)
    values[: len(added)] += added
    return boosted_node(replace(arrays, values=values).to_trees(), link, len(base))


def linear_node(weights: Matrix, bias: Vector, link: Link) -> Node:
    """Return the node for `x @ weights + bias`, where a missing value adds nothing."""
    _check_margins(link, len(bias))
    require(np.isfinite(weights).all() and np.isfinite(bias).all(), "coefficients are numbers")
    if link == "proportion":
        return Pipeline(linear_node(weights, bias, "logistic"), _SECOND)
    if link == "exp":
        exp = ColumnTransforms.of(["margin"], [Transform(0, (Step("exp"),))])
        return Pipeline(linear_node(weights, bias, "identity"), exp)
    if link == "logistic":
        weights, bias = np.hstack([np.zeros_like(weights), weights]), np.append(0.0, bias)
    zeros, none = np.zeros(len(weights)), np.zeros(0, np.int64)
    unscaled = Preprocessor(
        np.arange(len(weights)), zeros, zeros + 1, zeros, none, none, none, none, np.zeros((0, 2))
    )
    scaler = OutputScaler() if link == "identity" else None
    return DenseNetwork(unscaled, (), Layer(weights, bias), scaler)


def as_classifier(node: Node) -> Node:
    """Return a proportion's node as that of two classes, and any other node unchanged."""
    return node.before if isinstance(node, Pipeline) and node.after is _SECOND else node


def _check_margins(link: Link, margins: int) -> None:
    require(margins > 1 if link == "softmax" else margins == 1, "the margins suit the objective")
