"""The usual way to serve a forest: a FastAPI route with pydantic models, under uvicorn.

It takes the same bodies as Tutti and gives the same fields. The route is a coroutine and the
runtime has one thread, which is the fastest arrangement on one core.
"""

import multiprocessing
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import attrgetter

import numpy as np
import onnxruntime
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel, create_model
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier

from benchmarks.support.load import SERVER_CORES, on_cores
from tutti.arrays import AnyArray

Predict = Callable[[AnyArray], AnyArray]


class Predictions(BaseModel):
    predictions: list[int]
    probabilities: list[list[float]]


def as_onnx(forest: RandomForestClassifier) -> bytes:
    """Convert a scikit-learn forest to a serialised ONNX model."""
    example = np.zeros((1, forest.n_features_in_), np.float32)
    return to_onnx(forest, example, options={"zipmap": False}).SerializeToString()


@contextmanager
def fastapi_peer(model: RandomForestClassifier | bytes, names: list[str]) -> Iterator[str]:
    """Serve a scikit-learn or ONNX forest on one core, and yield the route's URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        process = multiprocessing.get_context("spawn").Process(
            target=_serve, args=(model, names, listener)
        )
        with on_cores(SERVER_CORES):
            process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/predict"
        finally:
            process.kill()
            process.join()


def _serve(
    model: RandomForestClassifier | bytes, names: list[str], listener: socket.socket
) -> None:
    predict = _onnx_runtime(model) if isinstance(model, bytes) else model.predict_proba
    row = create_model("Row", **dict.fromkeys(names, float))
    rows = create_model("Rows", rows=list[row])
    cells = attrgetter(*names)
    app = FastAPI()

    @app.post("/predict")
    async def route(request: rows) -> Predictions:
        shares = predict(np.array([cells(each) for each in request.rows], np.float32))
        return Predictions(
            predictions=shares.argmax(axis=1).tolist(), probabilities=shares.tolist()
        )

    config = uvicorn.Config(app, log_level="warning", access_log=False, proxy_headers=False)
    uvicorn.Server(config).run([listener])


def _onnx_runtime(model: bytes) -> Predict:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    return lambda x: session.run(["probabilities"], {"X": x})[0]
