import lightgbm
import numpy as np
import pytest

from tests.support.imports import assert_equal_predictions, at_thresholds, imported, table
from tutti.errors import TuttiError

OBJECTIVES = {
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair", "quantile"], "value"),
    **dict.fromkeys(["mape", "poisson", "gamma", "tweedie"], "positive"),
    "cross_entropy": "share",
    "binary": "binary",
    "multiclass": "classes",
}


def estimator(target, **settings):
    kind = lightgbm.LGBMClassifier if target in ("binary", "classes") else lightgbm.LGBMRegressor
    small = {"min_data_per_group": 3, "cat_smooth": 1, "min_child_samples": 5}
    return kind(**{"n_estimators": 8, "n_jobs": 1, "verbose": -1, **small, **settings})


def saved(fitted):
    return fitted.booster_.model_to_string().encode()


@pytest.mark.parametrize("mixed", [False, True])
@pytest.mark.parametrize(("objective", "target"), OBJECTIVES.items())
def test_a_file_predicts_as_lightgbm_does(objective, target, mixed):
    x, y = table(categories=mixed, missing=mixed)
    fitted = estimator(target, objective=objective).fit(x, y[target])
    rows = table(seed=1, categories=mixed, missing=True)[0]
    if mixed:
        rows["plan"] = rows.plan.cat.rename_categories({"pro": "unseen"})
    model = imported(saved(fitted))
    assert_equal_predictions(model, fitted, at_thresholds(model, rows))


@pytest.mark.parametrize("target", ["value", "binary", "classes"])
@pytest.mark.parametrize(
    "settings",
    [
        {"zero_as_missing": True},
        {"use_missing": False},
        {"boosting_type": "dart"},
        {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1},
        {"sigmoid": 0.4},
        {"min_split_gain": 1e9},
    ],
    ids=lambda settings: "-".join(map(str, next(iter(settings.items())))),
)
def test_each_way_of_boosting_is_kept(settings, target):
    x, y = table(categories=True, missing=True)
    fitted = estimator(target, **settings).fit(x, y[target])
    model = imported(fitted)
    assert_equal_predictions(model, fitted, at_thresholds(model, x))


def test_a_classifier_of_proportions_has_two_classes():
    x, y = table()
    fitted = estimator("binary", objective="cross_entropy").fit(x, y["binary"])
    assert_equal_predictions(imported(fitted), fitted, x)


def test_a_booster_stops_at_its_best_iteration_and_windows_line_ends_are_read():
    (x, y), (held, truth) = table(), table(seed=1)
    booster = lightgbm.train(
        {"learning_rate": 0.9, "num_threads": 1, "verbose": -1, "early_stopping_round": 4},
        lightgbm.Dataset(x, y["value"]),
        valid_sets=[lightgbm.Dataset(held, truth["value"])],
        keep_training_booster=True,
    )
    assert booster.best_iteration < booster.num_trees()
    for source in (booster, booster.model_to_string().replace("\n", "\r\n").encode()):
        assert_equal_predictions(imported(source), booster, held)


def test_categories_without_stored_levels_are_read_as_codes():
    x, y = table(categories=True)
    x = x.drop(columns="plan").astype({"branch": int})
    fitted = estimator("value").fit(x, y["value"], categorical_feature=["branch"])
    assert_equal_predictions(imported(saved(fitted)), fitted, x)


def test_what_cannot_be_reproduced_is_refused_by_name():
    x, y = table(categories=True)
    ranker = lightgbm.LGBMRanker(n_estimators=1, n_jobs=1, verbose=-1)
    ordered = x.assign(plan=x.plan.cat.as_ordered())

    def custom(truth, predicted):
        return predicted - truth, np.ones(len(truth))

    for fitted, name in [
        (ranker.fit(x, y["classes"], group=[len(x)]), "lambdarank"),
        (estimator("classes", objective="ova").fit(x, y["classes"]), "multiclassova"),
        (estimator("value", objective=custom).fit(x, y["value"]), "custom"),
        (estimator("value", linear_tree=True).fit(x, y["value"]), "linear trees"),
        (estimator("value", reg_sqrt=True).fit(x, y["value"]), "reg_sqrt"),
        (estimator("value").fit(ordered, y["value"]), "whose levels"),
    ]:
        with pytest.raises(TuttiError, match=name):
            imported(saved(fitted))
