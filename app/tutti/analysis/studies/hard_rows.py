"""Find the rows that AdaBoost weighs most: the borderline, the unusual and the mislabelled."""

import numpy as np

from tutti.arrays import Indices
from tutti.schemas.analyses import HardRow, HardRows, HardRowsRequest
from tutti.spec.base import Label
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.ensembles.adaboost import adaboost_rounds


def hard_rows(
    request: HardRowsRequest,
    data: TrainingSet,
    context: FitContext,
    numbers: Indices,
    notes: list[str],
) -> HardRows:
    """Boost, and return the rows with the highest mean weight over the rounds.

    `numbers` holds each row's number in the dataset.
    """
    weights, losses, count = np.zeros(len(data)), np.zeros(len(data)), 0
    for count, boosted in enumerate(adaboost_rounds(request.ensemble, data, context), 1):
        weights += boosted.weights
        losses += boosted.losses
        context.report(count / request.ensemble.n_estimators)
    if count < request.ensemble.n_estimators:
        stop = "its base fitted every row, or did no better than chance"
        notes = [*notes, f"Boosting stopped after round {count}: {stop}."]

    def target(at: int) -> Label:
        return data.table.classes[data.labels[at]] if data.classifies else float(data.y[at])

    hardest = np.lexsort((-losses, -weights))[: request.limit]
    return HardRows(
        hardest=[
            HardRow(
                row=numbers[at],
                target=target(at),
                weight=weights[at] / weights.mean(),
                missed=losses[at] / count,
            )
            for at in hardest
        ],
        weight_share=weights[hardest].sum() / weights.sum(),
        rounds=count,
        rows=len(data),
        notes=notes,
    )
