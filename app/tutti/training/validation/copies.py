"""Find rows that are copies of one another, as opposed to equal by chance.

A copy on each side of a split scores memory, not prediction. But in a table of a few small
categories new rows repeat old ones too, and keeping equal rows together would understate the model.
"""

import numpy as np
import polars as pl

from tutti.arrays import AnyArray, Indices, Vector

MIN_ODDS = 5
"""How many times more often rows must repeat than chance explains, to count as copies."""
SAMPLED_ROWS = 20_000


def find_copies(features: pl.DataFrame, y: Vector) -> Indices | None:
    """Return a number for each row that only its copies share, or None if no row has a copy."""
    if not features.width:
        return None
    x_hashes = features.hash_rows()
    hashes = pl.DataFrame({"x": x_hashes, "y": y}).hash_rows()
    if hashes.n_unique() == len(y):
        return None
    _, first, pattern, counts = np.unique(hashes.to_numpy(), True, True, True)
    repeated = counts > 1
    # Row order, unlike that of the hashes, is the same in every release of polars.
    sample = np.sort(first)[:: 1 + len(first) // SAMPLED_ROWS]
    rows = first[repeated]

    if_independent = np.full(len(rows), float(len(y)))
    for cells in features:
        if_independent *= _shares(*(cells.gather(at).hash().to_numpy() for at in (rows, sample)))
    same_features = np.maximum(if_independent, _natural_repeats(x_hashes.to_numpy(), first)[rows])
    equal_by_chance = same_features * _shares(y[rows], y[sample])

    copied = np.zeros(len(first), np.bool_)
    copied[repeated] = MIN_ODDS * equal_by_chance < repeated.mean()
    return np.where(copied[pattern], first[pattern], np.arange(len(y))) if copied.any() else None


def _shares(values: AnyArray, sample: AnyArray) -> Vector:
    """Return the share of `sample` that equals each of `values`, counting at least one."""
    ordered = np.sort(sample)
    matches = np.searchsorted(ordered, values, "right") - np.searchsorted(ordered, values)
    shares: Vector = np.maximum(matches, 1) / len(sample)
    return shares


def _natural_repeats(x_hashes: AnyArray, distinct_rows: Indices) -> Vector:
    """Estimate how many other rows have each row's features without being copies of it.

    Columns that depend on each other, such as a product's name and its price, repeat far more than
    independent ones would. It shows in features that recur with different targets.
    """
    _, pattern, counts = np.unique(x_hashes, return_inverse=True, return_counts=True)
    mixed = np.bincount(pattern[distinct_rows]) > 1
    repeats: Vector = (np.maximum(mixed, mixed[counts > 1].mean()) * (counts - 1.0))[pattern]
    return repeats
