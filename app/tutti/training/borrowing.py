"""Other people's work as members: a column of predictions, or a version that is trained already."""

import numpy as np

from tutti.arrays import Mask
from tutti.plan.borrowing import borrowing_key
from tutti.plan.given import GivenColumns
from tutti.runtime.calibration import Tilted
from tutti.runtime.given import GivenLabel, GivenProbabilities, GivenValue
from tutti.runtime.model import Model
from tutti.runtime.node import Node
from tutti.runtime.wiring import Chain, Select
from tutti.spec.ensembles import ColumnMember, Spec, VersionMember, walk
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted


def fit_borrowing(
    spec: ColumnMember | VersionMember, data: TrainingSet, context: FitContext
) -> Fitted:
    borrowed = data.table.external[borrowing_key(spec)]
    source, offset = borrowed.source, borrowed.offset
    if isinstance(source, Model):
        return Fitted(_copied(source, offset), spec)
    return Fitted(_given(source, offset, data), spec)


def unseen_by_versions(spec: Spec, data: TrainingSet) -> Mask:
    unseen = np.ones(len(data), np.bool_)
    for _, inner in walk(spec):
        if isinstance(inner, VersionMember):
            by_this_one = data.table.external[borrowing_key(inner)].unseen
            assert by_this_one is not None
            unseen &= by_this_one[data.rows]
    return unseen


def _copied(model: Model, offset: int) -> Node:
    root = model.root
    if model.threshold is not None and model.positive is not None:
        threshold = float(np.clip(model.threshold, 1e-12, 1 - 1e-12))
        tilt = np.full(2, threshold)
        tilt[model.positive] = 1 - threshold
        root = Tilted(root, tilt)
    return Chain(Select(offset + np.arange(len(model.encoder.features))), root)


def _given(given: GivenColumns, offset: int, data: TrainingSet) -> Node:
    guess = data.mean_outputs()
    if not data.classifies:
        return GivenValue(offset, float(guess[0]))
    if given.labels:
        cells, labels = zip(*given.labels.items(), strict=True)
        return GivenLabel(offset, np.array(cells, np.float64), np.array(labels), guess)
    read = [feature.column for feature in given.encoder.features]
    columns = offset + np.array([read.index(name) for name in given.names])
    return GivenProbabilities(columns, given.names, given.only, guess)
