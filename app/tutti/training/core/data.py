"""The data that a fit learns from: one encoded table, and views of its rows and columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tutti.arrays import Indices, Mask, Matrix, Vector
from tutti.data.encoding.feature import Feature
from tutti.metrics import scores
from tutti.metrics.regression_losses import Scoring
from tutti.model.model import Model
from tutti.model.node import Decision
from tutti.planning.column_members import PredictionColumns
from tutti.planning.validation import ValidationScheme
from tutti.spec.base import Label, Metric, Task

PARITY_ROWS = 16
"""About how many rows `check_parity` compares a node and its library's model on."""


@dataclass(frozen=True, eq=False)
class ExternalInput:
    """What an external member reads: its source's features, which start at `offset` in `x`."""

    source: PredictionColumns | Model
    offset: int
    unseen: Mask | None = None
    """For a version, which of the table's rows it was not fitted on."""


@dataclass(frozen=True, eq=False)
class TrainingTable:
    """The encoded table, made once and shared by every fit of a job."""

    x: Matrix
    """Shaped (rows, features)."""
    y: Vector
    """Target values, or class indices. All zeros for anomaly detection."""
    task: Task
    features: tuple[Feature, ...]
    classes: tuple[Label, ...] = ()
    positive: int | None = None
    metric: Metric = "log_loss"
    groups: Indices | None = None
    times: Indices | None = None
    """Ranks: equal times have equal ranks."""
    scheme: ValidationScheme = field(default_factory=ValidationScheme)
    """How the job is validated, which is also how blends and stacks split by default."""
    external: Mapping[str, ExternalInput] = field(default_factory=dict)
    copies: Indices | None = None
    """Where some rows are copies: for each row, a number that only its copies share."""
    time_column: str | None = None
    """The column that `times` ranks, or the coarsest of several."""
    scoring: Scoring = scores.DEFAULT_SCORING
    monotone: Mapping[str, int] = field(default_factory=dict)
    """By column: 1 or -1, the way in which it may move the last output."""
    exposure: int | None = None
    """The feature that predictions are proportional to. No fit learns from it."""
    derived: bool = False
    """Whether `x` ends with the features that were derived for one fit."""

    @property
    def outputs(self) -> int:
        """How many outputs a node has: one for every class, seen by its fit or not, or else 1."""
        return len(self.classes) or 1


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The rows and columns of a table that one fit may learn from. It copies no features.

    A *row* is an index into the table, and a *position* is an index into `rows`.
    """

    table: TrainingTable
    rows: Indices
    """Distinct and ascending. A bootstrap's copies are weights, so they share one fold."""
    weights: Vector
    """Positive, one for each of `rows`."""
    columns: Indices
    """The features to learn from. The fitted node still reads the table's full width."""

    @classmethod
    def whole(cls, table: TrainingTable) -> "TrainingSet":
        """Return every row and column of `table`, with equal weights."""
        rows, width = table.x.shape
        return cls(table, np.arange(rows), np.ones(rows), np.arange(width))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def full_x(self) -> Matrix:
        """These rows at the table's full width, as nodes read them. Do not write to it."""
        x = self.table.x
        return x if len(self.rows) == len(x) else x.take(self.rows, axis=0)

    @property
    def parity_x(self) -> Matrix:
        """A few evenly spaced rows of `full_x`, on which `check_parity` tests a node."""
        return self.table.x[self.rows[:: max(1, len(self) // PARITY_ROWS)]]

    @cached_property
    def y(self) -> Vector:
        """The targets of these rows."""
        return self.table.y[self.rows]

    @cached_property
    def labels(self) -> Indices:
        """The class indices of these rows."""
        return self.y.astype(np.int64)

    @cached_property
    def units(self) -> Indices:
        """For each row, a number from 0 that only its copies share."""
        return self.renumbered(self.table.copies)

    def renumbered(self, groups: Indices | None) -> Indices:
        """Return these rows' `groups`, numbered from 0. With None, each row is its own group."""
        if groups is None:
            return np.arange(len(self))
        return np.unique(groups[self.rows], return_inverse=True)[1]

    @property
    def features(self) -> list[Feature]:
        """What each of `columns` holds."""
        return [self.table.features[column] for column in self.columns]

    @property
    def classifies(self) -> bool:
        """Whether the task is classification."""
        return self.table.task == "classification"

    def take(self, positions: Indices) -> "TrainingSet":
        """Return the rows at these ascending positions."""
        return replace(self, rows=self.rows[positions], weights=self.weights[positions])

    def resampled(self, counts: Indices) -> "TrainingSet":
        """Return the rows that were drawn, each with its weight multiplied by its count."""
        drawn = np.flatnonzero(counts)
        return replace(self, rows=self.rows[drawn], weights=self.weights[drawn] * counts[drawn])

    def loss(self, predictions: Decision) -> float:
        """Score predictions for these rows by the job's metric, turned so that lower is better."""
        table = self.table
        return scores.loss(
            table.metric, self.y, predictions, self.weights, table.positive, table.scoring
        )

    def mean_outputs(self) -> Vector:
        """Return the best constant prediction: the weighted class shares, or the weighted mean."""
        if not self.classifies:
            return np.array([self.y[0] + np.average(self.y - self.y[0], weights=self.weights)])
        totals = np.bincount(self.labels, self.weights, self.table.outputs)
        shares: Vector = totals / totals.sum()
        return shares
