import pytest
from mlserver.codecs import NumpyCodec, NumpyRequestCodec, PandasCodec, StringCodec
from mlserver.types import (
    InferenceResponse,
    MetadataModelResponse,
    MetadataServerResponse,
    RepositoryIndexResponse,
    RequestOutput,
)


def infer(http, model, request):
    reply = http.post(f"/v2/models/{model}/infer", content=request.model_dump_json())
    assert reply.status_code == 200, reply.text
    return InferenceResponse.model_validate_json(reply.content)


@pytest.mark.parametrize("use_bytes", [True, False])
def test_the_pandas_codec(http, mixed, use_bytes):
    # The codec knows only NumPy's types, and raises on a gap in a text column unless it is a float.
    rows = mixed.rows.astype({"island": object, "sex": object})
    request = PandasCodec.encode_request(rows.fillna({"sex": ""}), use_bytes=use_bytes)
    assert list(PandasCodec.decode_response(infer(http, mixed.model, request))["predict"]) == [
        *mixed.labels
    ]

    request.outputs = [RequestOutput(name="predict_proba"), RequestOutput(name="predict")]
    probabilities, labels = infer(http, mixed.model, request).outputs
    assert NumpyCodec.decode_output(probabilities).tolist() == mixed.probabilities
    assert StringCodec.decode_output(labels) == mixed.labels


def test_a_column_of_mixed_types_travels_as_json_cells(http, mixed):
    rows = mixed.rows.astype({"island": object, "sex": object, "year": object}).fillna({"sex": ""})
    request = PandasCodec.encode_request(rows)
    assert request.inputs[-1].parameters.content_type == "pd_json"
    assert StringCodec.decode_output(infer(http, mixed.model, request).outputs[0]) == mixed.labels


def test_the_numpy_codec(http, numeric):
    response = infer(http, numeric.model, NumpyRequestCodec.encode_request(numeric.rows.to_numpy()))
    labels = NumpyRequestCodec.decode_response(response)
    assert labels[:, 0].astype(str).tolist() == numeric.labels


def test_its_types_take_the_metadata_and_the_index(http, mixed):
    assert MetadataServerResponse.model_validate(http.get("/v2").json()).name == "tutti"
    metadata = MetadataModelResponse.model_validate(http.get(f"/v2/models/{mixed.model}").json())
    assert [tensor.name for tensor in metadata.inputs] == list(mixed.rows)
    index = RepositoryIndexResponse.model_validate(http.post("/v2/repository/index").json())
    assert mixed.model in [entry.name for entry in index]
