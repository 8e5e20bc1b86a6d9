"""Ridge regression on a text's hashed n-grams, by dual coordinate ascent (Hsieh et al., 2008).

The inner folds' models and the final one read the same n-grams, so all are fitted in one pass.
"""

from typing import NamedTuple

import numpy as np

from tutti.arrays import AnyArray, Indices, Matrix
from tutti.data.encoding.tokens import BYTES_PER_CELL
from tutti.jit import kernel
from tutti.model.features.ngrams import NGRAMS_PER_CHARACTER, NgramModel, find_ngrams, new_scratch
from tutti.training.features.targets import SEED, CrossFitted, Targets
from tutti.training.validation.splits import subsample_rows

PENALTY = 4.0
EPOCHS = 4
MAX_CLASSES = 128
MIN_BUCKETS, MAX_BUCKETS = 2**14, 2**18
MAX_WEIGHTS = 2**21
"""For all the text columns of one fit together: 8 MB."""
MAX_CHARACTERS = 2**24
"""What one fit reads of a column. Past it, a sample of the rows is used."""
MIN_Z_SCORE = 2.0


class _Ngrams(NamedTuple):
    """Sparse rows. Text i has words from `bounds[2i]`, and characters from `bounds[2i + 1]`."""

    buckets: AnyArray
    bounds: Indices


def fit_text(targets: Targets, start: int, stop: int, text_columns: int) -> CrossFitted | None:
    """Fit the text in these packed columns. Return None if it predicts no better than chance."""
    data, folds, y = targets.data, targets.folds, targets.columns(MAX_CLASSES)
    x, outputs = data.table.x, y.shape[1]
    characters = BYTES_PER_CELL * int(np.count_nonzero(x[data.rows, start:stop])) + 2 * len(data)
    affordable = len(data) * MAX_CHARACTERS // (characters * (1 + outputs // 8))
    sample = subsample_rows(data, max(1, affordable), SEED)
    room = MAX_WEIGHTS // (text_columns * (1 + outputs))
    buckets = min(max(characters, MIN_BUCKETS), MAX_BUCKETS, room)
    ngrams = _Ngrams(*_find_all(x, data.rows[sample], start, stop, buckets))
    frequencies = np.bincount(ngrams.buckets, minlength=buckets)
    idf = (1 + np.log((1 + len(sample)) / np.maximum(1 + frequencies, 2))).astype(np.float32)

    # One model for each fold and a last for all rows, each with 0 for the rows that it lacks.
    weights = np.zeros((len(data), len(folds) + 1))
    for model, train in enumerate([*(fold.train for fold in folds), np.arange(len(data))]):
        weights[train, model] = targets.weights[train]
    means = weights.T @ y / weights.sum(axis=0)[:, None]
    centred = (y[sample, None] - means).reshape(len(sample), -1).astype(np.float32)
    steps = (weights / (PENALTY + 2 * weights))[sample].repeat(outputs, axis=1).astype(np.float32)
    random = np.random.default_rng(SEED)
    order = np.concatenate([random.permutation(len(sample)) for _ in range(EPOCHS)])
    fitted = _fit_ridge(ngrams, idf, centred, steps, order).reshape(buckets, -1, outputs)

    def node(model: int) -> NgramModel:
        return NgramModel(start, stop, np.column_stack([idf, fitted[:, model]]) * idf[:, None])

    values = np.zeros_like(y)
    for model, fold in enumerate(folds):
        values[fold.test] = node(model).predict(data.take(fold.test).full_x)
    return CrossFitted(node(-1), values) if targets.z_score(values, y) > MIN_Z_SCORE else None


@kernel
def _find_all(
    x: Matrix, rows: Indices, start: int, stop: int, buckets: int
) -> tuple[AnyArray, Indices]:
    room = 0
    for row in rows:
        room += 2 + BYTES_PER_CELL * int(np.count_nonzero(x[row, start:stop]))
    found = np.empty(NGRAMS_PER_CHARACTER * room, np.uint32)
    bounds, scratch = np.zeros(2 * len(rows) + 1, np.int64), new_scratch(stop - start, buckets)
    for at, row in enumerate(rows):
        words, count = find_ngrams(x[row, start:stop], buckets, scratch)
        first = bounds[2 * at]
        for offset in range(count):
            found[first + offset] = scratch.buckets[offset]
        bounds[2 * at + 1], bounds[2 * at + 2] = first + words, first + count
    return found[: bounds[-1]], bounds


@kernel
def _fit_ridge(
    ngrams: _Ngrams, idf: AnyArray, y: AnyArray, steps: AnyArray, order: Indices
) -> AnyArray:
    """Return the coefficients, shaped (buckets, models), of one model for each column of `y`.

    A step solves for one row's dual variable. A row's two blocks give it a squared length of 2, so
    with the weight w its size is w / (PENALTY + 2w).
    """
    buckets, bounds = ngrams
    values = _tf_idf(ngrams, idf)
    models = y.shape[1]
    coefficients, duals = np.zeros((len(idf), models), np.float32), np.zeros_like(y)
    change = np.empty(models, np.float32)
    for row in order:
        first, stop = np.uint64(bounds[2 * row]), np.uint64(bounds[2 * row + 2])
        change[:] = 0
        for at in range(first, stop):
            bucket, value = buckets[at], values[at]
            for model in range(models):
                change[model] += value * coefficients[bucket, model]
        for model in range(models):
            step, dual = steps[row, model], duals[row, model]
            change[model] = step * (y[row, model] - change[model]) - (1 - 2 * step) * dual
            duals[row, model] += change[model]
        for at in range(first, stop):
            bucket, value = buckets[at], values[at]
            for model in range(models):
                coefficients[bucket, model] += value * change[model]
    return coefficients


@kernel
def _tf_idf(ngrams: _Ngrams, idf: AnyArray) -> AnyArray:
    """Return the IDF of each n-gram, with each block of each text scaled to unit length."""
    buckets, bounds = ngrams
    values = np.empty(len(buckets), np.float32)
    for block in range(len(bounds) - 1):
        squares = 0.0
        for at in range(bounds[block], bounds[block + 1]):
            squares += idf[buckets[at]] ** 2
        scale = 1 / np.sqrt(squares)
        for at in range(bounds[block], bounds[block + 1]):
            values[at] = idf[buckets[at]] * scale
    return values
