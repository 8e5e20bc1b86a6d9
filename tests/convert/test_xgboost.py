import json

import numpy as np
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from tests.support.imports import (
    CATEGORIES,
    assert_equal_predictions,
    at_thresholds,
    imported,
    predictions,
    table,
)
from tutti.convert import ubjson
from tutti.errors import TuttiError

FLOAT32 = 3e-6
OBJECTIVES = {
    "reg:squarederror": "value",
    "reg:squaredlogerror": "positive",
    "reg:pseudohubererror": "value",
    "reg:absoluteerror": "value",
    "reg:quantileerror": "value",
    "reg:logistic": "share",
    "reg:gamma": "positive",
    "reg:tweedie": "positive",
    "count:poisson": "positive",
    "binary:logistic": "binary",
    "multi:softprob": "classes",
    "multi:softmax": "classes",
}


def estimator(target, **settings):
    kind = xgboost.XGBClassifier if target in ("binary", "classes") else xgboost.XGBRegressor
    return kind(**{"n_estimators": 8, "n_jobs": 1, "enable_categorical": True, **settings})


def saved(fitted, form="ubj"):
    return bytes(fitted.get_booster().save_raw(form))


@pytest.mark.parametrize("mixed", [False, True])
@pytest.mark.parametrize(("objective", "target"), OBJECTIVES.items())
def test_both_formats_predict_as_xgboost_does(objective, target, mixed):
    x, y = table(categories=mixed, missing=mixed)
    settings = {"quantile_alpha": 0.3} if "quantile" in objective else {}
    fitted = estimator(target, objective=objective, **settings).fit(x, y[target])
    rows = table(seed=1, categories=mixed, missing=True)[0].astype(x.dtypes)
    for form in ("json", "ubj"):
        model = imported(saved(fitted, form))
        assert_equal_predictions(model, fitted, at_thresholds(model, rows), FLOAT32)


@pytest.mark.parametrize("target", ["value", "binary", "classes"])
@pytest.mark.parametrize(
    "settings",
    [
        {"booster": "dart", "rate_drop": 0.4},
        {"booster": "gblinear", "base_score": 0.4},
        {"num_parallel_tree": 3, "subsample": 0.6},
        {"tree_method": "exact", "gamma": 3, "enable_categorical": False},
        {"multi_strategy": "multi_output_tree"},
        {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": 20},
        {"missing": 0.0},
        {"gamma": 1e9, "base_score": 0.2},
    ],
    ids=lambda settings: "-".join(map(str, next(iter(settings.items())))),
)
def test_each_way_of_boosting_is_kept(settings, target):
    x, y = table(missing=True)
    fitted = estimator(target, **settings).fit(x, y[target])
    assert_equal_predictions(imported(fitted), fitted, x, 10 * FLOAT32)


@pytest.mark.parametrize("target", ["value", "classes"])
def test_rounds_after_the_best_iteration_are_left_out(target):
    (x, y), (held, truth) = table(), table(seed=1)
    fitted = estimator(target, n_estimators=99, learning_rate=0.9, early_stopping_rounds=4)
    fitted.fit(x, y[target], eval_set=[(held, truth[target])], verbose=False)
    model = imported(saved(fitted))
    assert model.root.size == fitted.best_iteration + 1 < fitted.get_booster().num_boosted_rounds()
    assert_equal_predictions(model, fitted, held, FLOAT32)


def test_categories_without_stored_levels_are_read_as_codes():
    x, y = table(categories=True)
    codes = x.assign(**{name: x[name].cat.codes for name in CATEGORIES}).to_numpy(float)
    fitted = estimator("value", feature_types=list("qcqqc")).fit(codes, y["value"])
    model = imported(saved(fitted))
    codes[::3, 4] = np.resize([-1, 200, np.nan], len(codes[::3]))
    assert [column.name for column in model.card.columns] == ["f0", "f1", "f2", "f3", "f4"]
    assert "no levels for 'f1', 'f4'" in model.card.notes[0]
    np.testing.assert_allclose(model.root.predict(codes)[:, 0], fitted.predict(codes), atol=FLOAT32)


def test_an_unseen_level_is_a_missing_value():
    x, y = table(categories=True, missing=True)
    model = imported(estimator("value").fit(x, y["value"]))
    unseen, missing = (predictions(model, x.assign(plan=plan)) for plan in ("new", None))
    assert (unseen == missing).all()


@pytest.mark.parametrize("sparse_threshold", [0, 1])
def test_behind_a_sparse_pipeline_zeros_are_missing(sparse_threshold):
    x, y = table(categories=True, missing=True)
    encode = make_column_transformer(
        (OneHotEncoder(), CATEGORIES), remainder="passthrough", sparse_threshold=sparse_threshold
    )
    fitted = make_pipeline(encode, estimator("binary")).fit(x, y["binary"])
    assert_equal_predictions(imported(fitted), fitted, x, FLOAT32)


def test_ubjson_decodes_to_the_same_document_as_json():
    x, y = table(categories=True)
    fitted = estimator("value").fit(x, y["value"])
    text, binary = saved(fitted, "json"), saved(fitted)
    assert ubjson.loads(binary) == json.loads(text, parse_float=lambda n: float(np.float32(n)))


def test_what_cannot_be_reproduced_is_refused_by_name():
    x, y = table(categories=True)
    accented = x.assign(plan=x.plan.cat.rename_categories({"pro": "prö"}))
    ranker = xgboost.XGBRanker(n_estimators=1, n_jobs=1, enable_categorical=True)
    for fitted, name in [
        (ranker.fit(x, y["classes"], qid=np.zeros(len(x))), "rank:ndcg"),
        (estimator("binary", objective="binary:hinge").fit(x, y["binary"]), "binary:hinge"),
        (estimator("value").fit(x, np.c_[y["value"], y["share"]]), "several targets"),
        (estimator("classes", booster="gblinear").fit(x[["age"]], y["classes"]), "gblinear"),
        (estimator("value").fit(accented, y["value"]), "'plan'.*ASCII"),
    ]:
        with pytest.raises(TuttiError, match=name):
            imported(saved(fitted))
