import pytest

from tests.support.service import refused

VOTE = {"kind": "voting", "members": [{"kind": "tree"}, {"kind": "linear"}]}


@pytest.mark.parametrize(
    ("fields", "advice"),
    [
        ({"ensemble": {"kind": "xgboost"}}, "'gradient_boosting'"),
        ({"ensemble": {"kind": "LGBMClassifier"}}, "import its file"),
        ({"ensemble": {"kind": "bagging", "estimator": {"kind": "tree"}}}, "'base'"),
        ({"ensemble": {"kind": "random_forest", "random_state": 1}}, "'seed' on the job"),
        ({"random_state": 1}, "'seed' on the job"),
        ({"ensemble": VOTE | {"voting": "soft"}}, "'combine': 'average'"),
        ({"ensemble": VOTE | {"combine": "soft"}}, "Soft voting is 'average'"),
    ],
)
def test_another_library_s_name_gets_its_equivalent(service, fields, advice):
    request = {"dataset": "any", "model": "any", "target": "y", **fields}
    detail = refused(service.http.post("/v1/jobs", json=request), 422)["detail"]
    assert advice in detail
    assert "Did you mean" not in detail
