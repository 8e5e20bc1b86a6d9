"""Imported models beside their own libraries, ONNX Runtime and MLServer's runtimes.

Each peer runs the very model that Tutti imported, on one core. Batches run in process on an array,
which each peer gets in the precision that it prefers. One-row requests go to /v2 with the same
body, which needs Linux, two cores, wrk, and MLServer in .venv-mlserver.
"""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import onnxmltools
import onnxruntime
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn.ensemble import RandomForestClassifier
from xgboost import XGBClassifier

from benchmarks.serving.peers import as_onnx
from benchmarks.serving.protocols import first_output, mlserver, tensor_body
from benchmarks.support.harness import Result, best_of, print_results, synthetic
from benchmarks.support.load import SERVER_CORES, hammer, on_cores
from tests.support.imports import imported
from tests.support.service import serving
from tutti import Client
from tutti.arrays import Matrix

ESTIMATORS = {
    "xgboost": XGBClassifier(n_estimators=300, n_jobs=1),
    "lightgbm": LGBMClassifier(n_estimators=300, n_jobs=1, verbose=-1),
    "catboost": CatBoostClassifier(300, thread_count=1, verbose=0, allow_writing_files=False),
    "sklearn": RandomForestClassifier(100, random_state=0),
}
RUNTIMES = {
    "xgboost": "mlserver_xgboost.XGBoostModel",
    "lightgbm": "mlserver_lightgbm.LightGBMModel",
    "catboost": "mlserver_catboost.CatboostModel",
    "sklearn": "mlserver_sklearn.SKLearnModel",
}
FITTED_ROWS = 5_000


def batches(library: str, estimator: Any, x: Matrix, folder: Path) -> Iterator[Result]:
    """Compare the time for a batch with the library's and ONNX Runtime's."""
    model, single = imported(estimator), x.astype(np.float32)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(_as_onnx(library, estimator, single, folder), options)
    own = partial(estimator.predict_proba, x if library == "lightgbm" else single)
    if library == "catboost":
        own = partial(estimator.predict_proba, np.asfortranarray(single), thread_count=1)
    works = (
        lambda: model.decide(x).outputs,
        own,
        lambda: session.run(["probabilities"], {session.get_inputs()[0].name: single})[0],
    )
    np.testing.assert_allclose(works[0](), own(), atol=1e-5)
    # ONNX rounds LightGBM's thresholds to float32, which moves a few rows.
    assert np.abs(works[0]() - works[2]()).mean() < 1e-4
    ours, *peers = best_of(*works, repeats=3)
    for peer, theirs in zip((library, "ONNX Runtime"), peers, strict=True):
        yield Result(f"{library}, {len(x):,} rows", "ms", 1e3 * ours, peer, 1e3 * theirs, 2)


def one_row(
    library: str, estimator: Any, x: Matrix, folder: Path, url: str, seconds: int
) -> Iterator[Result]:
    """Compare the throughput of one-row requests with that of MLServer's runtime."""
    with Client(url, api_key="") as client:
        client.import_model(library, estimator)
    _save_for_mlserver(library, estimator, folder)
    with mlserver(library, RUNTIMES[library], folder) as peer:
        load = partial(hammer, body=tensor_body(x[:1]), seconds=seconds)
        urls = [f"{root}/v2/models/{library}/infer" for root in (url, peer)]
        # This also loads both models. LightGBM's runtime gives a probability for a label.
        labels, expected = (first_output(each, tensor_body(x[:100])).round() for each in urls)
        np.testing.assert_array_equal(labels, expected)
        ours, theirs = (load(each).rate for each in urls)
    work = f"{library}, one row a request"
    yield Result(work, "requests a second", ours, "MLServer", theirs, 30, "higher")


def _as_onnx(library: str, estimator: Any, x: Matrix, folder: Path) -> bytes:
    """Convert a model so that its probabilities are a tensor, and not the slower list of maps."""
    if library == "sklearn":
        return as_onnx(estimator)
    inputs = [("x", FloatTensorType([None, x.shape[1]]))]
    if library == "xgboost":
        graph = onnxmltools.convert_xgboost(estimator, initial_types=inputs)
    elif library == "lightgbm":
        graph = onnxmltools.convert_lightgbm(estimator, initial_types=inputs, zipmap=False)
    else:
        estimator.save_model(str(folder / "model.onnx"), format="onnx")
        graph = onnxmltools.utils.load_model(str(folder / "model.onnx"))
        zipmap = graph.graph.node.pop()
        graph.graph.node[-1].output[1] = zipmap.output[0]
        graph.graph.output[1].type.CopyFrom(graph.graph.input[0].type)
        graph.graph.output[1].type.tensor_type.shape.dim[1].dim_value = 2
    return graph.SerializeToString()


def _save_for_mlserver(library: str, estimator: Any, folder: Path) -> None:
    if library == "sklearn":
        joblib.dump(estimator, folder / "model.joblib")
    elif library == "lightgbm":
        estimator.booster_.save_model(folder / "model.bst")
    else:
        estimator.save_model(str(folder / ("model.ubj" if library == "xgboost" else "model.cbm")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--libraries", nargs="+", choices=ESTIMATORS, default=list(ESTIMATORS))
    parser.add_argument("--only", choices=["batches", "one-row"])
    parser.add_argument("--rows", type=int, default=20_000, help="in a batch")
    parser.add_argument("--seconds", type=int, default=2, help="of load on each server")
    arguments = parser.parse_args()
    train, test = synthetic(FITTED_ROWS + arguments.rows).split(FITTED_ROWS)

    def results(stack: ExitStack) -> Iterator[Result]:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if arguments.only != "batches":
            with on_cores(SERVER_CORES):
                url = stack.enter_context(serving(root / "home", "--workers", 0)).url
        for library in arguments.libraries:
            estimator = ESTIMATORS[library].fit(train.x, train.y.astype(int))
            (folder := root / library).mkdir()
            if arguments.only != "one-row":
                yield from batches(library, estimator, test.x, folder)
            if arguments.only != "batches":
                yield from one_row(library, estimator, test.x, folder, url, arguments.seconds)

    with ExitStack() as stack:
        print_results(results(stack))


if __name__ == "__main__":
    main()
