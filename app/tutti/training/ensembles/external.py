"""Other people's work as members: a column of predictions, or a version that is trained already."""

import numpy as np

from tutti.arrays import Mask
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
from tutti.spec.ensembles import ColumnMember, Spec, VersionMember, walk
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted


def fit_external(
    spec: ColumnMember | VersionMember, data: TrainingSet, context: FitContext
) -> Fitted:
    borrowed = data.table.external[external_key(spec)]
    source, offset = borrowed.source, borrowed.offset
    if isinstance(source, Model):
        return Fitted(_copied(source, offset), spec)
    return Fitted(_given(source, offset, data), spec)


def unseen_by_versions(spec: Spec, data: TrainingSet) -> Mask:
    unseen = np.ones(len(data), np.bool_)
    for _, inner in walk(spec):
        if isinstance(inner, VersionMember):
            by_this_one = data.table.external[external_key(inner)].unseen
            assert by_this_one is not None
            unseen &= by_this_one[data.rows]
    return unseen


def _copied(model: Model, offset: int) -> Node:
    root = model.root
    if model.threshold is not None and model.positive is not None:
        threshold = float(np.clip(model.threshold, 1e-12, 1 - 1e-12))
        tilt = np.full(2, threshold)
        tilt[model.positive] = 1 - threshold
        root = Thresholded(root, tilt)
    return Pipeline(SelectColumns(offset + np.arange(len(model.encoder.features))), root)


def _given(given: PredictionColumns, offset: int, data: TrainingSet) -> Node:
    guess = data.mean_outputs()
    if not data.classifies:
        return ExternalValue(offset, float(guess[0]))
    if given.labels:
        cells, labels = zip(*given.labels.items(), strict=True)
        return ExternalLabel(offset, np.array(cells, np.float64), np.array(labels), guess)
    read = [feature.column for feature in given.encoder.features]
    columns = offset + np.array([read.index(name) for name in given.names])
    return ExternalProbabilities(columns, given.names, given.probability_of, guess)
