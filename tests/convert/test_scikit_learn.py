import subprocess
import sys

import numpy as np
import pytest
from sklearn import ensemble, linear_model, preprocessing, tree
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from tests.support.imports import (
    CATEGORIES,
    NUMBERS,
    assert_equal_predictions,
    at_thresholds,
    imported,
    predictions,
    table,
)
from tutti.errors import TuttiError

FEW = {"n_estimators": 5, "random_state": 0}
TREES = [
    (tree.DecisionTreeClassifier(random_state=0), "classes"),
    (tree.ExtraTreeRegressor(random_state=0), "value"),
    (ensemble.RandomForestClassifier(**FEW, class_weight="balanced"), "binary"),
    (ensemble.RandomForestRegressor(**FEW), "value"),
    (ensemble.ExtraTreesClassifier(**FEW, min_samples_leaf=3), "classes"),
    (ensemble.GradientBoostingClassifier(**FEW), "binary"),
    (ensemble.GradientBoostingClassifier(**FEW, loss="exponential"), "binary"),
    (ensemble.GradientBoostingClassifier(**FEW), "classes"),
    (ensemble.GradientBoostingRegressor(**FEW, loss="huber"), "value"),
    (ensemble.GradientBoostingRegressor(**FEW, loss="quantile", init="zero"), "value"),
    (ensemble.HistGradientBoostingClassifier(max_iter=5), "binary"),
    (ensemble.HistGradientBoostingClassifier(max_iter=5), "classes"),
    (ensemble.HistGradientBoostingRegressor(max_iter=5), "value"),
    (ensemble.HistGradientBoostingRegressor(max_iter=5, loss="poisson"), "positive"),
]
LINEAR = [
    (linear_model.LogisticRegression(), "binary"),
    (linear_model.LogisticRegression(fit_intercept=False), "classes"),
    (linear_model.SGDClassifier("log_loss", random_state=0), "binary"),
    (linear_model.LinearRegression(), "value"),
    (linear_model.RidgeCV(), "value"),
    (linear_model.ElasticNet(0.01), "value"),
    (linear_model.HuberRegressor(), "value"),
    (linear_model.BayesianRidge(), "value"),
    (linear_model.PoissonRegressor(), "positive"),
    (linear_model.TweedieRegressor(power=0), "value"),
    (GridSearchCV(linear_model.Ridge(), {"alpha": [1, 10]}, cv=2), "value"),
]
SCALERS = [
    StandardScaler(),
    StandardScaler(with_mean=False),
    preprocessing.MinMaxScaler((-2, 3), clip=True),
    preprocessing.MaxAbsScaler(),
    preprocessing.RobustScaler(),
]
ENCODERS = [
    OneHotEncoder(handle_unknown="ignore"),
    OneHotEncoder(handle_unknown="ignore", min_frequency=6, drop="first"),
    OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=3),
    OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2),
    preprocessing.TargetEncoder(),
    make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")),
    make_pipeline(
        SimpleImputer(strategy="constant", add_indicator=True),
        OneHotEncoder(handle_unknown="ignore"),
    ),
]


@pytest.mark.parametrize(("estimator", "target"), TREES, ids=str)
def test_trees_predict_as_scikit_learn_does(estimator, target):
    x, y = table(missing=estimator.__sklearn_tags__().input_tags.allow_nan)
    model = imported(fitted := clone(estimator).fit(x, y[target]))
    assert_equal_predictions(model, fitted, at_thresholds(model, x))


@pytest.mark.parametrize(("estimator", "target"), LINEAR, ids=str)
def test_linear_models_predict_as_scikit_learn_does(estimator, target):
    x, y = table()
    fitted = make_pipeline(StandardScaler(), clone(estimator)).fit(x, y[target])
    assert_equal_predictions(imported(fitted), fitted, x)


def test_histogram_boosting_keeps_its_own_categories():
    x, y = table(2000, categories=True, missing=True)
    fitted = ensemble.HistGradientBoostingClassifier(max_iter=5).fit(x, y["classes"])
    x["plan"] = x.plan.cat.rename_categories({"pro": "unseen"})
    assert_equal_predictions(imported(fitted), fitted, x)


