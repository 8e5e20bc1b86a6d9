"""Fit under an exposure: learn the rate, with each row weighted by its exposure, then multiply.

Under the Poisson and pinball losses that is exactly a fit to the totals. Unlike an offset, it needs
no log link, so it serves every learner, and the members of any ensemble.
"""

from dataclasses import replace

import numpy as np

from tutti.arrays import Matrix
from tutti.model.exposure import Proportional
from tutti.model.node import Decision
from tutti.spec.boosting import LOG_LINK_LOSSES
from tutti.spec.ensembles import walk
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.core.out_of_fold import FoldModel, OutOfFold

BALANCED_ROWS = 30_000
"""Without folds, the mean prediction is taken from this many rows, which bounds its cost."""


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
    """Return a fit to `as_rates(data)` as one that predicts, and adds up to, the target."""
    column, out_of_fold = data.table.exposure, fitted.out_of_fold
    balance = _balance(fitted, as_rates(data))
    if column is None and balance == 1:
        return fitted

    def proportional(model: FoldModel) -> FoldModel:
        node = Proportional(model.node, column, balance)
        # Out-of-bag scoring needs the ensemble itself, to tell it which members count.
        return replace(model, node=(node.ensemble if model.bags else None) or node)

    if out_of_fold is not None:
        totals = _scaled(out_of_fold, balance * _exposures(data, out_of_fold, column))
        out_of_fold = replace(totals, fold_models=tuple(map(proportional, totals.fold_models)))
    return replace(fitted, node=Proportional(fitted.node, column, balance), out_of_fold=out_of_fold)


def _balance(fitted: Fitted, rates: TrainingSet) -> float:
    """Return the factor that makes predictions add up to the target.

    Under a log link, trees that follow rare claims predict too little in all, and less still for
    new rows. So the factor is taken from out-of-fold predictions, where every row has one. It is
    one number, like an intercept, and so is not cross-fitted.
    """
    if not any(getattr(part, "loss", None) in LOG_LINK_LOSSES for _, part in walk(fitted.spec)):
        return 1.0
    held_out = fitted.out_of_fold
    if held_out is not None and len(held_out.positions) == len(rates):
        sample, outputs = rates, held_out.predictions.outputs
    else:
        drawn = np.random.default_rng(0).permutation(len(rates))[:BALANCED_ROWS]
        sample = rates.take(np.sort(drawn))
        outputs = fitted.node.predict(sample.full_x)
    predicted = float(np.average(outputs[:, 0], weights=sample.weights))
    actual = float(rates.mean_outputs()[0])
    return actual / predicted if min(actual, predicted) > 0 else 1.0


def held_out_rates(
    data: TrainingSet, out_of_fold: OutOfFold | None
) -> tuple[TrainingSet, OutOfFold | None]:
    """Return targets and predictions for one unit of exposure, which calibrate the intervals."""
    column = data.table.exposure
    if column is None or out_of_fold is None:
        return data, out_of_fold
    return as_rates(data), _scaled(out_of_fold, 1 / _exposures(data, out_of_fold, column))


def _exposures(data: TrainingSet, out_of_fold: OutOfFold, column: int | None) -> Matrix:
    if column is None:
        return np.ones((len(out_of_fold.positions), 1))
    return data.table.x[data.rows[out_of_fold.positions], column, None]


def _scaled(out_of_fold: OutOfFold, factors: Matrix) -> OutOfFold:
    predictions, *members = (
        Decision(outputs * factors, labels)
        for outputs, labels in (out_of_fold.predictions, *out_of_fold.members)
    )
    return replace(out_of_fold, predictions=predictions, members=tuple(members))
