import gzip
import io
import json

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

from tests.support.service import customers, ok, refused

ROW = {"age": 30, "visits": 2.5, "plan": "basic"}
ARROW = "application/vnd.apache.arrow.file"
PARQUET = "application/vnd.apache.parquet"
FRESH = customers(40, seed=1)


@pytest.fixture
def post(service, churn):
    return lambda **request: service.http.post(f"/v1/models/{churn}/predict", **request)


def written(frame, method):
    sink = io.BytesIO()
    getattr(frame, method)(sink)
    return sink.getvalue()


def test_a_classifier_answers_with_labels_and_probabilities(service, churn):
    answer = service.predict(churn, [ROW, {"age": 75, "visits": 9, "plan": "pro"}])
    assert answer.keys() == {"model", "version", "predictions", "classes", "probabilities"}
    assert (answer["model"], answer["version"]) == (churn, 1)
    assert answer["classes"] == ["No", "Yes"]
    assert answer["predictions"] == ["Yes", "No"]
    np.testing.assert_allclose(np.sum(answer["probabilities"], axis=1), 1)


def test_regression_answers_with_values_alone(service, spend):
    answer = service.predict(spend, FRESH.to_dicts())
    assert answer.keys() == {"model", "version", "predictions"}
    assert np.corrcoef(answer["predictions"], FRESH["spend"])[0, 1] > 0.8


def test_anomaly_detection_answers_with_flags_and_scores(service, customer_dataset):
    spec = {"kind": "isolation_forest", "n_estimators": 20}
    job = service.train(customer_dataset, None, spec, task="anomaly", features=["age", "visits"])
    answer = service.predict(job["model"], [{"age": 50, "visits": 5}, {"age": 500, "visits": 99}])
    assert answer["predictions"] == [False, True]
    assert answer["scores"][0] < answer["scores"][1]


@pytest.mark.parametrize(
    "request_of",
    [
        lambda f: {"json": {"columns": f.to_dict(as_series=False)}},
        lambda f: {"json": f.to_dicts()},
        lambda f: {"content": json.dumps({"rows": f.to_dicts()})},
        lambda f: {"content": f.write_csv()},
        lambda f: {
            "content": f.write_csv(separator=";", decimal_comma=True),
            "params": "decimal=,",
        },
        lambda f: {"content": gzip.compress(f.write_csv().encode())},
        lambda f: {"content": f.write_ndjson()},
        lambda f: {"content": written(f, "write_ipc")},
        lambda f: {"content": written(f, "write_parquet")},
        lambda f: {"files": {"file": ("rows.csv", f.write_csv())}},
    ],
)
def test_no_format_or_column_order_changes_an_answer(service, churn, post, request_of):
    backwards = FRESH.select(FRESH.columns[::-1])
    assert ok(post(**request_of(backwards))) == service.predict(churn, FRESH.to_dicts())


def test_one_line_of_json_lines_is_one_row(service, churn, post):
    answer = post(content=json.dumps(ROW), headers={"content-type": "application/x-ndjson"})
    assert ok(answer) == service.predict(churn, [ROW])


def test_a_batch_that_is_split_over_threads_equals_its_rows(service, churn, post):
    answer = ok(post(content=written(pl.concat([FRESH] * 500), "write_ipc")))
    singly = [service.predict(churn, [row])["probabilities"][0] for row in FRESH.to_dicts()]
    np.testing.assert_allclose(answer["probabilities"], singly * 500, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    "change",
    [
        lambda position, row: row,
        lambda position, row: {**row, "plan": f"new-{position % 7}"},
        lambda position, row: {**row, "note": "},{" * 30},
        lambda position, row: {**row, "parts": [{"age": 1}] * 9},
        lambda position, row: row if position < 9 else {"visits": 1},
    ],
    ids=["plain", "unseen levels", "braces in text", "nested objects", "sparse"],
)
def test_a_long_json_body_is_read_as_a_short_one_is(post, change):
    rows = [change(position, row) for position, row in enumerate(FRESH.to_dicts() * 800)]
    columns = {name: [row.get(name) for row in rows] for name in ROW}
    answer = ok(post(json={"rows": rows}))
    assert ok(post(json={"columns": columns})) == answer
    kept = {"kept": {"age": columns["age"]}}
    assert ok(post(json={"rows": rows}, params={"keep": "age"})) == answer | kept


def test_a_bad_cell_far_into_a_long_body_is_named_by_its_own_row(post):
    response = post(json={"rows": [ROW] * 20_000 + [{**ROW, "age": "old"}]})
    assert refused(response, 422)["errors"][0]["pointer"] == "/rows/20000/age"


def test_no_rows_give_no_predictions(service, churn):
    answer = service.predict(churn, [], members=True)
    assert (answer["predictions"], answer["probabilities"]) == ([], [])


@pytest.mark.parametrize(
    ("accept", "read"),
    [
        ("text/csv", lambda body: pl.read_csv(body)),
        (
            f"application/json;q=0.5, {ARROW}",
            lambda b: pl.DataFrame(pa.ipc.open_file(b).read_all()),
        ),
        (f"{PARQUET}, */*", lambda body: pl.read_parquet(body)),
    ],
)
def test_accept_picks_a_table_with_the_columns_of_a_batch(service, churn, post, accept, read):
    rows = [{**ROW, "id": "a"}, {**ROW, "plan": "gold\r\nx: é\x7f", "id": "b"}]
    response = post(json={"rows": rows}, params={"keep": "id,age"}, headers={"accept": accept})
    expected, table = service.predict(churn, rows), read(response.content)
    assert table.columns == ["id", "age", "prediction", "probability_No", "probability_Yes"]
    assert table["id"].to_list() == ["a", "b"]
    assert table["prediction"].to_list() == expected["predictions"]
    np.testing.assert_allclose(table[:, 3:].to_numpy(), expected["probabilities"])
    assert response.headers["tutti-version"] == "1"
    assert json.loads(response.headers["tutti-warnings"]) == expected["warnings"]


