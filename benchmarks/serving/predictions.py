"""Predictions over HTTP beside FastAPI with ONNX Runtime or scikit-learn, and beside YDF.

Needs Linux, two cores, wrk and the peers in requirements.txt. Servers have one core and wrk has
another. Both sides fit 100 full-depth trees on the same table, and get the same bodies.
"""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

import httpx
import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier

from benchmarks.serving.budgets import from_the_start
from benchmarks.serving.peers import as_onnx, fastapi_peer
from benchmarks.serving.stage import (
    ARROW,
    BATCH_ROWS,
    ROUNDS,
    Stage,
    route,
    stage_arguments,
    ydf_boosted,
)
from benchmarks.support.harness import Result, best_of, print_results
from benchmarks.support.load import CLIENT_CORES, CORES, SERVER_CORES, Load, hammer, on_cores
from tests.support.service import ok, serving, wait_until

ONNX, SKLEARN = "FastAPI, ONNX Runtime", "FastAPI, scikit-learn"
KEY = "benchmark"
TURNS = 3


def beside_fastapi(stage: Stage) -> Iterator[Result]:
    forest = RandomForestClassifier(100, random_state=0, n_jobs=-1)
    forest.fit(stage.train.x, stage.train.y.astype(int)).set_params(n_jobs=1)
    with serving(stage.home) as service:
        service.train(stage.upload(service), "y", {"kind": "auto"}, model="auto", time_limit=10)
    with ExitStack() as stack:
        onnx = stack.enter_context(fastapi_peer(as_onnx(forest), stage.train.names))
        sklearn = stack.enter_context(fastapi_peer(forest, stage.train.names))
        with on_cores(SERVER_CORES):
            service = stack.enter_context(serving(stage.home, "--workers", 0))
        stack.callback(service.http.delete, "/v1/models/auto")
        ours = route(service)
        expected = forest.predict_proba(stage.test.x[:1_000])
        for url, tolerance in ((ours, 0.06), (onnx, 1e-4), (sklearn, 1e-4)):
            answer = ok(httpx.post(url, json={"rows": stage.frame(1_000).to_dicts()}, timeout=120))
            _check_agreement(np.array(answer["probabilities"]), expected, tolerance)

        tutti, auto, peer = _in_turns(stage, [ours, route(service, "auto"), onnx], stage.json(1))
        yield _rates("One row a request, the default model", auto, ONNX, peer, 2)
        yield _rates("One row a request", tutti, ONNX, peer, 3)
        yield Result("One row a request, p99", "ms", tutti.p99_ms, ONNX, peer.p99_ms, 1)
        slow = hammer(sklearn, stage.json(1), seconds=stage.seconds)
        yield _rates("One row a request", tutti, SKLEARN, slow, 30)
        tutti, peer = _in_turns(stage, [ours, onnx], stage.json(1_000))
        yield _rates("1,000 JSON rows a request", tutti, ONNX, peer, 4)


def beside_ydf(stage: Stage) -> Iterator[Result]:
    model = ydf_boosted(_columns(stage.train.x, stage) | {"y": stage.train.y.astype(int)})
    batch, body = _columns(stage.test.x, stage), stage.arrow(BATCH_ROWS)
    with (
        on_cores(SERVER_CORES),
        serving(stage.home, "--workers", 0) as service,
        on_cores(CLIENT_CORES),
        closing(HTTPConnection("127.0.0.1", service.port)) as client,
    ):

        def over_http() -> pl.DataFrame:
            client.request("POST", "/v1/models/boosted/predict", body, {"Accept": ARROW})
            return pl.read_ipc(client.getresponse().read())

        _check_agreement(over_http()["probability_1"].to_numpy(), model.predict(batch), 0.06)
        seconds = best_of(over_http, lambda: model.predict(batch, num_threads=1), repeats=7)
    ours, theirs = (1e6 * each / BATCH_ROWS for each in seconds)
    work = f"{BATCH_ROWS:,} rows as Arrow over HTTP, {ROUNDS} boosted trees"
    yield Result(work, "µs a row", ours, "YDF in process", theirs, 1)


def cost_of_guards(stage: Stage) -> Iterator[Result]:
    with (
        on_cores(SERVER_CORES),
        serving(stage.home, "--workers", 0, api_key=KEY) as whole,
        serving(stage.home, "--workers", 0, module="benchmarks.serving.bare") as bare,
    ):
        headers = {"Authorization": f"Bearer {KEY}"}
        ours, theirs = _in_turns(stage, [route(whole), route(bare)], stage.json(1), headers)
    yield _rates("One row with a key, metrics, traffic and logs", ours, "none", theirs, 0.85)


def gain_of_fast_path(stage: Stage) -> Iterator[Result]:
    """One-row requests with `api/server/fast_path.py`, and through uvicorn's own tasks."""
    with (
        on_cores(SERVER_CORES),
        serving(stage.home, "--workers", 0) as fast,
        serving(stage.home, "--workers", 0, module="benchmarks.serving.plain") as plain,
    ):
        ours, theirs = _in_turns(stage, [route(fast), route(plain)], stage.json(1))
    yield _rates("One row a request, with the fast path", ours, "without it", theirs, None)


def second_process(stage: Stage) -> Iterator[Result]:
    """Every core, which the servers share with wrk."""
    with (
        serving(stage.home, "--workers", 0, "--processes", 2) as two,
        serving(stage.home, "--workers", 0) as one,
    ):
        wait_until(lambda: sum(line["message"] == "ready" for line in two.log_lines) == 2)
        for work, rows in (("One row", 1), ("1,000 JSON rows", 1_000)):
            ours, theirs = _in_turns(stage, [route(two), route(one)], stage.json(rows), cores=CORES)
            yield _rates(f"{work} a request, --processes 2", ours, "one process", theirs, None)


def _in_turns(
    stage: Stage,
    urls: list[str],
    body: bytes,
    headers: dict[str, str] | None = None,
    cores: list[int] = CLIENT_CORES,
) -> list[Load]:
    """Each server's best run. They take turns, so that a busy spell falls on all of them alike."""
    turns = [
        [hammer(url, body, seconds=stage.seconds, headers=headers, cores=cores) for url in urls]
        for _ in range(TURNS)
    ]
    return [max(runs) for runs in zip(*turns, strict=True)]


def _rates(work: str, ours: Load, peer: str, theirs: Load, target: float | None) -> Result:
    return Result(work, "requests a second", ours.rate, peer, theirs.rate, target, "higher")


def _columns(x: np.ndarray, stage: Stage) -> dict[str, np.ndarray]:
    return dict(zip(stage.train.names, x.T.astype(np.float32, order="C"), strict=True))


def _check_agreement(answer: np.ndarray, expected: np.ndarray, tolerance: float) -> None:
    """Two libraries' trees differ by chance, so their probabilities agree only on average."""
    gap = np.abs(answer - expected).mean()
    assert gap < tolerance, f"the answers differ by {gap:.3g} on average"


PARTS = {
    "fastapi": beside_fastapi,
    "ydf": beside_ydf,
    "guards": cost_of_guards,
    "fast-path": gain_of_fast_path,
    "processes": second_process,
    "budgets": from_the_start,
}


def main() -> None:
    arguments = stage_arguments(__doc__, PARTS)
    with tempfile.TemporaryDirectory() as folder:
        stage = Stage.at(Path(folder, "home"), arguments.seconds)
        with serving(stage.home) as service:
            stage.publish(service)
        print_results(result for part in arguments.only or PARTS for result in PARTS[part](stage))


if __name__ == "__main__":
    main()
