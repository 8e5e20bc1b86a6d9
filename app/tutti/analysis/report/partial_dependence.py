"""Partial dependence (Friedman, 2001): the mean prediction as one column is set to each value."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np

from tutti.analysis.importance import features_by_column
from tutti.analysis.report.curves import shown_outputs
from tutti.analysis.report.held_out import HeldOutProbe
from tutti.arrays import Indices, Matrix, Vector
from tutti.data.cells import CellError
from tutti.data.encoding.categories import CategoryCoder
from tutti.data.encoding.coders import BooleanCoder, Coder, NumberCoder
from tutti.metrics.row_losses import finite_or_none
from tutti.model.model import Model
from tutti.schemas.report import Importance, PartialDependence
from tutti.spec.base import Label

MAX_COLUMNS = 6
POINTS = 8
GRID_ROWS = 10_000
AVERAGED_ROWS = (16, 200)


class Grid(NamedTuple):
    """Some of a column's values, and what each is encoded as: shape (values, features)."""

    column: str
    numeric: bool
    values: list[Label]
    features: list[int]
    encoded: Matrix


def partial_dependence(
    model: Model, probe: HeldOutProbe, importances: Sequence[Importance], budget: int
) -> tuple[list[PartialDependence], list[str]]:
    """Return curves for as many of the most important columns as `budget` allows, and a note."""
    affordable = int(np.clip(budget // (POINTS * AVERAGED_ROWS[0]), 1, MAX_COLUMNS))
    names = [entry.column for entry in importances if entry.importance > 0]
    grids = list(islice(_grids(model, probe, names), affordable))
    if not grids:
        return [], []
    count = int(np.clip(budget // sum(len(grid.values) for grid in grids), *AVERAGED_ROWS))
    outputs = shown_outputs(probe.truth, model.positive)
    x = probe.x(representative_rows(probe, outputs[0], count))
    classes = [model.card.classes[at] for at in outputs] if model.card.classes else []
    curves = [
        PartialDependence(
            column=grid.column,
            numeric=grid.numeric,
            values=grid.values,
            classes=classes,
            average=[list(map(finite_or_none, each)) for each in _average(model, x, grid)[outputs]],
        )
        for grid in grids
    ]
    note = (
        f"Partial dependence is a mean over {len(x)} rows, at up to {POINTS} values of a number "
        f"or the {POINTS} commonest levels of a category."
    )
    return curves, [note]


def representative_rows(probe: HeldOutProbe, output: int, count: int) -> Indices:
    """Return up to `count` rows, at evenly spaced weighted quantiles of the prediction.

    So few random rows would often have a mean prediction far from that of the table.
    """
    positions, predictions = probe.out_of_fold.positions, probe.out_of_fold.predictions
    ranked = positions[np.argsort(predictions.outputs[:, output], stable=True)]
    total, count = np.cumsum(probe.truth.weights[ranked]), min(count, len(ranked))
    chosen: Indices = ranked[np.searchsorted(total, (np.arange(count) + 0.5) / count * total[-1])]
    return chosen


def _average(model: Model, x: Matrix, grid: Grid) -> Matrix:
    """Return the mean outputs at each of the grid's values, of shape (outputs, values)."""
    copies = np.tile(x, (len(grid.values), 1, 1))
    copies[:, :, grid.features] = grid.encoded[:, None]
    outputs = model.root.predict(copies.reshape(-1, x.shape[1]))
    means: Matrix = outputs.reshape(len(copies), len(x), -1).mean(axis=1).T
    return means


def _grids(model: Model, probe: HeldOutProbe, names: Sequence[str]) -> Iterator[Grid]:
    """Yield a grid for each of these columns that is a number, a boolean or a category."""
    data, features = probe.data, features_by_column(model.encoder.features)
    rows = probe.rng.choice(data.rows, min(len(data), GRID_ROWS), replace=False)
    for name in names:
        coders = [coder for coder in model.encoder.coders if coder.column.name == name]
        values = _values(coders[0], data.table.x[rows, features[name][0]])
        if len(values) < 2:
            continue
        # A version among the members reads the column by its own rules, which may refuse a value.
        with suppress(CellError):
            encoded = np.hstack([coder.encode_cells(values, {}) for coder in coders])
            yield Grid(name, isinstance(coders[0], NumberCoder), values, features[name], encoded)


def _values(coder: Coder, sample: Vector) -> list[Label]:
    if isinstance(coder, CategoryCoder):
        return list(coder.levels[:POINTS])
    if isinstance(coder, NumberCoder | BooleanCoder):
        return list(map(coder.column.label, _spread(sample[~np.isnan(sample)]).tolist()))
    return []


def _spread(numbers: Vector) -> Vector:
    """Return all distinct numbers if they are few, or else some from percentile 5 to 95."""
    distinct = np.unique(numbers)
    if len(distinct) <= POINTS:
        return distinct
    levels = np.linspace(0.05, 0.95, POINTS)
    points = np.unique(np.quantile(numbers, levels, method="nearest"))
    if len(points) > POINTS // 2:
        return points
    # One value fills most rows, so the others would not show.
    return np.union1d(points[:1], np.quantile(distinct, levels[1:], method="nearest"))