def test_kept_cells_come_back_as_they_were_sent(service, churn, post):
    rows = [{**ROW, "prediction": {"a": [1]}}, {**ROW, "prediction": "=1+1"}, ROW]
    kept = service.predict(churn, rows, keep="prediction")["kept"]
    assert kept == {"prediction": [{"a": [1]}, "=1+1", None]}
    csv = post(json={"rows": rows}, params={"keep": "prediction"}, headers={"accept": "text/csv"})
    assert pl.read_csv(csv.content)["prediction_input"].to_list() == ['{"a": [1]}', "'=1+1", None]


def test_members_votes_add_up_to_the_plurality(service, churn):
    answer = service.predict(churn, FRESH.to_dicts(), members=True, combine="plurality")
    votes = np.array([member["predictions"] for member in answer["members"]]) == "Yes"
    assert [member["weight"] for member in answer["members"]] == pytest.approx([0.1] * 10)
    np.testing.assert_allclose(np.array(answer["probabilities"])[:, 1], votes.mean(axis=0))
    majority = service.predict(churn, FRESH.to_dicts(), combine="majority")["predictions"]
    assert [label is None for label in majority] == (votes.sum(axis=0) == 5).tolist()


def test_the_median_is_that_of_the_members(service, spend):
    answer = service.predict(spend, FRESH.to_dicts(), members=True, combine="median")
    values = [member["predictions"] for member in answer["members"]]
    np.testing.assert_allclose(answer["predictions"], np.median(values, axis=0))


def test_a_threshold_moves_labels_but_not_probabilities(service, churn):
    plain = service.predict(churn, FRESH.to_dicts())
    wary = service.predict(churn, FRESH.to_dicts(), threshold=0.15)
    assert wary["probabilities"] == plain["probabilities"]
    assert wary["predictions"] == ["Yes" if p >= 0.15 else "No" for _, p in plain["probabilities"]]


def test_intervals_and_sets_hold_the_prediction(service, churn, spend):
    values = service.predict(spend, [ROW], interval=0.9)
    ((low, high),) = values["intervals"]
    assert low < values["predictions"][0] < high
    labels = service.predict(churn, [ROW], interval=0.9)
    assert labels["predictions"][0] in labels["sets"][0]
    voted = service.predict(churn, [ROW], interval=0.9, combine="plurality")
    assert "sets" not in voted
    assert "'interval' is dropped" in voted["warnings"][0]


def test_contributions_add_up_in_json_and_in_tables(service, spend):
    answer = service.predict(spend, [ROW], explain=True)
    (explanation,) = answer["explanations"]
    total = explanation["base"] + sum(explanation["contributions"].values())
    assert total == pytest.approx(answer["predictions"][0])
    response = service.http.post(
        f"/v1/models/{spend}/predict?explain=true&interval=0.5&members=true",
        json={"rows": [ROW]},
        headers={"accept": "text/csv"},
    )
    (row,) = pl.read_csv(response.content).to_dicts()
    assert row["contribution_age"] == pytest.approx(explanation["contributions"]["age"])
    assert row["interval_low"] < row["prediction"] < row["interval_high"]
    assert sum(name.startswith("member_") for name in row) == 10


@pytest.mark.parametrize(
    ("query", "status", "words"),
    [
        ("member=true", 422, "Did you mean 'members'?"),
        ("combine=plurlity", 422, "Did you mean 'plurality'?"),
        ("combine=median", 422, "does not apply to classification"),
        ("threshold=2", 422, "'threshold' is '2'. Input should be less than or equal to 1"),
        ("interval=nan", 422, "'interval'"),
        ("version=1&version=2", 422, "more than once"),
        ("keep=agee", 422, "Did you mean 'age'?"),
        ("version=9", 404, "no version 9"),
        ("version=liev", 404, "Did you mean 'live'?"),
    ],
)
def test_a_bad_query_is_explained(post, query, status, words):
    assert words in refused(post(json={"rows": [ROW]}, params=query), status)["detail"]


@pytest.mark.parametrize(
    ("body", "code", "pointer"),
    [
        ("", "bad_request", None),
        ('{"rows": [', "bad_request", None),
        ("{}", "invalid_request", ""),
        ('{"row": []}', "invalid_request", "/row"),
        ('{"rows": {}}', "invalid_request", "/rows"),
        ('{"rows": [], "columns": {}}', "invalid_request", "/rows"),
        ('{"rows": [3]}', "invalid_request", "/rows/0"),
        ('{"columns": {"age": [1], "id": [1, 2]}}', "invalid_request", "/columns/id"),
        ('{"rows": [{"age": 1, "visit": 2, "plan": "pro"}]}', "missing_column", "/rows"),
        (
            '{"rows": [{"age": "forty", "visits": 2, "plan": "pro"}]}',
            "invalid_value",
            "/rows/0/age",
        ),
    ],
)
def test_a_bad_body_is_explained(post, body, code, pointer):
    problem = refused(post(content=body), 400 if code == "bad_request" else 422, code)
    assert [fault["pointer"] for fault in problem["errors"]] == [pointer][: pointer is not None]


def test_an_unknown_model_or_format_is_refused(service, churn, post):
    response = service.http.post(f"/v1/models/{churn.upper()}/predict", json={"rows": [ROW]})
    assert f"Did you mean '{churn}'?" in refused(response, 404, "not_found")["detail"]
    refused(post(json={"rows": [ROW]}, headers={"accept": "text/html"}), 406, "not_acceptable")
