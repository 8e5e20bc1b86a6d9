import base64
import gzip
import json
import struct
from contextlib import closing

import numpy as np
import polars as pl
import pytest
import tritonclient.http as triton
from hypothesis import given, settings
from hypothesis import strategies as st
from tritonclient.utils import InferenceServerException

from tests.support.service import ok
from tutti.api.compression import inflate
from tutti.errors import Code, TuttiError

ROW = {"age": 30, "visits": 2.5, "plan": "basic"}
HEADER = "inference-header-content-length"


def tensor(name, datatype, data, **fields):
    return {"name": name, "datatype": datatype, "shape": [len(data), 1], "data": data, **fields}


AGE, VISITS = tensor("age", "INT64", [30]), tensor("visits", "FP32", [2.5])
PLAN = tensor("plan", "BYTES", ["basic"])


def infer(service, model, *inputs, **fields):
    return service.http.post(f"/v2/models/{model}/infer", json={"inputs": inputs, **fields})


def error_of(response, status=400):
    assert response.headers["content-type"] == "application/json"
    body = ok(response, status)
    assert list(body) == ["error"]
    return body["error"]


@pytest.fixture
def client(service):
    with closing(triton.InferenceServerClient(f"127.0.0.1:{service.port}")) as connected:
        yield connected


def test_triton_s_client_reads_health_metadata_and_the_index(client, churn):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.is_model_ready(churn, "1")
    assert not client.is_model_ready(churn, "2")
    assert "binary_tensor_data" in client.get_server_metadata()["extensions"]
    entry = {"name": churn, "version": "1", "state": "READY", "reason": ""}
    assert entry in client.get_model_repository_index()
    client.load_model(churn)

    metadata = client.get_model_metadata(churn)
    assert (metadata["versions"], metadata["properties"]["classes"]) == (["1"], '["No","Yes"]')
    assert [list(each.values()) for each in metadata["inputs"] + metadata["outputs"]] == [
        ["age", "FP64", [-1, 1]],
        ["visits", "FP64", [-1, 1]],
        ["plan", "BYTES", [-1, 1]],
        ["predict", "BYTES", [-1, 1]],
        ["predict_proba", "FP64", [-1, 2]],
    ]
    with pytest.raises(InferenceServerException, match="no model 'absent'"):
        client.get_model_metadata("absent")


def test_predict_is_the_only_default_output_and_the_id_is_echoed(service, spend):
    value = service.predict(spend, [ROW])["predictions"]
    assert ok(infer(service, f"{spend}/versions/1", PLAN, AGE, VISITS, id="7", extra=1)) == {
        "model_name": spend,
        "model_version": "1",
        "id": "7",
        "outputs": [{"name": "predict", "shape": [1, 1], "datatype": "FP64", "data": value}],
    }


@pytest.mark.parametrize(
    "inputs",
    [
        [{**AGE, "shape": [1]}, {**VISITS, "data": [[2.5]]}, {**PLAN, "shape": [-1, 1]}],
        [AGE, VISITS, tensor("plan", "BYTES", ['"basic"'], parameters={"content_type": "pd_json"})],
        [
            AGE,
            VISITS,
            {
                **PLAN,
                "data": [base64.b64encode(b"basic").decode()],
                "parameters": {"content_type": "base64"},
            },
        ],
        [AGE, VISITS, PLAN, tensor("unused", "BOOL", [True])],
        [tensor("x", "BYTES", [[30, 2.5, "basic"]], shape=[1, 3])],
        [tensor("x", "BYTES", ["C1", 30, 2.5, "basic", "Yes"], shape=[1, 5])],
    ],
    ids=["shapes", "pd_json", "base64", "extra", "nested matrix", "all uploaded columns"],
)
def test_the_spellings_of_one_row_agree(service, spend, inputs):
    data = ok(infer(service, spend, *inputs))["outputs"][0]["data"]
    assert data == service.predict(spend, [ROW])["predictions"]


def test_a_level_named_none_is_not_taken_for_a_missing_value(service):
    rows = pl.DataFrame({"extras": ["None", "Pool", None] * 20, "price": [1.0, 5.0, 9.0] * 20})
    model = service.train(service.upload(rows), "price", {"kind": "tree"}, task="regression")
    answer = ok(infer(service, model["model"], tensor("extras", "BYTES", ["None", "nan", None])))
    assert answer["outputs"][0]["data"] == pytest.approx([1, 9, 9])


def test_an_unseen_level_is_named_in_the_parameters(service, churn):
    answer = ok(infer(service, churn, AGE, VISITS, {**PLAN, "data": ["gold"]}))
    assert "'gold'" in answer["parameters"]["warnings"]


def test_an_abstention_is_not_read_as_false(service, client):
    rows = pl.DataFrame({"a": [True, False] * 20}).with_columns(b="a", label="a")
    members = [{"kind": "column", "column": name} for name in "ab"]
    spec = {"kind": "voting", "members": members, "combine": "majority"}
    model = service.train(service.upload(rows), "label", spec)["model"]
    votes = triton.InferInput("x", [3, 2], "BOOL")
    votes.set_data_from_numpy(np.array([[True, True], [True, False], [False, False]]))

    answer = client.infer(model, [votes]).as_numpy("predict")
    np.testing.assert_array_equal(answer, [[1], [np.nan], [0]])


