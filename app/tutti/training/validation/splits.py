"""Every split of rows, inner or outer: stratified, groups and copies whole, forward in time."""

from dataclasses import dataclass

import numpy as np

from tutti.arrays import Indices, Mask, Vector
from tutti.planning.validation import ValidationScheme
from tutti.training.core.data import TrainingSet


@dataclass(frozen=True, eq=False)
class Fold:
    """Ascending positions within a training set: those to fit on, and those held out."""

    train: Indices
    test: Indices


def split(data: TrainingSet, scheme: ValidationScheme, seed: int) -> list[Fold]:
    """Return the folds that `scheme` asks for; none if the data cannot be split."""
    if scheme.holdout is None:
        return kfold(data, scheme.folds, seed)
    fold = holdout(data, scheme.holdout, seed)
    return [] if fold is None else [fold]


def kfold(data: TrainingSet, count: int, seed: int) -> list[Fold]:
    """Return up to `count` folds with disjoint test rows; none if the data cannot be split."""
    if data.table.times is not None:
        return forward_folds(data, np.arange(1, count + 1) / (count + 1), seed)
    unit_of_row, strata, order = _shuffled_units(data, seed)
    # Dealing in turn, largest first within a stratum, evens out both classes and sizes.
    order = order[np.lexsort((-np.bincount(unit_of_row)[order], strata[order]))]
    fold_of_row = (np.argsort(order) % count)[unit_of_row]
    return _usable([(fold_of_row != fold, fold_of_row == fold) for fold in range(count)])


def holdout(data: TrainingSet, fraction: float, seed: int) -> Fold | None:
    """Return one fold, or None. A smaller fraction's test rows are among a larger one's."""
    if data.table.times is not None:
        return next(iter(forward_folds(data, np.array([1 - fraction]), seed)), None)
    unit_of_row, strata, order = _shuffled_units(data, seed)
    held = np.zeros(len(order), np.bool_)
    shuffled_strata = strata[order]
    for stratum in np.flatnonzero(np.bincount(strata)):
        own = order[shuffled_strata == stratum]
        # A class is on both sides whenever it has two units to give.
        held[own[: min(max(1, round(fraction * len(own))), len(own) - 1)]] = True
    return next(iter(_usable([(~held[unit_of_row], held[unit_of_row])])), None)


def subsample_rows(data: TrainingSet, max_rows: int, seed: int) -> Indices:
    """Return about `max_rows` positions: the latest of a time series, else a stratified draw."""
    if len(data) <= max_rows:
        return np.arange(len(data))
    if data.table.times is not None:
        return np.sort(np.argsort(data.table.times[data.rows], kind="stable")[-max_rows:])
    rng = np.random.default_rng(seed)
    labels = data.labels if data.classifies else np.zeros(len(data), np.int64)
    strata = (np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels)))
    drawn = [rng.choice(rows, -(-len(rows) * max_rows // len(data)), False) for rows in strata]
    return np.sort(np.concatenate(drawn))


def cross_fitting_folds(data: TrainingSet, folds: list[Indices], seed: int) -> list[Fold]:
    """Split held-out rows again, so that what is learned from them is scored on others.

    `folds` are the held-out rows of each fold. In a time series a fold learns only from earlier
    ones, so the first is never tested.
    """
    if len(folds) == 1:
        rows = folds[0]
        inner = kfold(data.take(rows), ValidationScheme().folds, seed)
        return [Fold(rows[fold.train], rows[fold.test]) for fold in inner]
    splits = []
    for index, test in enumerate(folds):
        others = folds[:index] + (folds[index + 1 :] if data.table.times is None else [])
        train = np.sort(np.concatenate([test[:0], *others]))
        if data.table.groups is not None:
            groups = data.table.groups[data.rows]
            train = train[~np.isin(groups[train], groups[test])]
        if len(train) and len(test):
            splits.append(Fold(train, test))
    return splits


def _shuffled_units(data: TrainingSet, seed: int) -> tuple[Indices, Indices, Indices]:
    """Return each row's unit (its group or copies), each unit's stratum, and the units shuffled.

    A unit's stratum is the rarest class that it holds.
    """
    groups = data.table.groups
    unit_of_row = data.units if groups is None else data.renumbered(groups)
    strata = np.zeros(int(unit_of_row.max(initial=-1)) + 1, np.int64)
    if data.classifies:
        rarity = np.argsort(np.argsort(-np.bincount(data.labels), kind="stable"))
        np.maximum.at(strata, unit_of_row, rarity[data.labels])
    return unit_of_row, strata, np.random.default_rng(seed).permutation(len(strata))


def forward_folds(data: TrainingSet, shares: Vector, seed: int) -> list[Fold]:
    """Cut time at these shares of the rows, and test each block on a fit of all before it."""
    assert data.table.times is not None
    times = data.table.times[data.rows]
    distinct = np.unique(times)
    if len(distinct) < 2:
        return []
    # A cut is a time, not a row, so that equal times stay together.
    cuts = np.unique(np.maximum(np.quantile(times, shares, method="higher"), distinct[1]))
    groups = data.renumbered(data.table.groups)
    turns = np.random.default_rng(seed).permutation(groups.max() + 1) % max(len(cuts), 4)
    masks = []
    for turn, (start, stop) in enumerate(zip(cuts, [*cuts[1:], np.inf], strict=True)):
        before, block = times < start, (times >= start) & (times < stop)
        # A group that spans the cut stays on one side of it: mostly training, and testing in turn.
        tested = block & (~np.isin(groups, groups[before]) | (turns[groups] == turn))
        masks.append((before & ~np.isin(groups, groups[tested]), tested))
    return _usable(masks)


def _usable(masks: list[tuple[Mask, Mask]]) -> list[Fold]:
    return [
        Fold(np.flatnonzero(train), np.flatnonzero(test))
        for train, test in masks
        if train.any() and test.any()
    ]
