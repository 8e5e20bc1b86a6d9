import json

import pytest

from tests.support.service import ok, refused
from tutti.settings import Limits

JOB = {"dataset": "d", "model": "m", "target": "y"}


@pytest.mark.parametrize(
    ("fields", "pointer", "words"),
    [
        ({"targett": "y"}, "/targett", "Did you mean 'target'?"),
        ({"ensemble": {"kind": "randomforest"}}, "/ensemble/kind", "Did you mean 'random_forest'?"),
        ({"ensemble": {}}, "/ensemble/kind", "is required"),
        ({"ensemble": "auto"}, "/ensemble", "'ensemble' is 'auto'. Input should be an object."),
        ({"seed": "1"}, "/seed", "'seed' is '1'. Input should be a valid integer."),
        ({"promote": "if_beter"}, "/promote", "Did you mean 'if_better'?"),
        ({"validation": {"fold": 3}}, "/validation/fold", "Did you mean 'folds'?"),
        ({"features": ["a", None]}, "/features/1", "'features[1]' is null. Input should be"),
        ({"model": "a/b"}, "/model", "'model' is 'a/b'. String should match"),
        (
            {"ensemble": {"kind": "bagging", "base": [{"kind": "tree", "max_dept": 2}]}},
            "/ensemble/base/0/max_dept",
            "Did you mean 'max_depth'?",
        ),
        (
            {"ensemble": {"kind": "bagging", "base": {"kind": "tree", "max_depth": 0}}},
            "/ensemble/base/max_depth",
            "is 0. Input should be greater than or equal to 1",
        ),
        (
            {"ensemble": {"kind": "bagging", "max_samples": 1.5}},
            "/ensemble/max_samples",
            "is 1.5. Input should be less than or equal to 1",
        ),
        (
            {"ensemble": {"kind": "voting", "members": [{"kind": "column", "column": 3}]}},
            "/ensemble/members/0/column",
            "is 3. Input should be a valid string or an object.",
        ),
        (
            {"ensemble": {"kind": "voting", "members": [{"kind": "column"}]}},
            "/ensemble/members/0/column",
            "is required",
        ),
        ({"ensemble": {"kind": "voting", "weights": [1]}}, "/ensemble", "3 members but 1 weights"),
        ({"time_limit": float("nan")}, "/time_limit", "finite"),
    ],
)
def test_an_invalid_field_is_named_by_a_clean_pointer(service, fields, pointer, words):
    response = service.http.post("/v1/jobs", content=json.dumps(JOB | fields))
    problem = refused(response, 422, "invalid_request")
    assert problem["errors"] == [{"pointer": pointer, "detail": problem["detail"]}]
    assert words in problem["detail"]


def test_every_error_is_listed_with_the_misspelling_first(service):
    problem = refused(
        service.http.post("/v1/analyses", json={"kind": "outliers", "datset": 1}), 422
    )
    assert [error["pointer"] for error in problem["errors"]] == ["/datset", "/dataset", "/target"]
    assert problem["detail"].startswith("There is no field 'datset'. Did you mean 'dataset'?")


@pytest.mark.parametrize("body", [b"", b"{", b"\xff\xfe", b"error_rates=1", b'{"a": "\\ud800"}'])
def test_a_body_that_is_not_json_is_a_400(service, body):
    refused(service.http.post("/v1/theory/vote", content=body), 400, "bad_request")


@pytest.mark.parametrize("headers", [{}, {"content-type": "application/x-www-form-urlencoded"}])
def test_json_is_read_whatever_curl_calls_it(service, headers):
    body = json.dumps({"error_rates": [0.25] * 11})
    odds = ok(service.http.post("/v1/theory/vote", content=body, headers=headers))
    assert odds["majority_error"] == pytest.approx(0.0343, abs=5e-5)


@pytest.mark.parametrize(
    ("method", "path", "status", "words"),
    [
        ("GET", "/v1/job", 404, "Did you mean '/v1/jobs'?"),
        ("GET", "/assets/absent.js", 404, "Not Found"),
        ("GET", "/v1/jobs/job_0", 404, "job_0"),
        ("GET", "/v1/jobs?limt=1", 422, "Did you mean 'limit'?"),
        ("GET", "/v1/jobs?limit=0", 422, "query parameter 'limit' is '0'. Input should be greater"),
        ("GET", "/v1/jobs/job_0?wait=301", 422, "less than or equal to 300"),
        (
            "GET",
            "/v1/models/m/versions/one",
            422,
            "path parameter 'n' is 'one'. Input should be a valid int",
        ),
        ("POST", "/v1/datasets?delimeter=;", 422, "Did you mean 'delimiter'?"),
        ("POST", "/v1/datasets?types=a:txt", 422, "expected COLUMN:TYPE"),
        ("GET", "/v1/models/m/predict", 405, "takes POST, not GET"),
    ],
)
def test_a_bad_route_or_parameter_is_explained(service, method, path, status, words):
    assert words in refused(service.http.request(method, path), status)["detail"]


def test_a_valid_spec_that_is_nested_too_deep_is_refused(service):
    spec = {"kind": "tree"}
    for _ in range(Limits().max_json_depth):
        spec = {"kind": "bagging", "base": spec}
    problem = refused(service.http.post("/v1/jobs", json=JOB | {"ensemble": spec}), 413)
    assert "TUTTI_MAX_JSON_DEPTH" in problem["detail"]


def test_a_wrong_method_is_told_all_the_right_ones(service):
    assert service.http.patch("/v1/datasets").headers["allow"] == "GET, POST"
