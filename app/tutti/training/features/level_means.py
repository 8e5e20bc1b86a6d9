"""The mean target of each level, shrunk towards the overall mean as far as the data ask."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.training.features.targets import Targets

SMOOTHING_RANGE = (1e-6, 1000.0)
"""The floor only avoids 0 / 0. Shrinking more than the noise asks makes a mean vary with its
count, which differs between folds, and so blurs a target that the level tells exactly."""
MAX_FOLD_VARIANCE = 0.05
"""Means are stable if leaving out a fold moves them by at most this share of their variance."""
STRONG_SHARE = 0.5
"""Means that explain less of the target get a tighter limit. A row's own noise is then much of what
they know of it, and trees find it by comparing them with statistics that are out of fold."""


@dataclass(frozen=True, eq=False)
class LevelMeans:
    """A one-way analysis of variance of `y`, whose rows have the levels `codes`."""

    targets: Targets
    y: Matrix
    """Centred, and shaped (rows, outputs)."""
    codes: Indices
    levels: int

    @cached_property
    def totals(self) -> tuple[Vector, Matrix]:
        """Each level's weight, and its weighted sum of `y`."""
        return self._totals(slice(None))

    @cached_property
    def seen(self) -> int:
        """How many levels the rows have."""
        return int(np.count_nonzero(self.totals[0]))

    @cached_property
    def between(self) -> float:
        """The sum of squares between levels."""
        weights, sums = self.totals
        return float((np.square(sums).sum(axis=1) / np.maximum(weights, 1e-300)).sum())

    @cached_property
    def noise(self) -> float:
        """The variance within a level."""
        within = len(self.y) * self.targets.mean_product(self.y, self.y) - self.between
        return max(within, 1e-9) / max(1, len(self.y) - self.seen)

    def z_score(self, fitted: int = 1) -> float:
        """Return how many standard errors the levels differ by, if `y` lacks `fitted` means."""
        freedom = max(1, self.seen - fitted)
        variance = 2 / freedom + 2 / max(1, len(self.y) - self.seen)
        ratio = self.between / freedom / self.noise if self.seen < len(self.y) else 1.0
        return float(np.log(max(ratio, 1e-9)) / np.sqrt(variance))

    def residuals(self) -> Matrix:
        """Return `y` less the plain mean of each row's level."""
        weights, sums = self.totals
        return self.y - (sums / np.maximum(weights, 1e-300)[:, None])[self.codes]

    def statistics(self, rows: Indices | slice = slice(None)) -> Matrix:
        """Return each level's count and shrunk means among `rows`, shaped (levels, 1 + outputs).

        Counts are logarithms, scaled to all the rows so that they do not tell the folds apart.
        """
        weights, sums = self._totals(rows)
        overall = sums.sum(axis=0) / weights.sum()
        means = (sums - np.outer(weights, overall)) / (weights + self._smoothing)[:, None]
        return np.column_stack([np.log1p(weights * len(self.y) / weights.sum()), means])

    @cached_property
    def out_of_fold(self) -> Matrix:
        """Each row's `statistics`, from the rows that its inner fold is fitted on."""
        values = np.zeros((len(self.y), 1 + self.y.shape[1]))
        for fold in self.targets.folds:
            values[fold.test] = self.statistics(fold.train)[self.codes[fold.test]]
        return values

    def training_values(self) -> Matrix:
        """Return each row's `statistics` for a learner to be fitted on: out of fold, unless stable.

        Stable means owe little to a row's own target, so they are given as prediction gives them.
        Out of fold, trees would split on the differences between folds, which no new row has. A
        level that its fold has not seen stays unseen, and in time no row learns from later ones.
        """
        values, targets = self.out_of_fold, self.targets
        served = np.where(values[:, :1] > 0, self.statistics()[self.codes], values)
        means, moved = served[:, 1:], (served - values)[:, 1:]
        explained = targets.mean_product(means, means)
        most = MAX_FOLD_VARIANCE * explained * min(1.0, explained / STRONG_SHARE)
        stable = targets.data.table.times is None and targets.mean_product(moved, moved) <= most
        return served if stable else values

    @cached_property
    def _smoothing(self) -> float:
        """The empirical Bayes weight of the overall mean: variance within over variance between."""
        rows, weights = len(self.y), self.totals[0]
        signal = self.between - (self.seen - 1) * self.noise
        ratio = self.noise * (rows - weights @ weights / rows) / max(signal, 1e-9)
        return float(np.clip(ratio, *SMOOTHING_RANGE))

    def _totals(self, rows: Indices | slice) -> tuple[Vector, Matrix]:
        codes, weights = self.codes[rows], self.targets.weights[rows]
        sums = [np.bincount(codes, weights * y, self.levels) for y in self.y[rows].T]
        return np.bincount(codes, weights, self.levels).astype(np.float64), np.column_stack(sums)
