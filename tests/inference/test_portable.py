import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tutti
from tests.support.service import customers
from tutti.errors import Code


@pytest.fixture(scope="module")
def exported(service, churn, tmp_path_factory):
    file = tmp_path_factory.mktemp("exported") / "churn.tutti"
    file.write_bytes(service.http.get(f"/v1/models/{churn}/versions/1/artifact").content)
    return file


@pytest.mark.parametrize(
    "options",
    [
        {"keep": ["id"], "members": True, "threshold": 0.2},
        {"interval": 0.9, "explain": True},
        {"combine": "majority"},
    ],
    ids=str,
)
def test_every_option_gives_what_the_service_gives(service, churn, exported, options, tmp_path):
    rows = customers(5, seed=3).with_columns(plan=pl.Series(["pro", "gold", None, "plus", "basic"]))
    model = tutti.load(exported)
    with tutti.Client(service.url, api_key="") as client:
        served = client.predict(churn, rows, **options)
        warnings = client.predict_to(churn, rows, tmp_path / "served.csv", **options)

    assert model.predict(rows, **options) == served.model_copy(
        update={"model": "churn", "version": 0}
    )
    assert model.predict_to(rows, tmp_path / "local.csv", **options) == warnings == served.warnings
    assert (tmp_path / "local.csv").read_text() == (tmp_path / "served.csv").read_text()
    assert model.predict_frame(rows, **options)["prediction"].to_list() == served.predictions


def test_numpy_and_pandas_cells_mean_what_they_do_to_the_service(service, churn, exported):
    columns = {
        "age": np.array([30, 41, 52]),
        "visits": [np.float32(2.5), float("nan"), pd.NA],
        "plan": pd.Series(["basic", None, "pro"]),
    }
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    model = tutti.load(exported)
    with tutti.Client(service.url, api_key="") as client:
        served = client.predict(churn, columns, keep=["visits"])
    for table in (columns, rows):
        local = model.predict(table, keep=["visits"])
        assert (local.probabilities, local.kept) == (served.probabilities, served.kept)
    with pytest.raises(tutti.TuttiError, match="'age' is a number"):
        model.predict([rows[0] | {"age": np.True_}])


def test_a_file_past_a_service_s_limit_is_answered_in_order(exported, monkeypatch):
    monkeypatch.setenv("TUTTI_MAX_REQUEST_ROWS", "10")
    rows, model = customers(20_000, seed=4), tutti.load(exported.read_bytes())
    scored = model.predict_frame(rows.write_csv().encode())
    assert scored.tail(3).equals(model.predict_frame(rows.tail(3)))


def test_a_misspelt_option_is_refused(exported):
    with pytest.raises(tutti.TuttiError, match="'treshold'"):
        tutti.load(exported).predict(customers(1), treshold=0.2)


def test_a_damaged_file_is_refused(exported):
    with pytest.raises(tutti.TuttiError) as refusal:
        tutti.load(exported.read_bytes()[:-1])
    assert refusal.value.code is Code.INVALID_ARTIFACT


def test_it_loads_no_server_or_fitting_library(service, churn, exported):
    row = {"age": 30, "visits": 2.5, "plan": "basic"}
    script = f"""
import json, sys, tutti
answer = tutti.load({str(exported)!r}).predict([{row!r}])
heavy = "fastapi httpx lightgbm pandas sklearn sqlalchemy uvicorn".split()
print(json.dumps([answer.probabilities, [name for name in heavy if name in sys.modules]]))
"""
    printed = subprocess.check_output([sys.executable, "-c", script])
    assert json.loads(printed) == [service.predict(churn, [row])["probabilities"], []]
