"""Nearest neighbours. There is nothing to fit: the model is its prepared rows."""

import numpy as np

from tutti.runtime.learners.neighbours import Neighbours
from tutti.spec.learners import Knn
from tutti.training.preparation import SOFTNESS, Recipe, learn_preparation, unit_weights
from tutti.training.sample import Fitted, Sample

RECIPE = Recipe(SOFTNESS, max_levels=32)


def fit_knn(spec: Knn, sample: Sample) -> Fitted:
    preparation = learn_preparation(sample, RECIPE)
    # The first of equally near rows wins, and tables often come sorted by their target.
    order = np.random.default_rng(sample.seed).permutation(len(sample))
    node = Neighbours(
        preparation=preparation,
        points=preparation.predict(sample.problem.x.take(sample.rows[order], axis=0)),
        labels=sample.labels[order] if sample.classifies else np.zeros(len(sample), np.int64),
        values=np.ones(len(sample)) if sample.classifies else sample.y[order],
        weights=unit_weights(sample)[order],
        count=min(spec.n_neighbors, len(sample)),
        by_distance=spec.weights == "distance",
        outputs=sample.problem.outputs,
    )
    return Fitted(node, spec)
