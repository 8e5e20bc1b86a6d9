"""External members: a column of predictions, or a version that is trained already."""

from collections.abc import Sequence

import numpy as np

from tutti.model.calibration import Thresholded
from tutti.model.ensembles.external_members import (
    ExternalLabel,
    ExternalProbabilities,
    ExternalValue,
)
from tutti.model.model import Model
from tutti.model.node import Node
from tutti.model.structural import Pipeline, SelectColumns
from tutti.planning.column_members import PredictionColumns
from tutti.planning.external_members import external_key
from tutti.spec.base import Label
from tutti.spec.external import ColumnMember, VersionMember
from tutti.spec.labels import class_order
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted


def fit_external(
    spec: ColumnMember | VersionMember, data: TrainingSet, context: FitContext
) -> Fitted:
    """Return a node that reads the member's predictions. Nothing is learned but a fallback."""
    external = data.table.external[external_key(spec)]
    source, offset = external.source, external.offset
    if isinstance(source, Model):
        return Fitted(_version_node(source, offset, data.table.classes), spec)
    return Fitted(_column_node(source, offset, data), spec)


def _version_node(model: Model, offset: int, classes: Sequence[Label]) -> Node:
    """Return the version's node, with its threshold, reading its own features from `offset` on."""
    root, order = model.root, class_order(model.card.classes or [], classes) or []
    if order != sorted(order):
        root = Pipeline(root, SelectColumns(np.array(order)))
    if model.threshold is not None and model.positive is not None:
        threshold = float(np.clip(model.threshold, 1e-12, 1 - 1e-12))
        weights = np.full(2, threshold)
        weights[order.index(model.positive)] = 1 - threshold
        root = Thresholded(root, weights)
    return Pipeline(SelectColumns(offset + np.arange(len(model.encoder.features))), root)


def _column_node(source: PredictionColumns, offset: int, data: TrainingSet) -> Node:
    """Return a node that reads the column, and predicts the mean where a value is missing."""
    fallback = data.mean_outputs()
    if not data.classifies:
        return ExternalValue(offset, float(fallback[0]))
    if source.labels:
        cells, labels = zip(*source.labels.items(), strict=True)
        return ExternalLabel(offset, np.array(cells, np.float64), np.array(labels), fallback)
    read = [feature.column for feature in source.encoder.features]
    columns = offset + np.array([read.index(name) for name in source.names])
    return ExternalProbabilities(columns, source.names, source.probability_of, fallback)
