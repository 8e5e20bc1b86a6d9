import asyncio

import pytest
import tritonclient.http as triton
import tritonclient.http.aio
from tritonclient.utils import np_to_triton_dtype


def tensors(rows, binary):
    for name, column in rows.items():
        array = column.to_numpy()[:, None]
        tensor = triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
        yield tensor.set_data_from_numpy(array, binary)


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("coding", [None, "gzip", "deflate"])
def test_the_client(http, mixed, binary, coding):
    with triton.InferenceServerClient(http.base_url.netloc.decode()) as client:
        result = client.infer(
            mixed.model,
            list(tensors(mixed.rows, binary)),
            model_version="1",
            outputs=[triton.InferRequestedOutput("predict_proba", binary)],
            request_compression_algorithm=coding,
            response_compression_algorithm=coding,
        )
    assert result.as_numpy("predict_proba").tolist() == mixed.probabilities


def test_the_asynchronous_client(http, mixed):
    async def infer():
        async with tritonclient.http.aio.InferenceServerClient(
            http.base_url.netloc.decode()
        ) as client:
            assert await client.is_model_ready(mixed.model)
            return await client.infer(mixed.model, list(tensors(mixed.rows, binary=True)))

    labels = asyncio.run(infer()).as_numpy("predict")
    assert [label.decode() for label in labels[:, 0]] == mixed.labels
