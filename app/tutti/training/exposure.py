"""Fit under an exposure: learn the rate, with each row weighted by its exposure, then multiply.

Under the Poisson and pinball losses that is exactly a fit to the totals. Unlike an offset, it needs
no log link, so it serves every learner, and the members of any ensemble.
"""

from dataclasses import replace

from tutti.model.exposure import Proportional
from tutti.model.node import Decision
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.core.out_of_fold import FoldModel, OutOfFold


def as_rates(data: TrainingSet) -> TrainingSet:
    """Return the same rows with the target for one unit of exposure, if there is an exposure."""
    table = data.table
    if table.exposure is None:
        return data
    exposures = table.x[:, table.exposure]
    weights = data.weights * exposures[data.rows]
    rates = replace(table, y=table.y / exposures)
    return replace(data, table=rates, weights=weights / weights.mean())


def as_totals(fitted: Fitted, data: TrainingSet) -> Fitted:
    """Return a fit to `as_rates(data)` as one that predicts the target of `data`."""
    column, out_of_fold = data.table.exposure, fitted.out_of_fold
    if column is None:
        return fitted

    def proportional(model: FoldModel) -> FoldModel:
        node = Proportional(model.node, column)
        # Out-of-bag scoring needs the ensemble itself, to tell it which members count.
        return replace(model, node=(node.ensemble if model.bags else None) or node)

    if out_of_fold is not None:
        fold_models = tuple(map(proportional, out_of_fold.fold_models))
        out_of_fold = replace(_scaled(out_of_fold, data, column, 1), fold_models=fold_models)
    return replace(fitted, node=Proportional(fitted.node, column), out_of_fold=out_of_fold)


def held_out_rates(
    data: TrainingSet, out_of_fold: OutOfFold | None
) -> tuple[TrainingSet, OutOfFold | None]:
    """Return targets and predictions for one unit of exposure, which calibrate the intervals."""
    column = data.table.exposure
    if column is None or out_of_fold is None:
        return data, out_of_fold
    return as_rates(data), _scaled(out_of_fold, data, column, -1)


def _scaled(out_of_fold: OutOfFold, data: TrainingSet, column: int, power: int) -> OutOfFold:
    factors = data.table.x[data.rows[out_of_fold.positions], column, None] ** power
    predictions, *members = (
        Decision(outputs * factors, labels)
        for outputs, labels in (out_of_fold.predictions, *out_of_fold.members)
    )
    return replace(out_of_fold, predictions=predictions, members=tuple(members))
