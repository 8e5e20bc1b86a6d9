import json
import logging

import polars as pl
import pytest

from tests.support.service import customers, ok, unique, wait_until
from tutti.cli.logs import JsonFormatter
from tutti.serving.monitoring.access_log import LINES_PER_SECOND, AccessLog
from tutti.serving.monitoring.prometheus import PrometheusMetrics
from tutti.serving.monitoring.shared_counters import ROWS, SharedCounters, allocate_pages


@pytest.fixture
def model(service, artifact):
    name = unique("watched")
    ok(service.http.post(f"/v1/models/{name}/versions", content=artifact), 201)
    return name


def traffic(service, model):
    (version,) = ok(service.http.get(f"/v1/models/{model}/traffic"))["versions"]
    return version, {column["name"]: column for column in version["columns"]}


def test_rows_like_the_training_data_show_no_drift(service, model):
    assert traffic(service, model)[0]["latency_ms"] is None
    service.predict(model, customers(5, seed=2).to_dicts())
    assert traffic(service, model)[1]["age"]["drift"] is None
    service.predict(model, customers(500, seed=3).to_dicts())
    version, columns = traffic(service, model)
    assert (version["requests"], version["rows"]) == (2, 505)
    assert 0 < version["latency_ms"]["p50"] <= version["latency_ms"]["p99"]
    assert columns.keys() == {"age", "visits", "plan"}
    assert all(column["drift"] < 0.1 and not column["drifted"] for column in columns.values())


def test_a_shifted_column_stands_out_and_missing_is_told_from_unseen(service, model):
    rows = customers(400, seed=4).with_columns(pl.col("age") + 25).to_dicts()
    for position, row in enumerate(rows[:60]):
        row["plan"] = "gold" if position < 20 else None
    service.predict(model, rows)
    _, columns = traffic(service, model)
    assert columns["age"]["drifted"]
    assert not columns["visits"]["drifted"]
    assert columns["plan"]["unseen_rate"] == pytest.approx(0.05)
    assert columns["plan"]["missing_rate"] == pytest.approx(0.1)


def test_a_request_is_logged_by_its_id_without_cells_or_query(service, model):
    row = {"age": "private-cell", "visits": 1, "plan": "pro"}
    response = service.http.post(
        f"/v1/models/{model}/predict?missing=private-marker",
        json={"rows": [row]},
        headers={"x-request-id": "trace-7", "authorization": "Bearer private-key"},
    )
    assert response.headers["x-request-id"] == "trace-7"
    assert "private-cell" in response.text
    (line,) = wait_until(lambda: [x for x in service.log_lines if x.get("request_id") == "trace-7"])
    assert (line["route"], line["status"]) == ("/v1/models/{name}/predict", 422)
    assert "private-" not in service.log


def test_each_request_gets_an_id_of_its_own_unless_it_brings_a_plain_one(service):
    replies = [service.http.get("/healthz", headers={"x-request-id": "a b"}) for _ in range(2)]
    assert len({"a b", *(reply.headers["x-request-id"] for reply in replies)}) == 3


def test_an_exception_is_logged_without_its_message():
    cell = "private-cell"
    with pytest.raises(ValueError, match=cell) as caught:
        float(cell)
    record = logging.makeLogRecord({"msg": "failed", "exc_info": (None, caught.value, None)})
    line = JsonFormatter().format(record)
    assert json.loads(line)["exception"] == "ValueError"
    assert cell not in line


def test_a_flood_of_successes_does_not_crowd_a_failure_out_of_the_log():
    access_log = AccessLog()
    assert sum(access_log.should_log(200, now=1.0) for _ in range(1000)) == LINES_PER_SECOND
    assert access_log.should_log(500, now=1.0)
    assert access_log.should_log(200, now=2.1)


def test_metrics_have_no_label_that_a_client_chose(service):
    service.http.request("PROPFIND", "/made-up-path")
    service.http.post("/v1/models/made-up-model/predict", json={"rows": []})
    text = service.http.get("/metrics").text
    assert 'tutti_requests_total{method="other",route="unmatched",status="404"}' in text
    assert "made-up" not in text


def test_endless_versions_share_a_series_and_leave_room_for_routes():
    counters = SharedCounters(allocate_pages(1), 0)
    metrics = PrometheusMetrics(counters)
    for version in range(2 * ROWS):
        metrics.version_counts("m" * 100, version)[0] += 1
    metrics.count_request("GET", "/healthz", 200, 0.001)
    totals = counters.totals()
    assert sum(counts[0] for labels, counts in totals.items() if labels[0] == "version") == 2 * ROWS
    assert ("route", "GET", "/healthz", "200") in totals
