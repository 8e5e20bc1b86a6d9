"""Fits the scaling, imputation, one-hot coding and splines that a learner's inputs need."""

import numpy as np
from scipy.sparse import csr_array, safely_cast_index_arrays

from tutti.arrays import Indices, Matrix, Vector
from tutti.model.learners.preprocessor import Preprocessor
from tutti.training.core.data import TrainingSet

MIN_LEVEL_ROWS = 2
ONE_HOT_CELLS = 2**25
"""Past this many cells of a dense one-hot block, more levels are pooled."""
SOFT_CLIP = 1 / 3
"""For learners that a few outliers would otherwise dominate."""
WORD_SOFT_CLIP = 0.5
"""A word's first use counts for most: its input never passes 2."""
KNOT_ROWS = 20_000


def fit_preprocessor(
    data: TrainingSet,
    soft_clip: float,
    max_levels: int,
    max_knots: int = 0,
    *,
    sparse: bool = False,
) -> Preprocessor:
    """Fit the transformation from features to a learner's inputs.

    Columns that are empty or constant in `data` are dropped, so the result may have no width.

    soft_clip    numbers are clipped smoothly to 1 / soft_clip standard deviations; 0 for never
    max_levels   the most one-hot columns for each category; rarer levels are pooled
    max_knots    the most spline knots for all numbers together
    sparse       the learner takes a sparse matrix, so one-hot and spline columns cost no memory
    """
    x, weights = data.full_x, mean_one_weights(data)
    standardised: list[tuple[int, float, float, float]] = []
    indicators: list[int] = []
    levels: dict[int, int] = {}
    knots: dict[int, Vector] = {}
    kinds = [feature.kind for feature in data.features]
    if not sparse:
        dense_columns = ONE_HOT_CELLS // len(data)
        max_levels = min(max_levels, max(4, dense_columns // max(kinds.count("category"), 1)))
        max_knots = min(max_knots, dense_columns)
    max_knots = _knots_per_number(len(data), max_knots // max(kinds.count("number"), 1))
    for column, feature in zip(data.columns.tolist(), data.features, strict=True):
        values = np.ascontiguousarray(x[:, column])
        present, shares = ~np.isnan(values), weights
        if not present.any():
            continue
        if not present.all():
            indicators.append(column)
            values, shares = values[present], weights[present]
        if values.min() == values.max():
            continue
        if feature.kind == "category":
            levels[column] = _count_levels(values, max_levels)
        elif feature.kind == "word":
            # Standardising would give the rarest words the most weight.
            standardised.append((column, 0.0, 1.0, WORD_SOFT_CLIP))
        else:
            standardised.append((column, *_standardise(values, shares), soft_clip))
            if max_knots and (found := _place_knots(values, max_knots)) is not None:
                knots[column] = found
    numbers, centres, scales, soft_clips = np.array(standardised).reshape(-1, 4).T.copy()
    return Preprocessor(
        numbers=numbers.astype(np.int64),
        centres=centres,
        scales=scales,
        soft_clip=soft_clips,
        indicators=np.array(indicators, np.int64),
        categories=np.array(list(levels), np.int64),
        levels=np.array(list(levels.values()), np.int64),
        splines=np.array(list(knots), np.int64),
        knots=np.array(list(knots.values())).reshape(-1, max(max_knots, 2)),
    )


def mean_one_weights(data: TrainingSet) -> Vector:
    """Return the weights scaled to a mean of 1, so that their unit does not move a penalty."""
    shares = np.maximum(data.weights / data.weights.max(), 1e-30)
    weights: Vector = shares / shares.mean()
    return weights


def compact_matrix(preprocessor: Preprocessor, x: Matrix) -> "Matrix | csr_array":
    """Return the inputs for `x`, shaped (rows, inputs), and sparse if they are mostly zeros."""
    if preprocessor.width <= 4 * preprocessor.compact_width:
        return preprocessor.predict(x)
    dense, slots, values = preprocessor.transform(x)
    columns = np.hstack([np.broadcast_to(np.arange(dense.shape[1]), dense.shape), slots])
    starts = np.arange(len(x) + 1) * preprocessor.compact_width
    matrix = csr_array(
        (np.hstack([dense, values]).ravel(), columns.ravel(), starts),
        shape=(len(x), preprocessor.width),
    )
    matrix.eliminate_zeros()
    matrix.indices, matrix.indptr = safely_cast_index_arrays(matrix)
    return matrix


def _knots_per_number(rows: int, allowed: int) -> int:
    """Return more knots for more rows, and none if too few are allowed for a useful spline."""
    knots = min(int(np.clip(np.sqrt(rows) / 4, 5, 32)), allowed)
    return knots if knots >= 4 else 0


def _count_levels(codes: Vector, max_levels: int) -> int:
    """Return how many levels to keep. Codes run from the commonest, so the last pools the rest."""
    counts: Indices = np.bincount(codes.astype(np.int64))
    frequent = int(np.flatnonzero(counts >= MIN_LEVEL_ROWS).max(initial=0)) + 1
    return min(len(counts), frequent + 1, max_levels)


def _standardise(values: Vector, weights: Vector) -> tuple[float, float]:
    """Return the mean and 1 / standard deviation. A power of two as the unit avoids overflow."""
    unit = np.ldexp(1.0, max(int(np.frexp(np.abs(values).max())[1]) - 1, -900))
    values, shares = values / unit, weights / weights.sum()
    centre = values[0] + ((values - values[0]) * shares).sum()
    spread = np.sqrt((np.square(values - centre) * shares).sum())
    return float(centre * unit), float(1 / max(spread, 1e-30) / unit)


def _place_knots(values: Vector, count: int) -> Vector | None:
    """Return `count` quantiles, padded with the last after ties, or None for only two values."""
    values = values[:: 1 + len(values) // KNOT_ROWS]
    knots = np.unique(values)
    if len(knots) > count:
        knots = np.unique(np.quantile(values, np.linspace(0, 1, count), method="nearest"))
    return np.pad(knots, (0, count - len(knots)), mode="edge") if len(knots) > 2 else None