@pytest.mark.parametrize("scaler", SCALERS, ids=str)
def test_scaled_values_fall_on_the_same_side_of_each_threshold(scaler):
    x, y = table(missing=True)
    impute = SimpleImputer(strategy="median")
    fitted = make_pipeline(impute, clone(scaler), ensemble.RandomForestRegressor(**FEW))
    model = imported(fitted.fit(x, y["value"]))
    edges = at_thresholds(model, x)[len(x) :]
    edges[:] = fitted[1].inverse_transform(edges.to_numpy())
    for rows in (x, edges):
        assert_equal_predictions(model, fitted, rows)


@pytest.mark.filterwarnings("ignore:Found unknown categories")
@pytest.mark.parametrize("encoder", ENCODERS, ids=str)
def test_encoders_keep_their_rules_for_missing_rare_and_unseen_levels(encoder):
    x, y = table(categories=True, missing=True)
    x = x.astype({"plan": object, "branch": float}).assign(unused=1.0, empty=np.nan)
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    columns = ColumnTransformer(
        [
            ("text", encoder, ["plan"]),
            ("codes", encoder, ["branch"]),
            ("numbers", numbers, NUMBERS),
        ],
        transformer_weights={"numbers": 0.5},
    )
    fitted = make_pipeline(columns, linear_model.LogisticRegression()).fit(x, y["classes"])
    model = imported(fitted)
    x.loc[::5, "plan"], x.loc[::7, "branch"], x.loc[::11, "branch"] = "unseen", 5, np.nan
    assert {column.name for column in model.card.columns} == {*NUMBERS, *CATEGORIES}
    assert_equal_predictions(model, fitted, x)


def test_selected_features_and_text_labels_are_kept():
    x, y = table()
    labels = np.array(["low", "mid", "high"])[y["classes"]]
    fitted = make_pipeline(SelectKBest(k=2), tree.DecisionTreeClassifier()).fit(x, labels)
    model = imported(fitted)
    assert model.card.classes == ["high", "low", "mid"]
    assert_equal_predictions(model, fitted, x)


@pytest.mark.parametrize(("column", "cell"), [("age", None), ("plan", "unseen"), ("plan", None)])
def test_a_cell_that_the_pipeline_refuses_is_refused_by_its_column(column, cell):
    x, y = table(categories=True)
    columns = make_column_transformer((OneHotEncoder(), CATEGORIES), remainder="passthrough")
    model = imported(make_pipeline(columns, linear_model.Ridge()).fit(x, y["value"]))
    with pytest.raises(TuttiError, match=f"Column '{column}' holds a missing value or an unseen"):
        predictions(model, x.assign(**{column: cell}))


class Doubled(linear_model.Ridge):
    def predict(self, x):
        return 2 * super().predict(x)


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (KNeighborsClassifier(), "KNeighborsClassifier"),
        (linear_model.RidgeClassifier(), "RidgeClassifier"),
        (linear_model.SGDClassifier("log_loss"), "one-versus-rest"),
        (make_pipeline(PCA(), linear_model.Ridge()), "PCA"),
        (make_pipeline(preprocessing.FunctionTransformer(abs), linear_model.Ridge()), "Function"),
        (ensemble.GradientBoostingRegressor(**FEW, init=linear_model.Ridge()), "init"),
        (Doubled(), "Doubled"),
    ],
    ids=str,
)
def test_what_cannot_be_reproduced_is_refused_by_name(estimator, name):
    x, y = table()
    with pytest.raises(TuttiError, match=name):
        imported(clone(estimator).fit(x, y["classes"]))


def test_a_column_of_numbers_and_text_is_refused():
    x, y = table()
    x["visits"] = x.visits.astype(object).mask(x.visits == 2, "?")
    impute = SimpleImputer(missing_values="?", strategy="constant", fill_value=0)
    with pytest.raises(TuttiError, match="text in 'visits' as numbers"):
        imported(make_pipeline(impute, linear_model.Ridge()).fit(x[["visits"]], y["value"]))


def test_an_estimator_that_is_not_fitted_is_refused():
    with pytest.raises(TuttiError, match="Ridge is not fitted"):
        imported(linear_model.Ridge())


def test_the_caller_s_side_loads_none_of_the_service_s_libraries():
    script = (
        "import sys, tutti.client.estimators.document;"
        "assert not {'numba', 'polars', 'sklearn', 'scipy'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
