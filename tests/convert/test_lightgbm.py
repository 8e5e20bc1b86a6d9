import lightgbm
import numpy as np
import pytest

from tests.support.boosting import mixed
from tests.support.stored_trees import edge_rows
from tutti.convert.lightgbm import read_trees
from tutti.model.trees.boosted import BoostedTrees


@pytest.mark.parametrize(("classes", "levels"), [(0, 4), (0, 100), (3, 40)])
def test_compiled_trees_equal_lightgbm_at_thresholds_gaps_and_unseen_levels(classes, levels):
    sample = mixed(1500, classes, levels)
    settings = {"verbosity": -1, "num_threads": 1, "min_data_per_group": 5, "cat_smooth": 1}
    settings |= {"objective": "multiclass", "num_class": 3} if classes else {}
    data = lightgbm.Dataset(sample.table.x, sample.y, categorical_feature=[0])
    model = lightgbm.train(settings, data, 15)
    trees = read_trees(model.model_to_string(), 5, 1.0)
    outputs = classes or 1
    node = BoostedTrees(
        trees, 0.0, "softmax" if classes else "identity", np.arange(outputs), outputs
    )
    node.validate(5)

    x = edge_rows(trees, 4000)
    x[:, 0] = np.random.default_rng(0).choice([*range(levels + 70), np.nan, -1, 1e9], len(x))
    x[::4, 2] = np.resize([-1, 1, -0.99, 0.99, -1.01, 1.01], 1000) * float(np.float32(1e-35))
    expected = model.predict(x, num_threads=1).reshape(len(x), -1)
    np.testing.assert_allclose(node.predict(x), expected, rtol=0, atol=1e-12)
