"""Learns the scaling, imputing and one-hot coding that a learner needs."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tutti.arrays import Indices, Matrix, Vector
from tutti.model.learners.preprocessor import Preprocessor
from tutti.training.core.data import TrainingSet

LEAST_LEVEL_ROWS = 2
ONE_HOT_CELLS = 2**25
"""Past this many cells of a dense one-hot block, more levels are pooled."""
SOFTNESS = 1 / 3
"""For learners that a few outlying scores would otherwise rule."""
WORD_SOFTNESS = 0.5
"""A word's first use counts for most: its score never passes 2."""
KNOT_ROWS = 20_000


@dataclass(frozen=True)
class PreprocessingOptions:
    """What a learner wants done to its inputs."""

    softness: float = 0.0
    """Scores are clipped smoothly to 1 / softness standard deviations."""
    max_levels: int = 64
    """For each category."""
    max_knots: int = 0
    """For all numbers together."""
    sparse: bool = False
    """Whether the learner takes a sparse matrix, so that one-hot columns cost it no memory."""


def fit_preprocessor(data: TrainingSet, recipe: PreprocessingOptions) -> Preprocessor:
    """Columns that are empty or constant in this sample are not read."""
    x, weights = data.full_x, unit_weights(data)
    scores: list[tuple[int, float, float, float]] = []
    gapped: list[int] = []
    levels: dict[int, int] = {}
    knots: dict[int, Vector] = {}
    max_levels, max_knots = _affordable_levels(data, recipe), _affordable_knots(data, recipe)
    for column, feature in zip(data.columns.tolist(), data.features, strict=True):
        values = np.ascontiguousarray(x[:, column])
        present, shares = ~np.isnan(values), weights
        if not present.any():
            continue
        if not present.all():
            gapped.append(column)
            values, shares = values[present], weights[present]
        if values.min() == values.max():
            continue
        if feature.kind == "category":
            levels[column] = _count_levels(values, max_levels)
        elif feature.kind == "word":
            # Standard scores would make the rarest words the loudest.
            scores.append((column, 0.0, 1.0, WORD_SOFTNESS))
        else:
            scores.append((column, *_standardise(values, shares), recipe.softness))
            if max_knots and (found := _place_knots(values, max_knots)) is not None:
                knots[column] = found
    numbers, centres, scales, softness = np.array(scores).reshape(-1, 4).T.copy()
    return Preprocessor(
        numbers=numbers.astype(np.int64),
        centres=centres,
        scales=scales,
        soft_clip=softness,
        indicators=np.array(gapped, np.int64),
        categories=np.array(list(levels), np.int64),
        levels=np.array(list(levels.values()), np.int64),
        splines=np.array(list(knots), np.int64),
        knots=np.array(list(knots.values())).reshape(-1, max(max_knots, 2)),
    )


def unit_weights(data: TrainingSet) -> Vector:
    """Weights with a mean of 1, so that their unit does not move a learner's penalty."""
    shares = np.maximum(data.weights / data.weights.max(), 1e-30)
    weights: Vector = shares / shares.mean()
    return weights


def compact_matrix(preparation: Preprocessor, x: Matrix) -> "Matrix | sparse.csr_array":
    """The prepared rows, as a sparse matrix where they are mostly zeros."""
    if preparation.width <= 4 * preparation.compact_width:
        return preparation.predict(x)
    dense, slots, values = preparation.transform(x)
    columns = np.hstack([np.broadcast_to(np.arange(dense.shape[1]), dense.shape), slots])
    starts = np.arange(len(x) + 1) * preparation.compact_width
    matrix = sparse.csr_array(
        (np.hstack([dense, values]).ravel(), columns.ravel(), starts),
        shape=(len(x), preparation.width),
    )
    matrix.eliminate_zeros()
    matrix.indices, matrix.indptr = sparse.safely_cast_index_arrays(matrix)
    return matrix


def _affordable_levels(data: TrainingSet, recipe: PreprocessingOptions) -> int:
    categories = sum(feature.kind == "category" for feature in data.features)
    if recipe.sparse or not categories:
        return recipe.max_levels
    return min(recipe.max_levels, max(4, ONE_HOT_CELLS // (len(data) * categories)))


def _affordable_knots(data: TrainingSet, recipe: PreprocessingOptions) -> int:
    """More rows bear more knots. Where very many numbers share the room, none gets any."""
    numbers = sum(feature.kind == "number" for feature in data.features)
    room = recipe.max_knots
    if not recipe.sparse:
        room = min(room, ONE_HOT_CELLS // len(data))
    knots = min(int(np.clip(np.sqrt(len(data)) / 4, 5, 32)), room // max(numbers, 1))
    return knots if knots >= 4 else 0


def _count_levels(codes: Vector, most: int) -> int:
    """Codes run from the commonest level, so pooling the rare ones is cutting the list short."""
    counts: Indices = np.bincount(codes.astype(np.int64))
    frequent = int(np.flatnonzero(counts >= LEAST_LEVEL_ROWS).max(initial=0)) + 1
    return min(len(counts), frequent + 1, most)


def _standardise(values: Vector, weights: Vector) -> tuple[float, float]:
    """The mean and the inverse deviation. Counting in a power of two avoids overflow, exactly."""
    unit = np.ldexp(1.0, max(int(np.frexp(np.abs(values).max())[1]) - 1, -900))
    values, shares = values / unit, weights / weights.sum()
    centre = values[0] + ((values - values[0]) * shares).sum()
    spread = np.sqrt((np.square(values - centre) * shares).sum())
    return float(centre * unit), float(1 / max(spread, 1e-30) / unit)


def _place_knots(values: Vector, count: int) -> Vector | None:
    """Quantiles. Ties leave some over, which repeat the last. Two values need no curve."""
    values = values[:: 1 + len(values) // KNOT_ROWS]
    knots = np.unique(values)
    if len(knots) > count:
        knots = np.unique(np.quantile(values, np.linspace(0, 1, count), method="nearest"))
    return np.pad(knots, (0, count - len(knots)), mode="edge") if len(knots) > 2 else None
