"""The random rows and features that one member of a bagged ensemble is fitted on."""

import numpy as np

from tutti.arrays import Indices
from tutti.spec.base import resolve_count
from tutti.training.core.data import TrainingSet


def draw_rows(
    data: TrainingSet, seed: int, max_samples: float | None, bootstrap: bool, balance: bool
) -> Indices:
    """Return how many times one member draws each row, shaped (len(data),).

    `max_samples` is a count or a share of the rows. Under `balance` the member gets every row of
    the rarest class, or `max_samples` of them, and as many of each other class. Otherwise copies
    are drawn together, so that a row which is out of bag has no copy in the bag.
    """
    rng = np.random.default_rng(seed)
    if not (balance and data.classifies):
        total = int(data.units.max()) + 1
        size = max(1, resolve_count(max_samples, len(data)) * total // len(data))
        return np.bincount(_pick(rng, total, size, bootstrap), minlength=total)[data.units]

    classes = [np.flatnonzero(data.labels == label) for label in np.unique(data.labels)]
    rarest = min(classes, key=len)
    size = resolve_count(max_samples, len(rarest))
    drawn = [
        rows[_pick(rng, len(rows), size, bootstrap and rows is not rarest)] for rows in classes
    ]
    return np.bincount(np.concatenate(drawn), minlength=len(data))


def draw_features(width: int, seed: int, max_features: float | None) -> Indices:
    """Return the ascending indices of one member's features: the random subspace method."""
    size = resolve_count(max_features, width)
    if size == width:
        return np.arange(width)
    return np.sort(np.random.default_rng([seed, 1]).choice(width, size, replace=False))


def _pick(rng: np.random.Generator, total: int, size: int, replace: bool) -> Indices:
    if replace:
        return rng.integers(total, size=size)
    if size == total:
        return np.arange(total)
    return rng.choice(total, size, replace=False, shuffle=False)
