"""Nearest neighbours. There is nothing to fit: the model is its prepared rows."""

import numpy as np

from tutti.model.learners.knn import NearestNeighbours
from tutti.spec.learners import Knn
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.learners.preprocessing import (
    SOFTNESS,
    PreprocessingOptions,
    fit_preprocessor,
    unit_weights,
)

RECIPE = PreprocessingOptions(SOFTNESS, max_levels=32)


def fit_knn(spec: Knn, data: TrainingSet, context: FitContext) -> Fitted:
    preparation = fit_preprocessor(data, RECIPE)
    # The first of equally near rows wins, and tables often come sorted by their target.
    order = np.random.default_rng(context.seed).permutation(len(data))
    node = NearestNeighbours(
        preprocessor=preparation,
        points=preparation.predict(data.table.x.take(data.rows[order], axis=0)),
        labels=data.labels[order] if data.classifies else np.zeros(len(data), np.int64),
        values=np.ones(len(data)) if data.classifies else data.y[order],
        weights=unit_weights(data)[order],
        count=min(spec.n_neighbors, len(data)),
        by_distance=spec.weights == "distance",
        outputs=data.table.outputs,
    )
    return Fitted(node, spec)
