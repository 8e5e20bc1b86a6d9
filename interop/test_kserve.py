import asyncio

import httpx
import numpy as np
import pytest
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig
from kserve.protocol.infer_type import RequestedOutput
from kserve.utils.numpy_codec import from_np_dtype


def call(http, method, *arguments, **options):
    async def run():
        client = InferenceRESTClient(RESTConfig(protocol="v2"))
        try:
            return await getattr(client, method)(str(http.base_url), *arguments, **options)
        finally:
            await client.close()

    return asyncio.run(run())


def tensor(name, array, binary):
    made = InferInput(name, list(array.shape), from_np_dtype(array.dtype))
    made.set_data_from_numpy(array, binary)
    return made


def test_health(http, mixed):
    assert call(http, "is_server_live") is True
    assert call(http, "is_server_ready") is True
    assert call(http, "is_model_ready", mixed.model) is True
    assert call(http, "is_model_ready", "absent") is False


@pytest.mark.parametrize("binary", [True, False])
def test_a_tensor_for_each_column(http, mixed, binary):
    request = InferRequest(
        mixed.model,
        [tensor(name, column.to_numpy(), binary) for name, column in mixed.rows.items()],
        request_outputs=[
            RequestedOutput(name, {"binary_data": binary}) for name in ("predict", "predict_proba")
        ],
    )
    labels, probabilities = call(http, "infer", request, model_name=mixed.model).outputs
    assert labels.as_numpy()[:, 0].astype(str).tolist() == mixed.labels
    assert probabilities.as_numpy().tolist() == mixed.probabilities


@pytest.mark.parametrize("binary", [True, False])
def test_one_matrix(http, numeric, binary):
    request = InferRequest(numeric.model, [tensor("input-0", numeric.rows.to_numpy(), binary)])
    (labels,) = call(http, "infer", request, model_name=numeric.model).outputs
    assert labels.as_numpy()[:, 0].astype(str).tolist() == numeric.labels


def test_an_error_s_message_reaches_the_caller(http, numeric):
    request = InferRequest(numeric.model, [tensor("input-0", np.zeros((1, 2)), binary=False)])
    with pytest.raises(httpx.HTTPStatusError, match="reads 5 columns"):
        call(http, "infer", request, model_name=numeric.model)