def test_anomaly_detection_gives_flags_and_scores(service, customer_dataset):
    spec = {"kind": "isolation_forest", "n_estimators": 10}
    model = service.train(customer_dataset, None, spec, features=list(ROW))["model"]
    outputs = [{"name": "score"}, {"name": "predict"}]
    score, flag = ok(infer(service, model, AGE, VISITS, PLAN, outputs=outputs))["outputs"]

    expected = service.predict(model, [ROW])
    assert (score["data"], flag["data"]) == (expected["scores"], expected["predictions"])
    assert flag["datatype"] == "BOOL"


@pytest.mark.parametrize(
    ("inputs", "fields", "message"),
    [
        ([], {}, "list of tensors"),
        ([AGE, VISITS], {}, "'plan', which the request lacks"),
        ([AGE, VISITS, PLAN, PLAN], {}, "Two inputs are named 'plan'"),
        ([AGE, VISITS, tensor("plan", "BYTES", ["a", "b"])], {}, "same rows"),
        ([{**AGE, "data": ["forty"]}, VISITS, PLAN], {}, "'forty'"),
        ([{**AGE, "datatype": "int"}], {}, "datatype 'int'"),
        ([{**AGE, "shape": [2, 1]}], {}, "shape [2, 1], but 1 values"),
        ([{**AGE, "shape": [1, 1, 1]}], {}, "Use [N]"),
        ([tensor("x", "FP64", [1, 2], shape=[1, 2])], {}, "'age', 'visits', 'plan'"),
        ([tensor("x", "FP64", [[1, 2], [3, 4, 5, 6]], shape=[2, 3])], {}, "a list of 3"),
        ([AGE, VISITS, PLAN], {"outputs": [{"name": "transform"}]}, "predict or predict_proba"),
    ],
)
def test_a_faulty_request_is_a_400_that_says_why(service, churn, inputs, fields, message):
    assert message in error_of(infer(service, churn, *inputs, **fields))


@pytest.mark.parametrize(
    ("datatype", "size", "tail", "message"),
    [
        ("FP64", 8, b"1234", "4 bytes are left"),
        ("FP64", 4, b"1234", "take 8"),
        ("FP32", 4, b"12345", "1 bytes follow"),
        ("FP32", 4, struct.pack("<f", np.inf), "finite"),
        ("BYTES", 5, struct.pack("<I", 2**31) + b"a", "4-byte length"),
        ("BYTES", 5, struct.pack("<I", 1) + b"\xff", "not UTF-8"),
    ],
)
def test_faulty_binary_data_is_a_400(service, churn, datatype, size, tail, message):
    age = {"name": "age", "datatype": datatype, "shape": [1]}
    inputs = [{**age, "parameters": {"binary_data_size": size}}, VISITS, PLAN]
    head = json.dumps({"inputs": inputs}).encode()
    response = service.http.post(
        f"/v2/models/{churn}/infer", content=head + tail, headers={HEADER: str(len(head))}
    )
    assert message in error_of(response)


def test_limits_and_guards_answer_in_the_protocol_s_shape(service, churn):
    path = f"/v2/models/{churn}/infer"
    assert "rows" in error_of(infer(service, churn, {**AGE, "shape": [2**63, 1]}), 413)
    assert "columns" in error_of(infer(service, churn, {**AGE, "shape": [0, 2**40]}), 413)
    assert "Origin" in error_of(service.http.post(path, headers={"origin": "null"}), 403)
    assert "POST" in error_of(service.http.get(path), 405)
    assert HEADER in error_of(service.http.post(path, headers={HEADER: "9"})).lower()
    assert "gzip" in error_of(service.http.post(path, headers={"content-encoding": "br"}), 415)


def test_inflation_stops_at_the_limit_and_wants_a_whole_stream():
    body = gzip.compress(bytes(1000))
    assert inflate(body, b"gzip", 1000) == bytes(1000)
    for damaged, limit, code in [
        (body, 999, Code.TOO_LARGE),
        (body[:-1], 1000, Code.BAD_REQUEST),
        (b"plain", 1000, Code.BAD_REQUEST),
    ]:
        with pytest.raises(TuttiError) as refusal:
            inflate(damaged, b"gzip", limit)
        assert refusal.value.code is code


@pytest.mark.parametrize(
    ("accepted", "coding"), [("deflate", "deflate"), ("gzip;q=0", None), ("gzip, deflate", None)]
)
def test_a_small_answer_is_compressed_only_on_request(service, churn, accepted, coding):
    response = service.http.post(
        f"/v2/models/{churn}/infer",
        json={"inputs": [AGE, VISITS, PLAN]},
        headers={"accept-encoding": accepted},
    )
    assert ok(response)["model_name"] == churn
    assert response.headers.get("content-encoding") == coding


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 3) | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["name", "content_type", "binary_data_size", "data"]), inner
        )
    ),
    max_leaves=5,
)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(place=st.sampled_from([*PLAN, "parameters", "id", "outputs", "inputs"]), value=ANY_JSON)
def test_any_value_in_any_place_is_answered_or_refused(service, churn, place, value):
    body = {"inputs": [AGE, VISITS, {**PLAN, place: value}], place: value}
    response = service.http.post(f"/v2/models/{churn}/infer", content=json.dumps(body))
    assert response.status_code in (200, 400), response.text


def test_openapi_describes_the_routes_with_their_own_errors(service):
    paths = ok(service.http.get("/openapi.json"))["paths"]
    operation = paths["/v2/models/{name}/versions/{version}/infer"]["post"]
    assert [parameter["name"] for parameter in operation["parameters"]] == ["name", "version"]
    assert "InferenceError" in json.dumps(operation["responses"]["4XX"])
    assert "dataframe_split" in json.dumps(paths["/mlflow/{name}/invocations"])
