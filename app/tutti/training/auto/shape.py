"""All that `auto` knows of a table before it fits anything, and the folds that it can afford."""

import time
from dataclasses import dataclass

import numpy as np

from tutti.spec.ensembles import Blending
from tutti.training.sample import Sample

ONE_HOT_LEVELS = 64
# A bound this tight leaves no room to run a model for each fold.
LEAST_LATENCY_FOR_FOLD_MODELS = 250.0
# The work, in `Shape.row_seconds` a row, that each fold should have time for.
WORK_FOR_FOLDS, WORK_FOR_MORE_FOLDS = 1.5, 25.0
FEWEST_ROWS, MOST_HELD_OUT = 500, 50_000


@dataclass(frozen=True)
class Shape:
    rows: int
    """That one fit learns from."""
    features: int
    width: int
    """Features once categories are spread into a column for each level."""
    outputs: int
    counts: bool
    """The target is never negative and has a long upper tail, so effects may multiply."""

    @classmethod
    def of(cls, sample: Sample) -> "Shape":
        y, features = sample.y, sample.features
        skewed = not sample.classifies and y.min() >= 0 and y.mean() > 1.05 * np.median(y)
        width = sum(min(feature.levels, ONE_HOT_LEVELS) or 1 for feature in features)
        return cls(len(sample), len(features), width, sample.problem.outputs, bool(skewed))

    @property
    def trees_a_round(self) -> int:
        return self.outputs if self.outputs > 2 else 1

    @property
    def row_seconds(self) -> float:
        """What a row adds to 100 rounds of boosting, which is the least that is worth fitting."""
        return 100 * self.trees_a_round * (20 + self.features) * 1.2e-9


def frame_for(sample: Sample, shape: Shape, latency_us: float) -> Blending:
    """A blend without its members: the splits, and how many rows each fit may take."""
    scheme = sample.problem.scheme
    seconds = max(0.0, sample.deadline - time.time()) * sample.threads
    work = seconds / (shape.row_seconds * shape.rows)
    # Under time no fold model has seen the latest rows, which matter most.
    refit = latency_us < LEAST_LATENCY_FOR_FOLD_MODELS or sample.problem.times is not None
    folds = holdout = None
    if scheme.chosen:
        fits = 1 if scheme.holdout else scheme.folds
    elif work >= 6 * WORK_FOR_FOLDS:
        fits = folds = 8 if work >= 8 * WORK_FOR_MORE_FOLDS else 6
    else:
        fits = 1
    affordable = max(FEWEST_ROWS, int(shape.rows * work / (fits + refit) / (2 * WORK_FOR_FOLDS)))
    if fits == 1 and not scheme.chosen:
        holdout = round(
            max(0.001, min(shape.rows, affordable, 8 * MOST_HELD_OUT) / 8 / shape.rows), 4
        )
    thinned = affordable < shape.rows and folds is None
    return Blending(
        folds=folds,
        holdout=holdout,
        max_samples=affordable if thinned else None,
        refit=refit,
        calibrate=sample.classifies,
    )
