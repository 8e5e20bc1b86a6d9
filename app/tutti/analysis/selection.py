"""Select the columns that help whichever rows are drawn and whichever method is fitted.

In each round every method learns from a fresh half of the rows. A column earns a vote when
shuffling it in the other half raises the error by more than chance would.
"""

from dataclasses import replace

import numpy as np

from tutti.analysis.importance import (
    Columns,
    columns_of,
    permutation_importance,
    rows_for_every_column,
)
from tutti.analysis.marking import AnswerKey
from tutti.analysis.rounds import in_batches, split_or_refuse
from tutti.arrays import Indices
from tutti.plan.analyses import SELECTORS
from tutti.runtime.node import Node
from tutti.spec.analyses import ColumnStability, FeatureSelection, FeatureSelectionRequest
from tutti.spec.report import Importance
from tutti.training.fit import Trial
from tutti.training.sample import Sample

STANDARD_ERRORS = 2.0


def select_features(
    request: FeatureSelectionRequest, sample: Sample, notes: list[str]
) -> FeatureSelection:
    columns = columns_of(sample.problem.features)
    methods = list(dict.fromkeys(request.methods))
    reseeded = [replace(sample, seed=seed) for seed in sample.seeds(request.rounds)]
    halves = [(each, split_or_refuse(each, 0.5)) for each in reseeded]
    fits = [(method, each, fold) for each, fold in halves for method in methods]
    trials = (Trial(SELECTORS[method], each.take(fold.train)) for method, each, fold in fits)
    found: dict[str, dict[str, list[Importance]]] = {c: {m: [] for m in methods} for c in columns}
    outcomes = in_batches(trials, len(fits), sample)
    for (method, each, fold), outcome in zip(fits, outcomes, strict=True):
        for entry in _held_out_importance(outcome.fitted.node, each, fold.test, columns):
            found[entry.column][method].append(entry)
    ranked = sorted(
        (_stability(column, by_method) for column, by_method in found.items()),
        key=lambda entry: (-entry.stability, -entry.importance),
    )
    return FeatureSelection(
        selected=[entry.column for entry in ranked if entry.stability >= request.threshold],
        columns=ranked,
        rounds=request.rounds,
        notes=notes,
    )


def _held_out_importance(
    node: Node, sample: Sample, held_out: Indices, columns: Columns
) -> list[Importance]:
    x, rng = sample.problem.x, np.random.default_rng(sample.seed)
    rows = rows_for_every_column(columns, x.shape[1])
    key = AnswerKey.of_sample(sample).take(held_out).draw(rows, rng)
    own, donors = x[sample.rows[key.positions]], x[rng.choice(sample.rows, len(key))]
    return permutation_importance(lambda x, _: node.predict(x), own, donors, key, columns)


def _stability(column: str, by_method: dict[str, list[Importance]]) -> ColumnStability:
    votes = {
        method: float(np.mean([e.importance > STANDARD_ERRORS * e.standard_error for e in entries]))
        for method, entries in by_method.items()
    }
    return ColumnStability(
        column=column,
        stability=sum(votes.values()) / len(votes),
        by_method=votes,
        importance=np.mean([e.importance for entries in by_method.values() for e in entries]),
    )
