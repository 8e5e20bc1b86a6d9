"""The same requests to a real MLflow scoring server and to Tutti."""

import json
import socket
import threading
from pathlib import Path

import httpx
import mlflow
import pytest
import uvicorn
from mlflow.pyfunc import scoring_server
from mlflow.pyfunc.scoring_server.client import ScoringServerClient

JSON = "application/json"
REQUESTS = {
    "split": lambda rows: (JSON, json.dumps({"dataframe_split": rows.to_dict("split")})),
    "unnamed split": lambda rows: (JSON, json.dumps({"dataframe_split": {"data": lists(rows)}})),
    "records": lambda rows: (JSON, json.dumps({"dataframe_records": rows.to_dict("records")})),
    "instance objects": lambda rows: (JSON, json.dumps({"instances": rows.to_dict("records")})),
    "instance lists": lambda rows: (JSON, json.dumps({"instances": lists(rows)})),
    "input columns": lambda rows: (
        JSON,
        json.dumps({"inputs": rows.to_dict("list"), "params": {}}),
    ),
    "input objects": lambda rows: (JSON, json.dumps({"inputs": rows.to_dict("records")})),
    "input lists": lambda rows: (JSON, json.dumps({"inputs": lists(rows)})),
    "csv": lambda rows: ("text/csv; charset=UTF-8", rows.to_csv(index=False)),
    "parquet": lambda rows: ("application/vnd.apache.parquet", rows.to_parquet()),
}
FAULTS = [
    (JSON, "{"),
    (JSON, "[]"),
    (JSON, '{"rows": []}'),
    (JSON, '{"inputs": [], "instances": []}'),
    (JSON, '{"dataframe_split": {"data": [[1]], "dtypes": []}}'),
    (JSON, '{"dataframe_records": [{"island": "Dream"}]}'),
    ("text/plain", "{}"),
    ("text/csv; charset=latin-1", "a\n1"),
    ("application/json; format=pandas-split", "{}"),
]


def lists(rows):
    return rows.to_numpy().tolist()


@pytest.fixture(scope="module")
def theirs(mixed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mlflow")
    mlflow.set_tracking_uri(f"sqlite:///{folder}/tracking.db")
    relay = str(Path(__file__).with_name("relay.py"))
    mlflow.pyfunc.save_model(folder / "model", python_model=relay, pip_requirements=[])
    app = scoring_server.init(mlflow.pyfunc.load_model(str(folder / "model")))
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical"))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        thread = threading.Thread(target=server.run, args=[[listening]])
        thread.start()
        yield f"http://127.0.0.1:{listening.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def ours(http, mixed):
    return f"{http.base_url}/mlflow/{mixed.model}"


def invoke(url, content_type, body):
    headers = {"content-type": content_type}
    return httpx.post(f"{url}/invocations", content=body, headers=headers, timeout=60)


@pytest.mark.parametrize("form", REQUESTS)
def test_both_give_the_same_predictions(ours, theirs, mixed, form):
    request = REQUESTS[form](mixed.rows)
    expected = {"predictions": mixed.labels}
    assert invoke(ours, *request).json() == invoke(theirs, *request).json() == expected


@pytest.mark.parametrize("fault", FAULTS, ids=str)
def test_both_refuse_alike(ours, theirs, fault):
    our, their = invoke(ours, *fault), invoke(theirs, *fault)
    assert our.status_code == their.status_code >= 400
    assert our.headers["content-type"] == their.headers["content-type"]
    if our.status_code == 400:
        assert our.json().keys() == {"error_code", "message"} <= their.json().keys()
        assert our.json()["error_code"] == their.json()["error_code"]


@pytest.mark.parametrize("route", ["ping", "health"])
def test_both_answer_probes_alike(ours, theirs, route):
    our, their = httpx.get(f"{ours}/{route}"), httpx.get(f"{theirs}/{route}")
    assert (our.status_code, our.content) == (their.status_code, their.content)


def test_mlflow_s_own_client(ours, mixed):
    client = ScoringServerClient("127.0.0.1", 0)
    client.url_prefix = ours
    client.ping()
    assert client.get_version() == mlflow.__version__
    assert client.invoke(mixed.rows).get_predictions()[0].tolist() == mixed.labels
