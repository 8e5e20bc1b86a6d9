"""Every client and every format gives the same answers for the same rows."""

import gzip
import io
import json
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pytest
import tritonclient.http as triton
from tritonclient.utils import np_to_triton_dtype

import tutti
from tests.support.commands import Terminal
from tests.support.service import ok, unique
from tutti.schemas.predictions import MEDIA_TYPES

LABELS = [[10, 20, 30], [-1, 1], [False, True], ["cat", "dog"], ["01", "1"]]
WORDS = ["late", "parcel", "great", "broken", "quick", "refund", "box", "kind"]


def table(rows, seed):
    """Numbers, categories, booleans and free text, with gaps in each."""
    random = np.random.default_rng(seed)

    def gapped(values):
        return [None if random.random() < 0.2 else value for value in values]

    return pl.DataFrame(
        {
            "size": gapped(random.normal(size=rows).round(3).tolist()),
            "count": random.integers(2, 50, rows),
            "colour": gapped(random.choice(["red", "grün", "blue"], rows).tolist()),
            "member": gapped((random.random(rows) < 0.5).tolist()),
            "remark": gapped([" ".join(random.choice(WORDS, 6)) for _ in range(rows)]),
        }
    )


@pytest.fixture(scope="module", params=LABELS, ids=str)
def labels(request):
    return request.param


@pytest.fixture(scope="module")
def model(service, labels):
    rows = table(200, seed=0)
    signal = rows["size"].fill_null(2) + (rows["colour"] == "red").fill_null(True) * 1.5
    signal += rows["remark"].str.contains("late").fill_null(False) + rows["member"].fill_null(False)
    positions = (signal.rank("ordinal") - 1) * len(labels) // len(rows)
    labelled = rows.with_columns(label=pl.Series(labels).gather(positions))
    return service.train(service.upload(labelled), "label", model=unique("agreed"))["model"]


def native(service, model, rows):
    path = f"/v1/models/{model}/predict"
    bodies = {
        "columns": json.dumps({"columns": rows.to_dict(as_series=False)}),
        "csv": rows.select(reversed(rows.columns)).write_csv(),
        "gzip": gzip.compress(rows.write_csv(separator=";").encode()),
        "json lines": rows.write_ndjson(),
        "arrow": rows.write_ipc(None).getvalue(),
        "parquet": rows.to_pandas().to_parquet(),
    }
    for name, body in bodies.items():
        answer = ok(service.http.post(path, content=body))
        yield name, answer["predictions"], answer["probabilities"]
    for form, read in {"arrow": pl.read_ipc, "parquet": pl.read_parquet}.items():
        reply = service.http.post(
            path, content=bodies["csv"], headers={"accept": MEDIA_TYPES[form]}
        )
        yield f"as {form}", *from_frame(read(io.BytesIO(reply.content)))


def python(service, model, rows, folder):
    rows.write_csv(folder / "rows.csv")
    with tutti.Client(service.url, api_key="") as client:
        portable = tutti.load(client.export_model(model, folder / "model.tutti"))
        for source in (rows, rows.to_pandas(), rows.to_dicts(), folder / "rows.csv"):
            for answer in (client.predict(model, source), portable.predict(source)):
                yield f"{answer.version} {type(source)}", answer.predictions, answer.probabilities
        scored = client.batch(client.upload(rows), model=model).result["dataset"]
        saved = client.datasets.download(scored, folder / "batch.parquet")
    yield "batch", *from_frame(pl.read_parquet(saved))
    answer = Terminal(folder, service.url).json("predict", model, "rows.csv")
    yield "command", answer["predictions"], answer["probabilities"]


def open_inference(service, model, rows):
    frame = rows.to_pandas()
    shapes = {
        "columns": {name: column.to_numpy()[:, None] for name, column in frame.items()},
        "matrix": {"input-0": frame.to_numpy(object)},
    }
    with closing(triton.InferenceServerClient(f"127.0.0.1:{service.port}")) as client:
        for shape, arrays in shapes.items():
            for binary, coding in ((True, None), (False, None), (True, "gzip"), (False, "deflate")):
                inputs = [
                    triton.InferInput(
                        name, list(array.shape), np_to_triton_dtype(array.dtype)
                    ).set_data_from_numpy(array, binary)
                    for name, array in arrays.items()
                ]
                outputs = [
                    triton.InferRequestedOutput(name, binary)
                    for name in ("predict", "predict_proba")
                ]
                result = client.infer(
                    model,
                    inputs,
                    outputs=outputs,
                    request_compression_algorithm=coding,
                    response_compression_algorithm=coding,
                )
                labels = result.as_numpy("predict")[:, 0].tolist()
                yield (
                    f"triton {shape} {binary=} {coding}",
                    [label.decode() if isinstance(label, bytes) else label for label in labels],
                    result.as_numpy("predict_proba").tolist(),
                )


def mlflow(service, model, rows):
    path, frame = f"/mlflow/{model}/invocations", rows.to_pandas()
    forms = [
        {"dataframe_split": frame.to_dict("split")},
        {"dataframe_split": pd.DataFrame(rows.rows()).to_dict("split")},
        {"dataframe_records": frame.to_dict("records")},
        {"instances": rows.to_dicts()},
        {"instances": rows.rows()},
        {"inputs": frame.to_dict("list")},
        {"inputs": rows.rows()},
    ]

    def invoke(body, media_type="application/json"):
        reply = service.http.post(path, content=body, headers={"content-type": media_type})
        return ok(reply)["predictions"]

    for form in forms:
        wanting = {**form, "params": {"predict_method": "predict_proba"}}
        yield f"mlflow {form}", invoke(json.dumps(form)), invoke(json.dumps(wanting))
    yield "mlflow csv", invoke(frame.to_csv(index=False), "text/csv"), None
    yield "mlflow parquet", invoke(frame.to_parquet(), MEDIA_TYPES["parquet"]), None


def from_frame(frame):
    return frame["prediction"].to_list(), [list(row) for row in frame.drop("prediction").rows()]


def test_every_client_and_format_gives_the_same_answers(service, model, labels, tmp_path):
    rows = table(30, seed=1)
    expected = service.predict(model, rows.to_dicts())
    assert json.dumps(expected["classes"]) == json.dumps(labels)
    assert set(expected["predictions"]) == set(labels)

    for way, predictions, probabilities in (
        *native(service, model, rows),
        *python(service, model, rows, tmp_path),
        *open_inference(service, model, rows),
        *mlflow(service, model, rows),
    ):
        # As JSON, since in Python 1, 1.0 and True are all equal.
        assert json.dumps(predictions) == json.dumps(expected["predictions"]), way
        assert probabilities in (None, expected["probabilities"]), way
