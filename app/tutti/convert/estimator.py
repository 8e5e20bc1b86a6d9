"""Reads the document that `tutti.client.estimators` writes for a fitted estimator."""

from base64 import b64decode
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from tutti.arrays import AnyArray
from tutti.convert.converted import Converted, SourceColumn, unsupported
from tutti.convert.node_arrays import NodeArrays, float32_threshold, integers
from tutti.convert.predictors import Link, boosted_node_from, linear_node
from tutti.errors import quoted
from tutti.model.column_transforms import Step, Transform
from tutti.model.node import Node, in_range, require
from tutti.model.trees.forest import Forest

FORMAT = 1


def read_estimator(document: dict[str, Any], read_file: Callable[[bytes], Converted]) -> Converted:
    """Convert an estimator. `read_file` converts a booster, which comes as its library's file."""
    if (found := document["tutti_estimator"]) != FORMAT:
        raise unsupported(f"an estimator in format {quoted(found)}", "Upgrade the service.")
    predictor = document["predictor"]
    if "file" in predictor:
        converted = _with_missing(read_file(predictor["file"].encode()), predictor.get("missing"))
    else:
        converted = Converted(
            library="scikit-learn",
            library_version="",
            method=predictor["class"],
            columns=[SourceColumn("")] * len(document["features"]),
            node=_node(predictor),
        )
    if "features" in document:
        converted = _behind_preprocessing(converted, document)
    classes = document["classes"] or converted.classes
    return replace(converted, library_version=document["library_version"], classes=classes)


def _with_missing(converted: Converted, missing: float | None) -> Converted:
    """Apply XGBoost's `missing`, a number that stands for a missing value. No file holds it."""
    if missing is None:
        return converted
    steps = (Step("replace", keys=(missing,), values=(np.nan,)),)
    columns = enumerate(converted.columns)
    return replace(
        converted, transforms=[Transform(at, () if c.levels else steps) for at, c in columns]
    )


def _behind_preprocessing(inner: Converted, document: dict[str, Any]) -> Converted:
    """Feed `inner` with the features that a pipeline computes from its own columns."""
    if any(column.levels is not None for column in inner.columns):
        raise unsupported(
            "a pipeline that passes categories on to a booster", "Put an encoder before it."
        )
    outer = TypeAdapter(list[Transform]).validate_python(document["features"])
    require(len(outer) == len(inner.columns), "the pipeline gives the estimator's features")
    own = inner.transforms or [Transform(at) for at in range(len(outer))]
    columns = TypeAdapter(list[SourceColumn]).validate_python(document["columns"])
    require(in_range(integers([each.source for each in outer]), len(columns)), "columns exist")
    transforms = [replace(outer[d.source], steps=outer[d.source].steps + d.steps) for d in own]
    return replace(inner, columns=columns, transforms=transforms, unseen_is_missing=False, notes=())


def _node(predictor: dict[str, Any]) -> Node:
    if "link" not in predictor:
        trees = _node_arrays(predictor).to_trees()
        return Forest(np.full(len(trees), 1 / len(trees)), "average", trees)
    link: Link = TypeAdapter(Link).validate_python(predictor["link"])
    base = _array(predictor["base"])
    if "weights" in predictor:
        return linear_node(_array(predictor["weights"]).reshape(-1, len(base)), base, link)
    return boosted_node_from(_node_arrays(predictor), link, base)


def _node_arrays(predictor: dict[str, Any]) -> NodeArrays:
    sizes, left, right, feature, missing_left = (
        integers(_array(predictor[name], "<i4"))
        for name in ("sizes", "left", "right", "feature", "missing_left")
    )
    threshold = _array(predictor["threshold"])
    return NodeArrays(
        sizes,
        left,
        right,
        feature,
        float32_threshold(threshold) if predictor["float32"] else threshold,
        missing_left,
        _array(predictor["values"]).reshape(len(left), -1),
        dict(predictor["levels_left"]),
    )


def _array(text: str, dtype: str = "<f8") -> AnyArray:
    return np.frombuffer(b64decode(text, validate=True), dtype).copy()
