"""Find rows that lie far from their own class, by random forest proximity (Breiman).

Two rows are near when many trees put them in one leaf. The matrix of all pairs is never built:
counting each leaf's classes gives every row's proximity to its class, and only the listed rows are
compared with the rest. A tree isolates a mislabelled row that it was fitted on, so only a row's
out-of-bag trees count for it.
"""

import numpy as np

from tutti.arrays import AnyArray, Indices, Mask, Vector
from tutti.errors import Code, TuttiError
from tutti.model.trees.forest import Forest
from tutti.model.trees.predictor import leaf_indices
from tutti.schemas.analyses import Neighbour, Outlier, Outliers, OutliersRequest
from tutti.spec.base import Label
from tutti.spec.ensembles import Spec
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.features import derive
from tutti.training.fit import fit


def outliers(
    request: OutliersRequest,
    spec: Spec,
    data: TrainingSet,
    context: FitContext,
    numbers: Indices,
    notes: list[str],
) -> Outliers:
    """Fit a forest, and return the most outlying rows with their nearest neighbours.

    `numbers` holds each row's number in the dataset.
    """
    data = derive(data).data
    fitted = fit(spec, data, context)
    if not isinstance(fitted.node, Forest) or fitted.bags is None:
        detail = "No column varies among the rows with a target, so none can stand out."
        raise TuttiError(Code.INVALID_REQUEST, f"{detail} Name others in 'features'.", "/features")
    leaves = leaf_indices(fitted.node.trees, data.full_x)
    out_of_bag = fitted.bags.out_of_bag(np.arange(len(data)))
    scores = _within_class(_own_class_share(leaves, out_of_bag, data.labels), data.labels)

    def label(at: int) -> Label:
        return data.table.classes[int(data.labels[at])]

    found = []
    for at in np.argsort(-scores, stable=True)[: request.limit]:
        nearest = [
            Neighbour(row=numbers[other], label=label(other), proximity=proximity)
            for other, proximity in _nearest(leaves, out_of_bag[:, at], at, request.neighbours)
        ]
        found.append(Outlier(row=numbers[at], label=label(at), score=scores[at], nearest=nearest))
    return Outliers(outliers=found, rows=len(data), notes=notes)


def _own_class_share(leaves: AnyArray, out_of_bag: Mask, labels: Indices) -> Vector:
    """Return the fraction of each row's proximity that is to its class. NaN if never out-of-bag."""
    total = np.zeros(len(labels))
    for nodes, held_out in zip(leaves.T, out_of_bag, strict=True):
        leaf = (nodes - nodes.min()).astype(np.int64)
        _, group, group_sizes = np.unique(
            leaf * (labels.max() + 1) + labels, return_inverse=True, return_counts=True
        )
        total += held_out * (group_sizes[group] - 1) / np.maximum(np.bincount(leaf)[leaf] - 1, 1)
    trees = out_of_bag.sum(axis=0)
    return total / np.where(trees > 0, trees, np.nan)


def _within_class(shares: Vector, labels: Indices) -> Vector:
    """Return outlier scores relative to the class's mean, or a rare class would fill the list."""
    known = ~np.isnan(shares)
    usual = np.bincount(labels, np.nan_to_num(shares)) / np.maximum(np.bincount(labels, known), 1)
    ratios = np.divide(
        shares, usual[labels], out=np.ones(len(labels)), where=known & (usual[labels] > 0)
    )
    scores: Vector = np.maximum(1 - ratios, 0)
    return scores


def _nearest(leaves: AnyArray, trees: Mask, at: int, count: int) -> list[tuple[int, float]]:
    shared = np.count_nonzero(leaves == np.where(trees, leaves[at], -1), axis=1)
    shared[at] = 0
    neighbours = np.flatnonzero(shared)
    nearest = neighbours[np.argsort(-shared[neighbours], stable=True)[:count]]
    return [(other, shared[other] / trees.sum()) for other in nearest.tolist()]
