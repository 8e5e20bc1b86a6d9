import json
import pickle
import re

import catboost
import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from tests.support.imports import NUMBERS, imported, table
from tutti.client.estimators.document import estimator_document
from tutti.errors import TuttiError

FORMATS = ["xgboost", "ubjson", "lightgbm", "catboost", "estimator"]
WILD_NUMBERS = b"-1 0 1 2 7 99 -99 0.5 1e999 NaN null [] {} true 4294967296 99999999999999999999"


@pytest.fixture(scope="module")
def files():
    x, y = table(categories=True, missing=True)
    small = {"n_estimators": 2, "max_depth": 2, "n_jobs": 1}
    booster = xgboost.XGBClassifier(**small, enable_categorical=True).fit(x, y["classes"])
    light = lightgbm.LGBMClassifier(**small, verbose=-1).fit(x, y["classes"])
    cat = catboost.CatBoostRegressor(2, depth=2, verbose=0, allow_writing_files=False)
    cat.fit(x[NUMBERS], y["value"])
    columns = make_column_transformer((OneHotEncoder(sparse_output=False), ["plan"]))
    pipeline = make_pipeline(columns, HistGradientBoostingRegressor(max_iter=2))
    return {
        "xgboost": bytes(booster.get_booster().save_raw("json")),
        "ubjson": bytes(booster.get_booster().save_raw("ubj")),
        "lightgbm": light.booster_.model_to_string().encode(),
        "catboost": json.loads(estimator_document(cat))["predictor"]["file"].encode(),
        "estimator": estimator_document(pipeline.fit(x, y["value"])),
    }


def refusal(data):
    with pytest.raises(TuttiError) as raised:
        imported(data)
    assert raised.value.code.status == 422
    return raised.value.detail


def mutations(data, random):
    numbers = [found.span() for found in re.finditer(rb"-?\d[\d.E-]*", data)]
    for _ in range(150):
        at = random.integers(len(data))
        yield data[:at] + random.bytes(1) + data[at + 1 :]
        start, stop = numbers[random.integers(len(numbers))]
        yield data[:start] + random.choice(WILD_NUMBERS.split()) + data[stop:]


@pytest.mark.parametrize("form", FORMATS)
def test_a_file_that_is_cut_short_is_refused(files, form):
    for length in np.linspace(0, len(files[form]) - 3, 40, dtype=int):
        refusal(files[form][:length])


@pytest.mark.parametrize("form", FORMATS)
def test_a_mutated_file_is_refused_or_is_a_model_that_runs(files, form):
    random, statuses = np.random.default_rng(0), set()
    for data in mutations(files[form], random):
        try:
            model = imported(data)
            x = random.choice([0, 1, 2, 40.5, -1e300, np.nan], (40, len(model.encoder.features)))
            assert not np.isnan(model.decide(x).outputs).any()
        except TuttiError as error:
            statuses.add(error.code.status)
    assert statuses == {422}


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("left_children", 0),
        ("left_children", 2),
        ("right_children", 99),
        ("split_indices", 5),
        ("split_indices", -1),
        ("split_indices", 2**32),
        ("split_indices", 0.5),
    ],
)
def test_a_tree_that_is_not_one_is_refused(files, field, value):
    document = json.loads(files["xgboost"])
    document["learner"]["gradient_booster"]["model"]["trees"][0][field][0] = value
    refusal(json.dumps(document).encode())


@pytest.mark.parametrize("count", ["num_feature", "num_class"])
def test_a_huge_count_is_refused_before_it_takes_memory(files, count):
    document = json.loads(files["xgboost"])
    document["learner"]["feature_names"] = []
    document["learner"]["learner_model_param"][count] = str(2**32)
    assert "plausible" in refusal(json.dumps(document).encode())


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        (pickle.dumps({}), "pickle"),
        (b"CBM1\0\0", "format='json'"),
        (b"a,b\n1,2\n", "XGBoost's JSON"),
        (b'{"learner":' + b"[" * 100_000, "damaged"),
        (b"{i\x01a" + b"[" * 100_000, "damaged"),
        (b"{i\x01a[#L\x7f" + b"\xff" * 7, "damaged"),
    ],
    ids=range(6),
)
def test_other_files_get_advice(data, advice):
    assert advice in refusal(data)
