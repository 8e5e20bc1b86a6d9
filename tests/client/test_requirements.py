"""`monotone`, `exposure` and `quantiles` together, by every way of asking for a prediction."""

import io

import numpy as np
import polars as pl
import pytest

import tutti
from tests.support.policies import BOOSTER, policies
from tests.support.service import ok, refused, unique

FIELDS = {"monotone": {"risk": 1}, "exposure": "years", "quantiles": [0.1, 0.5, 0.9]}
FRAME = policies(300)
ROWS = FRAME.drop("y").to_dicts()[:5]


@pytest.fixture(scope="module")
def job(service):
    return service.train(service.upload(FRAME), "y", BOOSTER, **FIELDS)


@pytest.fixture(scope="module")
def expected(service, job):
    quantiles = service.predict(job["model"], ROWS)["quantiles"]
    assert list(quantiles) == ["0.1", "0.5", "0.9"]
    assert sum(quantiles["0.1"]) < sum(quantiles["0.5"]) < sum(quantiles["0.9"])
    return quantiles


def quantiles_in(frame):
    return {level: frame[f"quantile_{level}"].to_list()[:5] for level in ("0.1", "0.5", "0.9")}


def test_the_client_and_an_exported_file(client, expected, tmp_path):
    name = unique("model")
    dataset = client.upload(FRAME)
    client.train(dataset, model=name, target="y", ensemble=BOOSTER, progress=False, **FIELDS)
    version = client.models.version(name, 1)
    assert version.model_dump(include={*FIELDS, "metric"}) == FIELDS | {"metric": "pinball"}
    assert client.predict(name, ROWS).quantiles == expected
    portable = tutti.load(client.export_model(name, tmp_path / "claims.tutti"))
    assert portable.predict(ROWS).quantiles == expected
    assert quantiles_in(portable.predict_frame(pl.concat([FRAME] * 30))) == expected
    assert portable.predict([]).quantiles == {level: [] for level in expected}


@pytest.mark.parametrize(
    ("media_type", "read"),
    [
        ("text/csv", pl.read_csv),
        ("application/vnd.apache.arrow.file", pl.read_ipc),
        ("application/vnd.apache.parquet", pl.read_parquet),
    ],
)
def test_every_table_format(service, job, expected, media_type, read):
    path, headers = f"/v1/models/{job['model']}/predict", {"accept": media_type}
    reply = service.http.post(path, json={"rows": ROWS}, headers=headers)
    assert quantiles_in(read(io.BytesIO(reply.content))) == expected


def test_the_other_protocols(service, job, expected):
    name, columns = job["model"], pl.DataFrame(ROWS).to_dict(as_series=False)
    reply = ok(service.http.post(f"/mlflow/{name}/invocations", json={"inputs": columns}))
    assert reply == {"predictions": expected["0.5"], "quantiles": expected}

    metadata = ok(service.http.get(f"/v2/models/{name}"))
    assert metadata["outputs"][1] == {"name": "quantiles", "datatype": "FP64", "shape": [-1, 3]}
    inputs = [
        each | {"shape": [5, 1], "data": columns[each["name"]]} for each in metadata["inputs"]
    ]
    _, tensor = ok(service.http.post(f"/v2/models/{name}/infer", json={"inputs": inputs}))[
        "outputs"
    ]
    assert np.reshape(tensor["data"], tensor["shape"]).T.tolist() == list(expected.values())


def test_a_batch_and_an_evaluation(service, job, expected):
    request = {"dataset": job["dataset"], "model": job["model"]}
    output = service.run("/v1/batches", request)["result"]["dataset"]
    rows = ok(service.http.get(f"/v1/datasets/{output}/rows"))["rows"]
    assert quantiles_in(pl.DataFrame(rows)) == expected
    (version,) = service.run("/v1/analyses", request | {"kind": "evaluation"})["result"]["versions"]
    assert 0.5 < version["metrics"]["pinball"] / job["metrics"]["pinball"] < 1


def test_a_batch_predicts_the_rows_that_have_an_exposure(service, job):
    years = pl.Series("years", ["2.5", None, "-1", "soon", "0"])
    dataset = service.upload(FRAME[:5].with_columns(years), types="years:category")
    batch = service.run("/v1/batches", {"dataset": dataset["id"], "model": job["model"]})
    rows = ok(service.http.get(f"/v1/datasets/{batch['result']['dataset']}/rows"))["rows"]
    assert [row["prediction"] is None for row in rows] == [False, True, True, True, False]
    assert all("'years'" in row["error"] for row in rows[1:4])


def test_a_request_needs_the_exposure(service, job):
    path, row = f"/v1/models/{job['model']}/predict", {"risk": 0.1, "region": "north"}
    for rows in ([row], [row | {"years": None}], [ROWS[0], row]):
        assert "'years'" in refused(service.http.post(path, json={"rows": rows}), 422)["detail"]
