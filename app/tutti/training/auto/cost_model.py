"""All that `auto` knows of a table before it fits anything, and what it expects fits to cost.

Boosting is timed on a sample of the table. The other costs are first guesses, in seconds of one
core, which the search corrects for each kind as it times its fits.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from tutti.data.encoding.feature import Feature
from tutti.spec.boosting import DEFAULT_LEAVES, GradientBoosting
from tutti.spec.ensembles import Blending, Spec
from tutti.spec.learners import Linear, Mlp
from tutti.spec.trees import ExtraTrees, RandomForest
from tutti.training.auto.serving_costs import ServingBounds
from tutti.training.boosting import Booster
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.features import derive
from tutti.training.learners.mlp import MAX_KNOTS, default_batch
from tutti.training.learners.solvers import NEWTON_SCHULZ_STEPS
from tutti.training.validation.splits import subsample_rows

ONE_HOT_LEVELS = 64
STEP_SECONDS, MULTIPLICATION_SECONDS = 1.2e-4, 2e-11
"""What any step of a perceptron takes, and what each multiplication in it adds."""
PROBE_ROWS, MAX_PROBE_ROWS, PROBE_ROUNDS = 3000, 30_000, 6
# The boosting rounds that each fit must have time for: with fewer, rows are better left out.
ROUNDS_FOR_A_FIT, ROUNDS_FOR_FOLDS = 250, 300
FOLDS, FEWER_FOLDS, ROUNDS_FOR_ALL_FOLDS = 6, 4, 20_000
# A holdout this large ranks members well enough, so folds must leave time for many members.
AMPLE_HELD_OUT, ROUNDS_FOR_MANY_MEMBERS = 5000, 5000
ROUND_OVERHEAD_FEATURES = 20
"""The part of a round that does not grow with the features takes as long as this many."""
HELD_OUT_SHARE = 1 / 8
PROBE = GradientBoosting(max_leaf_nodes=DEFAULT_LEAVES, max_features=0.6, min_samples_leaf=10)
GUESSED_ROW_SECONDS = 1e-6, 3e-8
"""For a sample whose targets are all the same, which cannot be boosted."""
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
    outputs: int
    counts: bool
    """The target is never negative and has a long upper tail, so effects may multiply."""
    setup_row_seconds: float
    """What deriving features and binning take, for each row."""
    round_row_seconds: float
    """What a round of 31 leaves takes, for each row."""
    time: str | None = None
    """The column by which the job is validated forward, if it is a feature."""

    @classmethod
    def of(cls, data: TrainingSet) -> "CostModel":
        """Measure `data`."""
        y, table = data.y, data.table
        skewed = not data.classifies and y.min() >= 0 and y.mean() > 1.1 * np.median(y)
        time = next((f.column for f in data.features if f.column == table.time_column), None)
        features, setup, one_round = _probe(data)
        width = sum(min(feature.levels, ONE_HOT_LEVELS) or 1 for feature in features)
        knots = min(MAX_KNOTS["adam"], 20 * sum(feature.kind == "number" for feature in features))
        shape = len(data), len(features), width, knots, table.outputs
        return cls(*shape, bool(skewed), setup, one_round, time)

    @property
    def margins(self) -> int:
        """How many values a boosted leaf holds."""
        return self.outputs if self.outputs > 2 else 1

    def round_seconds(self, spec: GradientBoosting = PROBE) -> float:
        """Estimate one boosting round."""
        # With few rows the time goes to each leaf's split, and with many to each depth's rows.
        power = np.interp(math.log10(self.rows), (3, 5), (0.7, 0.25))
        size = math.pow((spec.max_leaf_nodes or DEFAULT_LEAVES) / DEFAULT_LEAVES, power)
        widening = 1 + spec.combinations / (self.features + ROUND_OVERHEAD_FEATURES)
        return self.rows * self.round_row_seconds * size * widening

    def tree_seconds(self) -> float:
        """Estimate one tree of a forest."""
        return self.rows * math.log2(self.rows + 1) * (10 + 1.5 * self.features) * 1e-9 + 1e-4

    def tree_bytes(self, leaf_rows: int) -> float:
        """Estimate a deep tree's stored size. Leaves come to about 1.5 times their minimum."""
        leaves = self.rows / (1.5 * leaf_rows)
        return 18 * leaves + 9 * min(self.rows, leaves * self.outputs)

    def linear_seconds(self, splines: bool) -> float:
        """Estimate a linear model's fit."""
        columns = self.width + splines * self.knots / 2
        return self.rows * columns * (1 + self.outputs / 4) * 3e-8 + self.width**3 * 1e-10 + 0.01

    def network_seconds(self, spec: Mlp) -> float:
        """Estimate a perceptron's fit."""
        inputs = self.width + spec.splines * min(self.knots, MAX_KNOTS[spec.solver])
        layers = list(pairwise([inputs, *spec.hidden_layer_sizes, self.outputs]))
        shown = self.rows * (spec.max_iter or 0)
        batch = default_batch(spec, shown)
        # A row meets each weight three times, and the solver's work on it is like 50 rows'.
        work = sum(3 * (batch + 50) * a * b for a, b in layers)
        if spec.solver == "muon":
            work += sum(3 * NEWTON_SCHULZ_STEPS * min(a, b) * a * b for a, b in layers[:-1])
        return shown / batch * (STEP_SECONDS + work * MULTIPLICATION_SECONDS) + shown * 4e-7

    def kernel_seconds(self) -> float:
        """Estimate an RBF SVM's fit."""
        return (self.rows / 3000) ** 2 * (0.12 + 0.004 * self.width) + 0.01 * self.outputs

    def fit_seconds(self, spec: Spec) -> float | None:
        """Estimate one fit of a forest, a perceptron or a linear model."""
        if isinstance(spec, ExtraTrees | RandomForest):
            return spec.n_estimators * self.tree_seconds()
        if isinstance(spec, Mlp):
            return self.network_seconds(spec)
        return self.linear_seconds(spec.splines) if isinstance(spec, Linear) else None


