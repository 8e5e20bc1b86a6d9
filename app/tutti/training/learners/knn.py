"""k-nearest neighbours."""

import numpy as np

from tutti.model.learners.knn import NearestNeighbours
from tutti.spec.learners import Knn
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.learners.preprocessing import SOFT_CLIP, fit_preprocessor, mean_one_weights


def fit_knn(spec: Knn, data: TrainingSet, context: FitContext) -> Fitted:
    """Store the preprocessed rows and their targets, which are the whole model."""
    preprocessor = fit_preprocessor(data, SOFT_CLIP, max_levels=32)
    # The first of equally near rows wins, and tables often come sorted by their target.
    order = np.random.default_rng(context.seed).permutation(len(data))
    node = NearestNeighbours(
        preprocessor=preprocessor,
        points=preprocessor.predict(data.table.x.take(data.rows[order], axis=0)),
        labels=data.labels[order] if data.classifies else np.zeros(len(data), np.int64),
        values=np.ones(len(data)) if data.classifies else data.y[order],
        weights=mean_one_weights(data)[order],
        count=min(spec.n_neighbors, len(data)),
        by_distance=spec.weights == "distance",
        outputs=data.table.outputs,
    )
    return Fitted(node, spec)
