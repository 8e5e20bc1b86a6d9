"""All that `auto` knows of a table before it fits anything, and what it expects fits to cost.

Costs are seconds on one core of a reference machine. The search scales them by what it measures.
"""

import math
import time
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tutti.arrays import Indices
from tutti.spec.ensembles import Blending
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet

ONE_HOT_LEVELS, MAX_KNOTS, SAMPLED_ROWS = 64, 320, 1000
COARSE_BINS = 63
# A bound this tight leaves no room to run a model for each fold.
MIN_LATENCY_FOR_FOLD_MODELS = 250.0
# The boosting rounds that each fit must have time for: with fewer, rows are better left out.
ROUNDS_FOR_A_FIT, ROUNDS_FOR_FOLDS = 250, 200
# Each fold's model is served, so more folds would leave less of the latency bound for members.
FOLDS = 6
MIN_ROWS, MAX_HELD_OUT = 500, 50_000


@dataclass(frozen=True, eq=False)
class CostModel:
    """A table's dimensions, and the time and size of each kind of fit that they imply."""

    rows: int
    features: int
    width: int
    """Features once categories are spread into a column for each level."""
    knots: int
    """The columns that splines add."""
    distinct: Indices
    """About how many values each feature has, as far as it bears on the count of its bins."""
    outputs: int
    counts: bool
    """The target is never negative and has a long upper tail, so effects may multiply."""
    time: str | None = None
    """The column by which the job is validated forward, if it is a feature."""

    @classmethod
    def of(cls, data: TrainingSet) -> "CostModel":
        """Measure `data`."""
        y, features = data.y, data.features
        skewed = not data.classifies and y.min() >= 0 and y.mean() > 1.1 * np.median(y)
        width = sum(min(feature.levels, ONE_HOT_LEVELS) or 1 for feature in features)
        knots = min(MAX_KNOTS, 20 * sum(feature.kind == "number" for feature in features))
        some = data.rows[:: max(1, len(data) // SAMPLED_ROWS)]
        ordered = np.sort(data.table.x[np.ix_(some, data.columns)], axis=0)
        distinct = 1 + (ordered[1:] > ordered[:-1]).sum(axis=0)
        outputs = data.table.outputs
        time = next((f.column for f in features if f.column == data.table.time_column), None)
        return cls(len(data), len(features), width, knots, distinct, outputs, bool(skewed), time)

    @property
    def margins(self) -> int:
        """How many values a boosted leaf holds."""
        return self.outputs if self.outputs > 2 else 1

    def round_seconds(self, leaves: int = 31, max_bins: int = COARSE_BINS) -> float:
        """Estimate one boosting round."""
        rows = (8 + 0.3 * self.features) * math.pow(leaves / 31, 0.35) + 2 * (self.margins - 1)
        bins = int(np.minimum(self.distinct, max_bins).sum())
        splits = min(leaves, self.rows / 10) * (1.3 + 0.002 * bins) * 1e-6
        return self.rows * rows * 1e-9 + splits + 1e-5

    def tree_seconds(self) -> float:
        """Estimate one tree of a forest."""
        return self.rows * math.log2(self.rows + 1) * (4 + 0.6 * self.features) * 1e-9 + 1e-4

    def tree_bytes(self, leaf_rows: int) -> float:
        """Estimate a deep tree's stored size. Leaves come to about 1.5 times their minimum."""
        leaves = self.rows / (1.5 * leaf_rows)
        return 18 * leaves + 9 * min(self.rows, leaves * self.outputs)

    def linear_seconds(self, splines: bool) -> float:
        """Estimate a linear model's fit."""
        columns = self.width + splines * self.knots / 2
        return self.rows * columns * (1 + self.outputs / 4) * 3e-8 + self.width**3 * 1e-10 + 0.01

    def epoch_seconds(self, units: int) -> float:
        """Estimate one epoch of a perceptron with two hidden layers of `units`."""
        weights = units * (self.width + self.knots + units + self.outputs)
        return self.rows * (1.5e-6 + weights * 3.5e-11) + 1e-3

    def kernel_seconds(self) -> float:
        """Estimate an RBF SVM's fit."""
        return (self.rows / 3000) ** 2 * (0.12 + 0.004 * self.width) + 0.01 * self.outputs


def plan_blend(
    data: TrainingSet, context: FitContext, costs: CostModel, latency_us: float
) -> Blending:
    """Return a blend without members: its folds or holdout, and how many rows each fit may take."""
    scheme = data.table.scheme
    rounds = max(0.0, context.deadline - time.time()) * context.threads / costs.round_seconds()
    # With time-ordered rows no fold model has seen the latest rows, which matter most.
    refit = latency_us < MIN_LATENCY_FOR_FOLD_MODELS or data.table.times is not None
    pooling: Literal["mean", "product"] = "product" if data.classifies else "mean"
    if not scheme.explicit and (rounds >= FOLDS * ROUNDS_FOR_FOLDS or costs.rows <= 2 * MIN_ROWS):
        return Blending(folds=FOLDS, refit=refit, pooling=pooling)

    fits = refit + (scheme.folds if scheme.explicit and not scheme.holdout else 1)
    affordable = max(MIN_ROWS, int(costs.rows * rounds / fits / ROUNDS_FOR_A_FIT))
    held_out = min(costs.rows / 8, affordable / 5, MAX_HELD_OUT)
    return Blending(
        holdout=None if scheme.explicit else float(f"{held_out / costs.rows:.2g}"),
        max_samples=affordable if affordable < costs.rows else None,
        refit=refit,
        pooling=pooling,
    )