def _probe(data: TrainingSet) -> tuple[Sequence[Feature], float, float]:
    """Boost a sample; return its features, and each row's seconds of setting up and of one round.

    The features include the derived ones. The clock is this thread's own, which other work on the
    machine does not advance.
    """
    rows = min(max(PROBE_ROWS, len(data) // 16), MAX_PROBE_ROWS)
    sample = data.take(subsample_rows(data, rows, seed=0))
    if not np.ptp(sample.y):
        return data.features, *GUESSED_ROW_SECONDS
    started = time.thread_time()
    derived = derive(sample).data
    booster = Booster(PROBE, derived, FitContext())
    booster.advance(1)
    ready = time.thread_time()
    booster.advance(PROBE_ROUNDS)
    round_seconds = max(time.thread_time() - ready, 1e-5) / max(1, booster.rounds - 1)
    return derived.features, (ready - started) / len(sample), round_seconds / len(sample)


def plan_blend(
    data: TrainingSet, context: FitContext, costs: CostModel, bounds: ServingBounds
) -> Blending:
    """Return a blend without members: its folds or holdout, and how many rows each fit may take."""
    scheme = data.table.scheme
    rounds = max(0.0, context.deadline - time.time()) * context.threads / costs.round_seconds()
    setup = costs.setup_row_seconds / costs.round_row_seconds
    # With time-ordered rows no fold model has seen the latest rows, which matter most.
    refit = not bounds.allows_fold_models or data.table.times is not None
    pooling: Literal["mean", "product"] = "product" if data.classifies else "mean"
    large = costs.rows * HELD_OUT_SHARE >= AMPLE_HELD_OUT
    needed = (ROUNDS_FOR_MANY_MEMBERS if large else ROUNDS_FOR_FOLDS) + 3 * setup
    if not scheme.explicit and (rounds >= FEWER_FOLDS * needed or costs.rows <= 2 * MIN_ROWS):
        ample = rounds >= FOLDS * max(needed, ROUNDS_FOR_ALL_FOLDS) or costs.rows <= 2 * MIN_ROWS
        return Blending(folds=FOLDS if ample else FEWER_FOLDS, refit=refit, pooling=pooling)

    fits = refit + (scheme.folds if scheme.explicit and not scheme.holdout else 1)
    affordable = max(MIN_ROWS, int(costs.rows * rounds / fits / (ROUNDS_FOR_A_FIT + setup)))
    held_out = min(costs.rows * HELD_OUT_SHARE, affordable / 5, MAX_HELD_OUT)
    return Blending(
        holdout=None if scheme.explicit else float(f"{held_out / costs.rows:.2g}"),
        max_samples=affordable if affordable < costs.rows else None,
        refit=refit,
        pooling=pooling,
    )
