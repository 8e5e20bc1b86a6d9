import re
import shutil
import subprocess
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.commands import ROOT
from tests.support.servers import require
from tests.support.service import ok, unique

ALERTS = ROOT / "examples/prometheus"


def orders(rows, seed, start=date(2024, 1, 1)):
    random = np.random.default_rng(seed)
    age = random.integers(18, 80, rows)
    return pl.DataFrame(
        {
            "age": age,
            "shop": [f"shop {number}" for number in random.integers(40, size=rows)],
            "refund": (random.random(rows) < 0.08) * random.uniform(5, 50, rows).round(2),
            "day": [start + timedelta(int(days)) for days in random.integers(300, size=rows)],
            "price": (age + random.normal(0, 10, rows)).round(2),
        }
    )


@pytest.fixture(scope="module")
def exported(service):
    model = service.train(service.upload(orders(3000, seed=0)), "price")["model"]
    return service.http.get(f"/v1/models/{model}/versions/1/artifact").content


@pytest.fixture
def model(service, exported):
    name = unique("drifting")
    ok(service.http.post(f"/v1/models/{name}/versions", content=exported), 201)
    return name


def send(service, model, frame, **query):
    path = f"/v1/models/{model}/predict"
    return ok(service.http.post(path, content=frame.write_csv(), params=query))


def traffic(service, model):
    (version,) = ok(service.http.get(f"/v1/models/{model}/traffic"))["versions"]
    return version, {column["name"]: column for column in version["columns"]}


def drifted(service, model):
    version, columns = traffic(service, model)
    reports = {**columns, "predictions": version["predictions"]}
    return {name for name, report in reports.items() if report["drifted"]}


def test_rows_like_the_training_rows_get_predictions_like_the_held_out_ones(service, model):
    send(service, model, orders(900, seed=1))
    assert traffic(service, model)[0]["predictions"]["drift"] < 0.1


def test_later_dates_alone_are_no_drift(service, model):
    send(service, model, orders(900, seed=1, start=date(2026, 1, 1)))
    assert drifted(service, model) == set()


def test_a_level_that_takes_over_is_drift_however_rare_it_was(service, model):
    rarest = orders(3000, seed=0)["shop"].value_counts(sort=True)["shop"][-1]
    taken_over = pl.when(pl.int_range(900) < 700).then(pl.lit(rarest)).otherwise("shop")
    send(service, model, orders(900, seed=2).with_columns(shop=taken_over))
    assert drifted(service, model) == {"shop"}


def test_another_unit_in_a_column_of_mostly_zeros_is_drift(service, model):
    send(service, model, orders(900, seed=3).with_columns(pl.col("refund") * 1000))
    assert drifted(service, model) == {"refund"}


def test_earlier_traffic_does_not_hide_the_latest_rows(service, model):
    send(service, model, orders(20_000, seed=4))
    assert drifted(service, model) == set()
    send(service, model, orders(300, seed=5).with_columns(pl.col("age") * 12))
    assert drifted(service, model) == {"age", "predictions"}
    assert traffic(service, model)[1]["age"]["drift"] < 0.1

    gauges = {
        (family.name, sample.labels.get("column")): sample.value
        for family in text_string_to_metric_families(service.http.get("/metrics").text)
        for sample in family.samples
        if sample.labels.get("model") == model and family.name.endswith("_drift")
    }
    assert {key for key, value in gauges.items() if value > 0.2} == {
        ("tutti_column_drift", "age"),
        ("tutti_prediction_drift", None),
    }
    assert gauges["tutti_column_drift", "shop"] == 0


def test_a_value_far_outside_the_training_range_is_named_and_counted(service, model):
    rows = orders(4, seed=6).with_columns(age=pl.Series([-4000, 17, 95, 40]))
    (warning,) = send(service, model, rows)["warnings"]
    assert warning.startswith("1 value is far outside the training range, in 'age'.")
    assert traffic(service, model)[1]["age"]["out_of_range_rate"] == 0.25
    assert "warnings" not in send(service, model, rows[1:])


def test_a_trial_is_not_traffic(service, model):
    send(service, model, orders(50, seed=7), monitor="false")
    assert traffic(service, model)[0]["requests"] == 0


def test_the_example_alerts_fire_when_they_should_on_metrics_that_exist(service):
    promtool = require(shutil.which("promtool"), "promtool")
    subprocess.run([promtool, "test", "rules", "alerts_test.yml"], cwd=ALERTS, check=True)
    used = set(re.findall(r"tutti_\w+", (ALERTS / "alerts.yml").read_text()))
    assert used <= set(re.findall(r"# TYPE (\w+)", service.http.get("/metrics").text))
