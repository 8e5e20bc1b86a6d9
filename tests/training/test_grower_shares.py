"""Node sizes given as a share of the rows."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from tutti.data.encoding.feature import Feature
from tutti.spec.trees import Tree
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet, TrainingTable
from tutti.training.learners.tree import fit_tree


@pytest.mark.parametrize("share", [{"min_samples_leaf": 0.061}, {"min_samples_split": 0.201}])
def test_a_share_gives_the_tree_that_scikit_learn_grows(share):
    random = np.random.default_rng(0)
    x, y = random.permutation(100)[:, None].astype(float), random.normal(size=100)
    sample = TrainingSet.whole(
        TrainingTable(x, y, "regression", (Feature("x", "x"),), metric="rmse")
    )
    ours = fit_tree(Tree().model_copy(update=share), sample, FitContext()).node.predict(x)[:, 0]
    np.testing.assert_allclose(ours, DecisionTreeRegressor(**share).fit(x, y).predict(x))
