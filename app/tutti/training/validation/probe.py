"""Measure how much harder later rows, or new entities, are than random folds make them look.

A small forest is cross-validated both ways on a sample. Neither the job's spec nor the clock plays
a part, so every job on a table gets the same answer.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tutti.arrays import Indices, Vector
from tutti.metrics.row_losses import GroundTruth, squared_errors
from tutti.spec.trees import RandomForest
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.features import underived
from tutti.training.fit import fit
from tutti.training.validation.splits import forward_folds, kfold

FOREST = RandomForest(n_estimators=10, min_samples_leaf=3, max_features=0.5)
FOLDS, CUTS = 3, np.array([3, 4, 5]) / 6
"""With these, random and forward folds both train on two thirds of the rows on average."""
SAMPLED_SHARE, SAMPLED_ROWS = 0.05, (2_000, 10_000)
MIN_SAMPLED_ENTITIES, WINDOWS = 20, 24
MIN_RATIO, STANDARD_ERRORS = 1.1, 4
"""As many as four, since the rows of a fold share one model and so are not independent."""
MAX_RATIO = 1000.0


class ErrorRatio(NamedTuple):
    """An error over that under random folds: of RMSEs, or in classification of Brier scores."""

    value: float
    clear: bool
    """Whether it is both large enough to matter and too large to be chance."""


def on_new_entities(data: TrainingSet, entities: Indices, seed: int) -> ErrorRatio:
    """Return the ratio for rows of entities that the model has not seen."""
    sample = data.take(_sample_entities(entities, seed))
    return _ratio(sample, seed, groups=entities)


def on_later_rows(
    data: TrainingSet, times: Indices, entities: Indices | None, seed: int
) -> ErrorRatio:
    """Return the ratio for rows that are later than all that the model has seen.

    Random folds flatter a model through a row's neighbours, which a plain sample would leave out.
    So one sample keeps entities' histories whole and, if that shows nothing, a second keeps
    stretches of time whole.
    """
    rows = _sample_entities(np.arange(len(data)) if entities is None else entities, seed)
    first, size = _ratio(data.take(rows), seed, times=times), _sample_size(len(data))
    if first.clear or len(data) <= size:
        return first
    stretches = np.array_split(np.argsort(times, stable=True), WINDOWS)
    rows = np.sort(np.concatenate([stretch[-size // WINDOWS :] for stretch in stretches]))
    second = _ratio(data.take(rows), seed, times=times)
    return second if second.clear else first


def _sample_size(rows: int) -> int:
    return int(np.clip(SAMPLED_SHARE * rows, *SAMPLED_ROWS))


def _sample_entities(entities: Indices, seed: int) -> Indices:
    """Return the positions of some whole entities, thinned only where those are very large."""
    rng, size, counts = (
        np.random.default_rng(seed),
        _sample_size(len(entities)),
        np.bincount(entities),
    )
    order = rng.permutation(np.flatnonzero(counts))
    wanted = max(MIN_SAMPLED_ENTITIES, int(np.searchsorted(counts[order].cumsum(), size)) + 1)
    rows = np.flatnonzero(np.isin(entities, order[:wanted]))
    return np.sort(rng.permutation(rows)[:size])


def _ratio(
    sample: TrainingSet,
    seed: int,
    *,
    groups: Indices | None = None,
    times: Indices | None = None,
) -> ErrorRatio:
    """Compare folds that follow `groups` or `times` with random ones, by a paired test on rows."""
    strict = _squared_errors(sample, seed, groups, times)
    random = _squared_errors(sample, seed, None, None)
    scored = np.isfinite(strict + random)
    strict, random = strict[scored], random[scored]
    if not strict.any():
        return ErrorRatio(1.0, clear=False)
    power = 1 if sample.classifies else 0.5
    ratio = (strict.sum() / max(random.sum(), strict.sum() / MAX_RATIO ** (1 / power))) ** power
    excess = (strict - random) / strict.max()
    significant = excess.mean() > STANDARD_ERRORS * excess.std() / np.sqrt(len(excess))
    return ErrorRatio(round(float(ratio), 2), bool(ratio >= MIN_RATIO and significant))


def _squared_errors(
    sample: TrainingSet, seed: int, groups: Indices | None, times: Indices | None
) -> Vector:
    """Return each row's weighted out-of-fold squared error, or NaN if no fold tests it."""
    data = underived(replace(sample, table=replace(sample.table, groups=groups, times=times)))
    errors = np.full(len(data), np.nan)
    unit = GroundTruth.of(data.y, data.weights, data.table.outputs).unit
    for fold in kfold(data, FOLDS, seed) if times is None else forward_folds(data, CUTS, seed):
        test = data.take(fold.test)
        outputs = fit(FOREST, data.take(fold.train), FitContext(seed=seed)).node.predict(
            test.full_x
        )
        errors[fold.test] = test.weights * squared_errors(outputs / unit, test.y / unit)
    return errors
