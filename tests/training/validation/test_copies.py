import numpy as np
import polars as pl
import pytest

from tests.support.problems import answers, trained_on
from tutti.training.validation.copies import find_copies


def test_only_the_copied_rows_share_a_number():
    random = np.random.default_rng(0)
    source = np.r_[np.arange(200), random.integers(20, size=150)]
    features = pl.DataFrame({"a": random.normal(size=200), "b": random.normal(size=200).round(1)})
    y = (np.arange(200) < 20).astype(float)
    assert find_copies(features, y) is None
    assert find_copies(features[source], y[source]).tolist() == source.tolist()


@pytest.mark.parametrize("columns", [1, 3, 5, 6])
@pytest.mark.parametrize("noisy", [False, True])
def test_rows_of_small_categories_are_equal_by_chance(columns, noisy):
    random = np.random.default_rng(columns)
    levels = random.integers(4, size=(1000, columns))
    y = levels[:, 0] + noisy * random.normal(size=1000) > 1.5
    assert find_copies(pl.DataFrame(levels), y.astype(float)) is None


def test_columns_that_describe_one_product_repeat_by_chance():
    random = np.random.default_rng(0)
    products, sold = random.normal(size=(50, 5)), random.integers(50, size=1000)
    y = products[sold, 0] + random.normal(size=1000) > 0
    assert find_copies(pl.DataFrame(products[sold]), y.astype(float)) is None


def test_an_oversampled_class_has_its_true_recall_out_of_bag():
    random = np.random.default_rng(0)
    frame = pl.DataFrame(random.normal(size=(2300, 4))).with_columns(y=random.random(2300) < 0.1)
    old, new = frame[:300], frame[300:].filter("y")
    trained = trained_on(
        pl.concat([old, *[old.filter("y")] * 8]), {"kind": "random_forest"}, positive=True
    )
    assert trained.out_of_fold.fold_models[0].bags is not None
    recall = answers(trained.model, new).labels.mean()
    assert trained.model.card.metrics["recall"] == pytest.approx(recall, abs=0.15)
