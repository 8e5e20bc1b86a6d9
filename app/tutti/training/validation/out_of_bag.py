"""Score a plain bootstrap without folds: each row is judged by the members that left it out.

Those are about a third of all members, and so understate the ensemble. Enough extra members are
grown that each row is judged by as many as the published ensemble has.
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
from tutti.training.fit import fit
from tutti.training.postprocess.imbalance import reweights_classes
from tutti.training.validation.cv_plan import CvPlan

Bagged = RandomForest | ExtraTrees | Bagging

FEWEST_MEMBERS = 10
SLICE_ROWS = 20_000
PROBED_ROWS, FEW_PATTERNS = 1_000, 50


def can_score_out_of_bag(spec: Bagged, data: TrainingSet, context: FitContext) -> bool:
    table = data.table
    # Only on folds can scoring stop at a deadline, which matters where predicting is the slow part.
    slow = any(part.traits.predict_cost == "dominant" for _, part in walk(spec))
    if slow and context.deadline < math.inf:
        return False
    plain = spec.bootstrap and not reweights_classes(spec, data)
    rows_are_independent = table.groups is None and table.times is None
    enough = spec.n_estimators >= FEWEST_MEMBERS and bool(np.ptp(data.y))
    return plain and rows_are_independent and enough and _rows_vary(data)


def _rows_vary(data: TrainingSet) -> bool:
    """Among rows that look alike, leaving one out tips the answer against it and no other."""
    rows = data.rows[:: 1 + len(data) // PROBED_ROWS]
    x = data.table.x[np.ix_(rows, data.columns)]
    patterns = len(np.unique(RowHashes.of(x, np.zeros(len(x))).hashes))
    return patterns > min(FEW_PATTERNS, len(rows) / 2)


def fit_out_of_bag(spec: Bagged, schedule: CvPlan, context: FitContext) -> Fitted:
    data, wanted = schedule.data, spec.n_estimators
    left_out = math.exp(-resolve_count(spec.max_samples, len(data)) / len(data))
    grown = fit(spec.model_copy(update={"n_estimators": round(wanted / left_out)}), data, context)
    size = min(wanted, grown.node.size)
    witness = FoldModel(
        grown.node, np.arange(len(data)), schedule.held_out, grown.bags, grown.node.size / size
    )
    return Fitted(
        grown.node.truncate(size),
        grown.spec.model_copy(update={"n_estimators": size}),
        truncated=size < wanted,
        notes=grown.notes,
        out_of_fold=_testimony(witness, schedule, context),
    )


def _testimony(witness: FoldModel, schedule: CvPlan, context: FitContext) -> OutOfFold | None:
    """Rows that every member drew have no answer, and are left out."""
    data, held = schedule.data, schedule.held_out
    slices = np.array_split(held, min(len(held), context.threads + len(held) // SLICE_ROWS))
    answers = Decision.concatenate(
        context.map_in_threads(lambda rows: witness.decide(data.take(rows).full_x, rows), slices)
    )
    judged = np.isfinite(answers.outputs[:, 0])
    if not judged.any():
        return None
    return OutOfFold(held[judged], answers.take(judged), schedule.fold_ids[judged], (witness,))
