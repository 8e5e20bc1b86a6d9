import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.service import ok

ROW = {"age": 30, "visits": 2.5, "plan": "basic"}
SPLIT = {"columns": list(ROW), "data": [list(ROW.values())]}


def invoke(service, model, body, content_type="application/json"):
    headers = {"content-type": content_type}
    return service.http.post(
        f"/mlflow/{model}/invocations", content=json.dumps(body), headers=headers
    )


def test_ping_tells_whether_the_model_is_there(service, churn):
    for route in ("ping", "health"):
        response = service.http.get(f"/mlflow/{churn}/{route}")
        assert (response.status_code, response.text) == (200, "\n")
    absent = ok(service.http.get("/mlflow/absent/ping"), 404)
    assert absent["error_code"] == "RESOURCE_DOES_NOT_EXIST"


def test_the_version_is_that_of_the_mlflow_that_it_is_checked_against(service, churn):
    pins = (Path(__file__).parents[3] / "interop" / "kserve.txt").read_text().split()
    assert f"mlflow=={service.http.get(f'/mlflow/{churn}/version').text}" in pins


@pytest.mark.parametrize("body", [{"dataframe_split": SPLIT, "other": 1}, {"inputs": ROW}])
def test_a_regression_answers_with_bare_values(service, spend, body):
    answer = ok(invoke(service, spend, body, "application/json; charset=UTF-8"))
    assert answer == {"predictions": service.predict(spend, [ROW])["predictions"]}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ([ROW], "exactly one of"),
        ({"rows": [ROW]}, "it has none"),
        ({"inputs": [ROW], "instances": [ROW]}, "instances and inputs"),
        ({"dataframe_split": {**SPLIT, "dtypes": []}}, "nothing else"),
        ({"dataframe_split": {**SPLIT, "data": [[1, 2]]}}, "a list of 3 values"),
        ({"dataframe_split": {**SPLIT, "columns": ["age", "age", "plan"]}}, "twice"),
        ({"dataframe_records": [{"age": 30}]}, "which the request lacks"),
        ({"instances": [[30, 2.5]]}, "reads 3 columns"),
        ({"inputs": [ROW], "params": {"predict_method": "predict_proba"}}, "Use predict."),
    ],
)
def test_a_faulty_request_is_a_400_in_mlflow_s_shape(service, spend, body, message):
    error = ok(invoke(service, spend, body), 400)
    assert error["error_code"] == "BAD_REQUEST"
    assert message in error["message"]


@pytest.mark.parametrize("content_type", ["text/plain", "text/csv; charset=latin-1"])
def test_another_content_type_is_a_415_in_plain_text(service, spend, content_type):
    response = invoke(service, spend, {"inputs": [ROW]}, content_type)
    assert response.status_code == 415
    assert response.headers["content-type"].startswith("text/plain")


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    form=st.sampled_from(["dataframe_split", "dataframe_records", "instances", "inputs"]),
    data=st.recursive(
        st.none() | st.integers(0, 2) | st.floats() | st.sampled_from([*ROW, ROW, SPLIT]),
        lambda inner: (
            st.lists(inner, max_size=3)
            | st.dictionaries(st.sampled_from([*ROW, "columns", "data"]), inner)
        ),
        max_leaves=8,
    ),
)
def test_any_data_is_answered_or_refused(service, spend, form, data):
    response = invoke(service, spend, {form: data})
    assert response.status_code in (200, 400), response.text
