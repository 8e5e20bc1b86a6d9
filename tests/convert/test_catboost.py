import catboost
import numpy as np
import pytest

from tests.support.imports import (
    CATEGORIES,
    assert_equal_predictions,
    at_thresholds,
    imported,
    predictions,
    table,
)
from tutti.errors import TuttiError
from tutti.model.trees.sweep_plan import plan_sweep

LOSSES = {
    **dict.fromkeys(["RMSE", "MAE", "Quantile:alpha=0.3", "Expectile:alpha=0.3"], "value"),
    **dict.fromkeys(["Huber:delta=1", "LogCosh", "Lq:q=3"], "value"),
    **dict.fromkeys(["MAPE", "Poisson", "Tweedie:variance_power=1.5"], "positive"),
    **dict.fromkeys(["Logloss", "CrossEntropy"], "binary"),
    "MultiClass": "classes",
}


def estimator(target, **settings):
    classifies = target in ("binary", "classes")
    kind = catboost.CatBoostClassifier if classifies else catboost.CatBoostRegressor
    quiet = {"thread_count": 1, "verbose": 0, "allow_writing_files": False}
    return kind(**{"iterations": 8, "learning_rate": 0.2, **quiet, **settings})


def with_text_levels(x):
    return x.astype({"plan": object, "branch": int}).fillna({"plan": "none given"})


def saved(fitted, folder, pool=None):
    fitted.save_model(str(folder / "model"), format="json", pool=pool)
    return (folder / "model").read_bytes()


@pytest.mark.parametrize(("loss", "target"), LOSSES.items())
def test_a_file_predicts_as_catboost_does(loss, target, tmp_path):
    x, y = table(missing=True)
    fitted = estimator(target, loss_function=loss).fit(x, y[target])
    model = imported(saved(fitted, tmp_path))
    rows = table(seed=1, missing=True)[0]
    rows.loc[::5, "spend"] = np.nan
    assert_equal_predictions(model, fitted, at_thresholds(model, rows))


@pytest.mark.parametrize("target", ["value", "classes"])
@pytest.mark.parametrize("nan_mode", ["Min", "Max"])
@pytest.mark.parametrize("grow_policy", ["SymmetricTree", "Depthwise", "Lossguide"])
def test_one_hot_categories_and_every_shape_of_tree(grow_policy, nan_mode, target, tmp_path):
    x, y = table(categories=True, missing=True)
    pool = catboost.Pool(x := with_text_levels(x), y[target], CATEGORIES)
    fitted = estimator(target, grow_policy=grow_policy, nan_mode=nan_mode, one_hot_max_size=99)
    model = imported(saved(fitted.fit(pool), tmp_path, pool))
    x.loc[::7, "plan"] = "unseen"
    assert_equal_predictions(model, fitted, at_thresholds(model, x))


@pytest.mark.parametrize("grow_policy", ["SymmetricTree", "Depthwise"])
def test_only_symmetric_trees_are_swept_a_depth_at_a_time(grow_policy, tmp_path):
    x, y = table(categories=True, missing=True)
    pool = catboost.Pool(x := with_text_levels(x), y["value"], CATEGORIES)
    fitted = estimator("value", grow_policy=grow_policy, depth=3, one_hot_max_size=99).fit(pool)
    model = imported(saved(fitted, tmp_path, pool))
    assert plan_sweep(model.root.trees.table()).symmetric == (grow_policy == "SymmetricTree")
    alone = [predictions(model, x[row : row + 1]) for row in range(64)]
    assert (predictions(model, x[:64]) == np.concatenate(alone)).all()


def test_labels_scale_bias_and_threshold_are_kept():
    x, y = table()
    fitted = estimator("binary", class_names=["stay", "leave"])
    fitted.fit(x, np.array(["stay", "leave"])[y["binary"]])
    fitted.set_scale_and_bias(0.7, -0.3)
    fitted.set_probability_threshold(0.3)
    model = imported(fitted)
    assert_equal_predictions(model, fitted, x)
    labels = np.array(model.card.classes)[model.decide(x.to_numpy().copy()).labels]
    assert (labels == fitted.predict(x)).all()
    assert (labels != fitted.classes_[predictions(model, x).argmax(axis=1)]).any()


def test_what_cannot_be_reproduced_is_refused_by_name(tmp_path):
    x, y = table(categories=True)
    x = with_text_levels(x)
    for settings, name in [
        ({}, "category statistics"),
        ({"one_hot_max_size": 99}, "only hashes.*pool="),
        ({"one_hot_max_size": 99, "loss_function": "RMSEWithUncertainty"}, "RMSEWithUncertainty"),
    ]:
        fitted = estimator("value", **settings).fit(x, y["value"], CATEGORIES)
        with pytest.raises(TuttiError, match=name):
            imported(saved(fitted, tmp_path))
