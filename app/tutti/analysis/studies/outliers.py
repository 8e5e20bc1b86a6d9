"""Rows that lie far from their own class, by forest proximity.

Two rows are near when many trees put them in one leaf. The table of all pairs is never built:
counting each leaf's classes gives every row's nearness to its class, and only the listed rows are
compared with the rest. A tree isolates a mislabelled row that it learned from, so each row is
judged by the trees that left it out.
"""

import numpy as np

from tutti.arrays import AnyArray, Indices, Mask, Vector
from tutti.errors import Code, TuttiError
from tutti.model.trees import leaf_indices
from tutti.model.trees.forest import Forest
from tutti.schemas.analyses import Neighbour, Outlier, Outliers, OutliersRequest
from tutti.spec.base import Label
from tutti.spec.ensembles import Spec
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.fit import fit


def outliers(
    request: OutliersRequest,
    spec: Spec,
    data: TrainingSet,
    context: FitContext,
    numbers: Indices,
    notes: list[str],
) -> Outliers:
    """`numbers` are the dataset's numbers for the sample's rows."""
    fitted = fit(spec, data, context)
    if not isinstance(fitted.node, Forest) or fitted.bags is None:
        detail = "No column varies among the rows with a target, so none can stand out."
        raise TuttiError(Code.INVALID_REQUEST, f"{detail} Name others in 'features'.", "/features")
    ends = leaf_indices(fitted.node.trees, data.full_x)
    left_out = fitted.bags.out_of_bag(np.arange(len(data)))
    scores = _within_class(_own_class_share(ends, left_out, data.labels), data.labels)

    def label(at: int) -> Label:
        return data.table.classes[int(data.labels[at])]

    found = []
    for at in np.argsort(-scores, stable=True)[: request.limit]:
        nearest = [
            Neighbour(row=numbers[other], label=label(other), proximity=proximity)
            for other, proximity in _nearest(ends, left_out[:, at], at, request.neighbours)
        ]
        found.append(Outlier(row=numbers[at], label=label(at), score=scores[at], nearest=nearest))
    return Outliers(outliers=found, rows=len(data), notes=notes)


def _own_class_share(ends: AnyArray, left_out: Mask, labels: Indices) -> Vector:
    """How much of each row's proximity goes to its own class. NaN where no tree left it out."""
    total = np.zeros(len(labels))
    for nodes, judged in zip(ends.T, left_out, strict=True):
        leaf = (nodes - nodes.min()).astype(np.int64)
        _, kin, kin_counts = np.unique(
            leaf * (labels.max() + 1) + labels, return_inverse=True, return_counts=True
        )
        total += judged * (kin_counts[kin] - 1) / np.maximum(np.bincount(leaf)[leaf] - 1, 1)
    judges = left_out.sum(axis=0)
    return total / np.where(judges > 0, judges, np.nan)


def _within_class(shares: Vector, labels: Indices) -> Vector:
    """Measure against what is usual in the class, or a rare class would fill the list."""
    known = ~np.isnan(shares)
    usual = np.bincount(labels, np.nan_to_num(shares)) / np.maximum(np.bincount(labels, known), 1)
    ratios = np.divide(
        shares, usual[labels], out=np.ones(len(labels)), where=known & (usual[labels] > 0)
    )
    scores: Vector = np.maximum(1 - ratios, 0)
    return scores


def _nearest(ends: AnyArray, judges: Mask, at: int, count: int) -> list[tuple[int, float]]:
    shared = np.count_nonzero(ends == np.where(judges, ends[at], -1), axis=1)
    shared[at] = 0
    met = np.flatnonzero(shared)
    nearest = met[np.argsort(-shared[met], stable=True)[:count]]
    return [(other, shared[other] / judges.sum()) for other in nearest.tolist()]
