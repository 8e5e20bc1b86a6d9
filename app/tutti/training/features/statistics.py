"""Choose the identifiers, and the pairs, that get target statistics in one fit."""

from itertools import islice

import numpy as np

from tutti.arrays import Indices, Matrix
from tutti.model.features.statistics import TargetStatistics, level_keys
from tutti.training.core.data import TrainingSet
from tutti.training.features.identifiers import Identifiers, Levels
from tutti.training.features.level_means import LevelMeans
from tutti.training.features.targets import SEED, CrossFitted, Targets
from tutti.training.validation.splits import subsample_rows

MAX_CLASSES = 16
MAX_BYTES = 2**22
"""For the levels of one fit. Past it, the rarest count as unseen."""
MIN_Z_SCORE, CLEAR_Z_SCORE = 2.0, 4.0
SCREENED_ROWS = 30_000
RANGES, MIN_LEVELS_PER_RANGE = 32, 4
MIN_GAIN_OVER_RANGES = 0.5
TRIED_PAIRS, MAX_PAIRS = 24, 3

_Chosen = dict[Levels, LevelMeans]


def fit_statistics(targets: Targets, identifiers: Identifiers) -> CrossFitted | None:
    """Fit statistics for the identifiers that predict the target. Return None if none does."""
    data, y = targets.data, targets.columns(MAX_CLASSES)
    sample = Targets(data.take(subsample_rows(data, SCREENED_ROWS, SEED)))
    sample_y = sample.columns(MAX_CLASSES)
    chosen: _Chosen = {}
    for column in identifiers.candidates:
        is_category = data.table.features[column].kind == "category"
        if _is_free(data, column) and (is_category or _is_code(sample, sample_y, column)):
            levels = identifiers.levels(column, column)
            if levels.recur and _predicts(means := _means(targets, y, levels)):
                chosen[levels] = means
    if not chosen:
        return None
    chosen |= _best_pairs(targets, y, identifiers, [levels.first for levels in chosen])
    values = np.hstack([means.training_values() for means in chosen.values()])
    return CrossFitted(_compile(chosen, data.table.x), values)


def _is_free(data: TrainingSet, column: int) -> bool:
    """Return whether the fit has the column, and no constraint that statistics would break."""
    return column in data.columns and data.table.features[column].column not in data.table.monotone


def _means(targets: Targets, y: Matrix, levels: Levels) -> LevelMeans:
    return LevelMeans(targets, y, levels.codes[targets.data.rows], len(levels))


def _predicts(means: LevelMeans, z_score: float = MIN_Z_SCORE) -> bool:
    """Return whether the levels' means predict rows that they were not computed from."""
    return means.targets.z_score(means.out_of_fold[:, 1:], means.y) > z_score


def _is_code(targets: Targets, y: Matrix, column: int) -> bool:
    """Return whether a number's exact value predicts much that the range it lies in does not.

    Neighbouring ages have similar targets, and neighbouring customer numbers do not.
    """
    data = targets.data
    values, codes = np.unique(data.table.x[data.rows, column], return_inverse=True)
    count = int(np.clip(len(values) // MIN_LEVELS_PER_RANGE, 1, RANGES))
    ranges = LevelMeans(targets, y, _ranges(codes, count), count)
    exact = LevelMeans(targets, ranges.residuals(), codes, len(values))
    if exact.z_score(count) < CLEAR_Z_SCORE or not _predicts(exact, CLEAR_Z_SCORE):
        return False
    gain = len(y) * targets.mean_product(exact.out_of_fold[:, 1:], exact.y)
    return gain > MIN_GAIN_OVER_RANGES * (ranges.between - count * ranges.noise)


def _ranges(codes: Indices, count: int) -> Indices:
    """Return which of `count` ranges each row is in, with few values and few rows in each.

    Ranges of equally many values would put most rows of a skewed measurement into the first, and
    its trend there would pass for the effect of a code.
    """
    rows = np.bincount(codes)
    shares = (rows / len(codes) + 1 / len(rows)) / 2
    ranges: Indices = (count * (shares.cumsum() - shares)).astype(np.int64)[codes]
    return ranges


def _best_pairs(targets: Targets, y: Matrix, identifiers: Identifiers, own: list[int]) -> _Chosen:
    """Return the pairs, of an identifier and another or a category, that interact the most."""
    data = targets.data
    categories = [c for c in data.columns.tolist() if data.table.features[c].kind == "category"]
    columns = [column for column in dict.fromkeys(own + categories) if _is_free(data, column)]
    pairs = ((a, b) for at, b in enumerate(columns) for a in own[:at])
    z_scores = {}
    for first, second in islice(pairs, TRIED_PAIRS):
        one = _means(targets, y, identifiers.levels(first, first))
        other = _means(targets, one.residuals(), identifiers.levels(second, second))
        pair = identifiers.levels(first, second)
        # Where one column all but determines the other, the pair says nothing new.
        if pair.recur and len(pair) > 1.5 * max(one.levels, other.levels):
            z_scores[pair] = _means(targets, other.residuals(), pair).z_score(one.seen + other.seen)
    best = sorted(z_scores, key=lambda pair: -z_scores[pair])[:MAX_PAIRS]
    clear = {pair: _means(targets, y, pair) for pair in best if z_scores[pair] > CLEAR_Z_SCORE}
    return {pair: means for pair, means in clear.items() if _predicts(means)}


def _compile(chosen: _Chosen, x: Matrix) -> TargetStatistics:
    """Return the node that looks up the statistics of all the rows."""
    keys = np.concatenate([level_keys(x, c.examples, c.first, c.second) for c in chosen])
    statistics = np.vstack([means.statistics() for means in chosen.values()]).astype(np.float32)
    counts = statistics[:, 0]
    room = MAX_BYTES // (keys.itemsize + statistics[0].nbytes)
    kept = np.argsort(-counts, stable=True)[: min(room, np.count_nonzero(counts))]
    kept = kept[np.argsort(keys[kept], stable=True)]
    firsts, seconds = np.array([(c.first, c.second) for c in chosen]).T.copy()
    return TargetStatistics(firsts, seconds, keys[kept], statistics[kept])
