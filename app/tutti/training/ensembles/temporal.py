"""Fit a base to a table in time: with its linear trend removed, or with recent rows favoured."""

from dataclasses import replace

import numpy as np

from tutti.arrays import Vector
from tutti.model.structural import Constant
from tutti.model.trend import LinearTrend
from tutti.spec.ensembles import Detrended, RecencyWeighted, Temporal
from tutti.spec.learners import Linear
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.features import underived
from tutti.training.fit import fit
from tutti.training.validation.splits import subsample_rows

CONTROLS = Linear(splines=True)
MAX_SLOPE_ROWS = 20_000
MIN_OWN_VARIANCE = 0.1
"""Where the other features explain more of the time than this leaves, they stand in for it."""
MAX_HALVINGS = 20


def fit_detrended(spec: Detrended, data: TrainingSet, context: FitContext) -> Fitted:
    """Fit a line in time, and the base to its residuals. Trees alone cannot extrapolate."""
    column = _time_feature(spec, data)
    if column is None:
        return _result(spec, fit(spec.base, data, context.child()))
    times = data.table.x[data.rows, column]
    end, span = float(np.nanmax(times)), float(np.nanmax(times) - np.nanmin(times))
    unit = LinearTrend(Constant(np.zeros(1)), column, end, span, rise=1.0)
    elapsed = unit.line(data.table.x)
    # Each change of target makes a new table, which a cluster would have to be sent.
    context = context.without_executor(context.threads)
    rise = _slope(data, elapsed, column, context)
    base = fit(spec.base, _with_target(data, data.table.y - rise * elapsed), context)
    return replace(_result(spec, base), node=replace(unit, base=base.node, rise=rise))


def fit_recency_weighted(spec: RecencyWeighted, data: TrainingSet, context: FitContext) -> Fitted:
    """Fit the base with row weights that fall exponentially with age."""
    column = _time_feature(spec, data)
    if column is not None:
        times = data.table.x[data.rows, column]
        dated = np.sort(times[~np.isnan(times)])
        # Age is the share of rows that are later, so that one stray date does not stretch it.
        ages = 1 - np.searchsorted(dated, np.nan_to_num(times, nan=dated[0]), "right") / len(dated)
        weights = data.weights * 0.5 ** np.minimum(ages / spec.half_life, MAX_HALVINGS)
        data = replace(data, weights=weights * data.weights.sum() / weights.sum())
    return _result(spec, fit(spec.base, data, context.child()))


def _time_feature(spec: Temporal, data: TrainingSet) -> int | None:
    """Return the time's place in the matrix; None if this fit lacks it, or it does not vary."""
    features = data.table.features
    # A date's first feature is its trend.
    column = next((at for at, feature in enumerate(features) if feature.column == spec.time), None)
    if column is None or column not in data.columns:
        return None
    times = data.table.x[data.rows, column]
    return column if np.fmin.reduce(times) < np.fmax.reduce(times) else None


def _slope(data: TrainingSet, elapsed: Vector, column: int, context: FitContext) -> float:
    """Return the target's slope in time, other features held fixed (Frisch and Waugh, 1933).

    A plain slope would mistake part of a season, or a changing mix of rows, for a trend.
    """
    untimed = underived(replace(data, table=replace(data.table, times=None)))
    sample = untimed.take(subsample_rows(untimed, MAX_SLOPE_ROWS, context.seed))
    sample = replace(sample, columns=sample.columns[sample.columns != column])

    def residuals(values: Vector) -> Vector:
        own = _with_target(sample, values)
        return own.y - fit(CONTROLS, own, context).node.predict(own.full_x)[:, 0]

    plain = elapsed[sample.rows] - np.average(elapsed[sample.rows], weights=sample.weights)
    time, y = residuals(elapsed), residuals(data.table.y)
    if sample.weights @ time**2 < MIN_OWN_VARIANCE * (sample.weights @ plain**2):
        time, y = plain, sample.y - sample.mean_outputs()
    variance = sample.weights @ time**2
    return float(sample.weights @ (time * y) / variance) if variance else 0.0


def _with_target(data: TrainingSet, y: Vector) -> TrainingSet:
    return replace(data, table=replace(data.table, y=y))


def _result(spec: Detrended | RecencyWeighted, base: Fitted) -> Fitted:
    resolved = spec.model_copy(update={"base": base.spec})
    return Fitted(base.node, resolved, base.truncated, base.notes)
