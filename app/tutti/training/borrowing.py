"""Other people's work as members: a column of predictions, or a version that is trained already."""

from dataclasses import dataclass

import numpy as np

from tutti.arrays import Mask
from tutti.encoding import Encoder
from tutti.plan.borrowing import borrowing_key
from tutti.plan.given import GivenColumns
from tutti.runtime.calibration import Tilted
from tutti.runtime.given import GivenLabel, GivenProbabilities, GivenValue
from tutti.runtime.model import Model
from tutti.runtime.node import Node
from tutti.runtime.wiring import Chain, Select
from tutti.spec.ensembles import ColumnMember, Spec, VersionMember, walk
from tutti.training.sample import Fitted, Sample


@dataclass(frozen=True, eq=False)
class Borrowed:
    """What a member reads: the features of `encoder`, which start at `offset` in the matrix."""

    source: GivenColumns | Model
    offset: int
    unseen: Mask | None = None
    """For a version, which of the problem's rows it was not fitted on."""

    @property
    def encoder(self) -> Encoder:
        return self.source.encoder


def fit_borrowing(spec: ColumnMember | VersionMember, sample: Sample) -> Fitted:
    borrowed = sample.problem.borrowed[borrowing_key(spec)]
    source, offset = borrowed.source, borrowed.offset
    if isinstance(source, Model):
        return Fitted(_copied(source, offset), spec)
    return Fitted(_given(source, offset, sample), spec)


def unseen_by_versions(spec: Spec, sample: Sample) -> Mask:
    unseen = np.ones(len(sample), np.bool_)
    for _, inner in walk(spec):
        if isinstance(inner, VersionMember):
            by_this_one = sample.problem.borrowed[borrowing_key(inner)].unseen
            assert by_this_one is not None
            unseen &= by_this_one[sample.rows]
    return unseen


def _copied(model: Model, offset: int) -> Node:
    root = model.root
    if model.threshold is not None and model.positive is not None:
        threshold = float(np.clip(model.threshold, 1e-12, 1 - 1e-12))
        tilt = np.full(2, threshold)
        tilt[model.positive] = 1 - threshold
        root = Tilted(root, tilt)
    return Chain(Select(offset + np.arange(len(model.encoder.features))), root)


def _given(given: GivenColumns, offset: int, sample: Sample) -> Node:
    guess = sample.mean_outputs()
    if not sample.classifies:
        return GivenValue(offset, float(guess[0]))
    if given.labels:
        cells, labels = zip(*given.labels.items(), strict=True)
        return GivenLabel(offset, np.array(cells, np.float64), np.array(labels), guess)
    read = [feature.column for feature in given.encoder.features]
    columns = offset + np.array([read.index(name) for name in given.names])
    return GivenProbabilities(columns, given.names, given.only, guess)
