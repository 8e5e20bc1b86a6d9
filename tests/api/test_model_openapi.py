import pytest

from tests.support.service import ok, refused

ROW = {"age": 30, "visits": 2.5, "plan": "basic"}


def schemas(service, model):
    document = ok(service.http.get(f"/v1/models/{model}/openapi.json"))
    assert list(document["paths"]) == [f"/v1/models/{model}/predict"]
    return document["components"]["schemas"]


def test_a_row_has_the_model_s_columns_and_types(service, churn):
    row = schemas(service, churn)["Row"]
    types = {name: cell["type"] for name, cell in row["properties"].items()}
    assert types == {"age": "number", "visits": "number", "plan": "string"}
    assert row["required"] == ["age", "visits", "plan"]
    assert sorted(row["properties"]["plan"]["x-levels"]) == ["basic", "plus", "pro"]


@pytest.mark.parametrize(("model", "labels"), [("churn", ["No", "Yes"]), ("spend", None)])
def test_a_real_answer_fits_its_schema(service, request, model, labels):
    name = request.getfixturevalue(model)
    schema = schemas(service, name)["Predictions"]
    answer = service.predict(name, [ROW], interval=0.8)
    assert set(schema["required"]) <= answer.keys() <= schema["properties"].keys()
    assert schema["properties"]["predictions"]["items"].get("enum") == labels


def test_a_row_describes_its_exposure_tags_durations_and_logged_id(service):
    extras = ["lift|garden", "garden", "pool|lift", "garden|pool|lift", "pool"]
    lines = (f"{1 + n % 4},{extras[n % 5]},1h {n}m,{n % 7 + 0.5}" for n in range(60))
    dataset = service.upload("\n".join(["years,extras,wait,cost", *lines]))
    model = service.train(dataset, "cost", exposure="years")["model"]
    ok(service.http.put(f"/v1/models/{model}/logging", json={"id_column": "order"}))
    row = schemas(service, model)["Row"]
    cells = row["properties"]
    assert sorted(row["required"]) == ["extras", "wait", "years"]
    assert (cells["order"]["type"], cells["extras"]["type"]) == ("string", "array")
    assert (cells["years"]["minimum"], cells["years"].get("nullable")) == (0, None)
    assert "in seconds" in cells["wait"]["description"]
    sent = [{"years": 2, "extras": ["lift", "pool"], "wait": 3900, "order": "a"}]
    as_uploaded = [{"years": 2, "extras": "lift|pool", "wait": "1h 5m"}]
    assert service.predict(model, sent) == service.predict(model, as_uploaded)


def test_an_unknown_model_or_version_is_not_found(service, churn):
    refused(service.http.get("/v1/models/nothing/openapi.json"), 404)
    refused(service.http.get(f"/v1/models/{churn}/openapi.json?version=99"), 404)


def test_an_optional_field_has_no_default_that_a_generator_would_require(service):
    job = ok(service.http.get("/openapi.json"))["components"]["schemas"]["TrainingRequest"]
    assert job["required"] == ["dataset", "model"]
    assert [name for name, field in job["properties"].items() if "default" in field] == []
    assert job["properties"]["seed"]["description"] == "Default: `0`."
