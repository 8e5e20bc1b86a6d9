"""Score a plain bootstrap without folds: each row is judged by the members that left it out.

Those are about a third of all members, and so understate the ensemble. Enough extra members are
grown that each row is judged by as many as the published ensemble has.
"""

import math

import numpy as np

from tutti.runtime.node import Decision
from tutti.runtime.row_hashes import RowHashes
from tutti.spec.base import portion
from tutti.spec.ensembles import Bagging, walk
from tutti.spec.trees import ExtraTrees, RandomForest
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.evidence import Evidence, Witness
from tutti.training.fit import fit
from tutti.training.imbalance import is_tilted
from tutti.training.schedule import Schedule

Bagged = RandomForest | ExtraTrees | Bagging

FEWEST_MEMBERS = 10
SLICE_ROWS = 20_000
PROBED_ROWS, FEW_PATTERNS = 1_000, 50


def bags_can_score(spec: Bagged, data: TrainingSet, context: FitContext) -> bool:
    table = data.table
    # Only on folds can scoring stop at a deadline, which matters where predicting is the slow part.
    slow = any(part.traits.predict_cost == "dominant" for _, part in walk(spec))
    if slow and context.deadline < math.inf:
        return False
    plain = spec.bootstrap and not is_tilted(spec, data)
    rows_are_independent = table.groups is None and table.times is None
    enough = spec.n_estimators >= FEWEST_MEMBERS and bool(np.ptp(data.y))
    return plain and rows_are_independent and enough and _rows_vary(data)


def _rows_vary(data: TrainingSet) -> bool:
    """Among rows that look alike, leaving one out tips the answer against it and no other."""
    rows = data.rows[:: 1 + len(data) // PROBED_ROWS]
    x = data.table.x[np.ix_(rows, data.columns)]
    patterns = len(np.unique(RowHashes.of(x, np.zeros(len(x))).hashes))
    return patterns > min(FEW_PATTERNS, len(rows) / 2)


def fit_out_of_bag(spec: Bagged, schedule: Schedule, context: FitContext) -> Fitted:
    data, wanted = schedule.data, spec.n_estimators
    left_out = math.exp(-portion(spec.max_samples, len(data)) / len(data))
    grown = fit(spec.model_copy(update={"n_estimators": round(wanted / left_out)}), data, context)
    size = min(wanted, grown.node.size)
    witness = Witness(
        grown.node, np.arange(len(data)), schedule.held, grown.bags, grown.node.size / size
    )
    return Fitted(
        grown.node.first(size),
        grown.spec.model_copy(update={"n_estimators": size}),
        truncated=size < wanted,
        notes=grown.notes,
        evidence=_testimony(witness, schedule, context),
    )


def _testimony(witness: Witness, schedule: Schedule, context: FitContext) -> Evidence | None:
    """Rows that every member drew have no answer, and are left out."""
    data, held = schedule.data, schedule.held
    slices = np.array_split(held, min(len(held), context.threads + len(held) // SLICE_ROWS))
    answers = Decision.joined(
        context.map_in_threads(lambda rows: witness.decide(data.take(rows).full_x, rows), slices)
    )
    judged = np.isfinite(answers.outputs[:, 0])
    if not judged.any():
        return None
    return Evidence(held[judged], answers.take(judged), schedule.fold_of_held[judged], (witness,))
