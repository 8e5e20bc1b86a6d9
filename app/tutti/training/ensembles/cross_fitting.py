"""Cross-fitting: score a combiner on out-of-fold predictions that it was not fitted on.

Weights chosen among enough noise fit that noise: scored on the rows that chose them, a blend of
useless members looks useful.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.model.node import Decision, Node
from tutti.training.core.context import FitContext
from tutti.training.core.out_of_fold import FoldModel, OutOfFold
from tutti.training.ensembles.members import FittedMember
from tutti.training.validation.cv_plan import CvPlan
from tutti.training.validation.splits import Fold, cross_fitting_folds

Combiner = Callable[[Sequence[Node]], Node]
"""Fitted weights or a fitted meta-learner: it joins member nodes into the ensemble."""


@dataclass(frozen=True, eq=False)
class _StoredPredictions(Node):
    """Stands in for a fold's member, so that the combiner runs without predicting anything again.

    The input has an extra last column: each row's index into `predictions`. An ensemble may pass
    its members any slice of the rows, so the index has to travel with them.
    """

    member: Node
    predictions: Decision

    def decide(self, x: Matrix) -> Decision:
        return self.predictions.take(x[:, -1].astype(np.int64))

    def predict(self, x: Matrix) -> Matrix:
        return self.decide(x).outputs

    @property
    def decision_weights(self) -> Vector | None:
        return self.member.decision_weights

    def validate(self, width: int) -> int:
        return self.member.validate(width - 1)


def cross_fit(
    cv: CvPlan,
    members: Sequence[FittedMember],
    fit_combiner: Callable[[Indices], Combiner],
    context: FitContext,
) -> OutOfFold | None:
    """Return the ensemble's out-of-fold predictions, or None if the rows cannot be split again.

    Each fold is predicted by a combiner that was fitted on the other folds. `fit_combiner` takes
    the indices into `cv.held_out` of the rows to fit on.
    """
    data, fold_ids = cv.held_out_data, cv.fold_ids
    folds = [np.flatnonzero(fold_ids == k) for k in range(len(cv.folds))]
    splits = cross_fitting_folds(data, folds, cv.seed)
    if not splits:
        return None

    def fit_and_predict(split: Fold) -> tuple[Decision, FoldModel]:
        fold = fold_ids[split.test[0]]
        nodes = [member.fold_nodes[fold] for member in members]
        combine = fit_combiner(split.train)
        stored = [
            _StoredPredictions(node, m.out_of_fold) for node, m in zip(nodes, members, strict=True)
        ]
        x = np.column_stack([data.take(split.test).full_x, split.test])
        fold_model = FoldModel(combine(nodes), cv.folds[fold].train, cv.held_out[split.test])
        return combine(stored).decide(x), fold_model

    predictions, fold_models = zip(*context.map_in_threads(fit_and_predict, splits), strict=True)
    at = np.concatenate([split.test for split in splits])
    order = np.argsort(at)
    return OutOfFold(
        cv.held_out[at[order]],
        Decision.concatenate(predictions).take(order),
        fold_ids[at[order]] - cv.warm_up_folds,
        fold_models,
        tuple(member.out_of_fold.take(at[order]) for member in members),
    )
