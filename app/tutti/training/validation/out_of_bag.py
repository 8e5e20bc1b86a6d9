"""Out-of-bag scoring: each row is predicted by the members whose bootstrap left it out.

Those are about a third of all members, and so understate the ensemble. Enough extra members are
grown that each row is predicted by as many as the published ensemble has.
"""

import math

import numpy as np

from tutti.model.node import Decision
from tutti.model.row_hashes import RowHashes
from tutti.spec.base import resolve_count
from tutti.spec.ensembles import Bagging, walk
from tutti.spec.trees import ExtraTrees, RandomForest
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.core.out_of_fold import FoldModel, OutOfFold
from tutti.training.features import derive
from tutti.training.fit import fit
from tutti.training.postprocess.imbalance import reweights_classes
from tutti.training.validation.cv_plan import CvPlan

Bagged = RandomForest | ExtraTrees | Bagging

MIN_MEMBERS = 10
SLICE_ROWS = 20_000
PROBED_ROWS, FEW_PATTERNS = 1_000, 50


def can_score_out_of_bag(spec: Bagged, data: TrainingSet, context: FitContext) -> bool:
    """Return whether out-of-bag predictions are fair here, and the user asked for no folds."""
    table = data.table
    if table.scheme.explicit:
        return False
    # Only on folds can scoring stop at a deadline, which matters where predicting is the slow part.
    slow = any(part.traits.predict_cost == "dominant" for _, part in walk(spec))
    if slow and context.deadline < math.inf:
        return False
    plain = spec.bootstrap and not reweights_classes(spec, data)
    rows_are_independent = table.groups is None and table.times is None
    enough = spec.n_estimators >= MIN_MEMBERS and bool(np.ptp(data.y))
    # Derived features carry the targets of the rows that a member left out.
    fair = plain and rows_are_independent and enough and _rows_vary(data)
    return fair and not derive(data).features


def _rows_vary(data: TrainingSet) -> bool:
    """Return whether there are many distinct rows.

    Among identical rows, leaving one out shifts the prediction against that very row.
    """
    rows = data.rows[:: 1 + len(data) // PROBED_ROWS]
    x = data.table.x[np.ix_(rows, data.columns)]
    patterns = len(np.unique(RowHashes.of(x, np.zeros(len(x))).hashes))
    return patterns > min(FEW_PATTERNS, len(rows) / 2)


def fit_out_of_bag(spec: Bagged, cv: CvPlan, context: FitContext) -> Fitted:
    """Fit a bagged ensemble once, with out-of-bag predictions for the rows that `cv` holds out."""
    data, wanted = cv.data, spec.n_estimators
    oob_share = math.exp(-resolve_count(spec.max_samples, len(data)) / len(data))
    grown = fit(spec.model_copy(update={"n_estimators": round(wanted / oob_share)}), data, context)
    size = min(wanted, grown.node.size)
    model = FoldModel(
        grown.node, np.arange(len(data)), cv.held_out, grown.bags, grown.node.size / size
    )
    return Fitted(
        grown.node.truncate(size),
        grown.spec.model_copy(update={"n_estimators": size}),
        truncated=size < wanted,
        notes=grown.notes,
        out_of_fold=_out_of_bag_predictions(model, cv, context),
    )


def _out_of_bag_predictions(model: FoldModel, cv: CvPlan, context: FitContext) -> OutOfFold | None:
    """Predict the held-out rows, leaving out those that every member drew."""
    data, held_out = cv.data, cv.held_out
    slices = np.array_split(
        held_out, min(len(held_out), context.threads + len(held_out) // SLICE_ROWS)
    )
    predictions = Decision.concatenate(
        context.map_in_threads(lambda rows: model.decide(data.take(rows).full_x, rows), slices)
    )
    predicted = np.isfinite(predictions.outputs[:, 0])
    if not predicted.any():
        return None
    return OutOfFold(
        held_out[predicted], predictions.take(predicted), cv.fold_ids[predicted], (model,)
    )
