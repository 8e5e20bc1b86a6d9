"""Measure the default model on real tables: its error beside the best peer's, its speed and size.

The peer had 60 s. Requests of one row go to a server on one core, as do those of the FastAPI and
ONNX Runtime server with a forest that the rates are divided by.
"""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import orjson
import polars as pl
from sklearn.ensemble import RandomForestClassifier

from benchmarks.serving.peers import as_onnx, fastapi_peer
from benchmarks.serving.stage import Stage, route
from benchmarks.support.harness import best_of, figure, print_table
from benchmarks.support.load import SERVER_CORES, hammer, on_cores
from benchmarks.support.real_data import (
    RealSet,
    data_arguments,
    geometric_mean,
    real_sets,
    run,
    warm_service,
)
from tests.support.problems import answers
from tests.support.service import Service, ok, serving, unique
from tutti.model.artifact import load

BATCH_ROWS = 10_000
LOAD_SECONDS = 1
ARTIFACT = "/v1/models/{model}/versions/1/artifact"


def batch_microseconds(artifact: bytes, data: RealSet) -> float:
    """Return the time to encode and predict a row of a large batch, on one thread."""
    batch = pl.concat([data.test] * (1 + BATCH_ROWS // len(data.test))).head(BATCH_ROWS)
    (seconds,) = best_of(partial(answers, load(artifact), batch), repeats=3)
    return 1e6 * seconds / BATCH_ROWS


def one_row_rate(server: Service, artifact: bytes, data: RealSet) -> float:
    """Return the requests a second that `server` answers with this model."""
    model = unique("model")
    ok(server.http.post(f"/v1/models/{model}/versions", content=artifact), 201)
    rows = data.test.drop(data.target).head(1).to_dicts()
    server.predict(model, rows)
    rate = hammer(route(server, model), orjson.dumps({"rows": rows}), seconds=LOAD_SECONDS).rate
    server.http.delete(f"/v1/models/{model}").raise_for_status()
    return rate


def peer_rate(stage: Stage) -> float:
    """Return the best rate of FastAPI with ONNX Runtime and 100 trees on 20 numbers."""
    forest = RandomForestClassifier(100, random_state=0, n_jobs=-1)
    forest.fit(stage.train.x, stage.train.y.astype(int))
    with fastapi_peer(as_onnx(forest), stage.train.names) as url:
        # The first run waits for the server to start.
        return max(hammer(url, stage.json(1), seconds=seconds).rate for seconds in (6, 1, 1, 1))


def main() -> None:
    parser = data_arguments(__doc__)
    parser.add_argument("--limits", type=float, nargs="+", default=[6, 30], help="in seconds")
    arguments = parser.parse_args()

    def rows(limit: float) -> Iterator[list[str]]:
        figures = []
        for data in real_sets(arguments):
            done = run(service, data, {"kind": "auto"}, time_limit=limit)
            artifact = service.http.get(ARTIFACT.format_map(done.job)).content
            error, rate = data.error(done.outputs), one_row_rate(server, artifact, data)
            batch, megabytes = batch_microseconds(artifact, data), len(artifact) / 1e6
            figures.append([error / data.peer_error, done.seconds, rate / peer, batch, megabytes])
            yield _cells(data.name, figures[-1])
        means = [geometric_mean(list(column)) for column in zip(*figures, strict=True)]
        yield _cells("**geometric mean**", means)

    with tempfile.TemporaryDirectory() as folder, warm_service() as service:
        stage = Stage.at(Path(folder, "home"), LOAD_SECONDS)
        peer = peer_rate(stage)
        print(f"FastAPI with ONNX Runtime answers {peer:,.0f} requests a second.")
        with ExitStack() as stack:
            with on_cores(SERVER_CORES):
                server = stack.enter_context(serving(stage.home, "--workers", 0))
            for limit in arguments.limits:
                print()
                columns = ["Error", "Took, s", "One-row rate", "Batch, µs a row", "MB"]
                print_table([f"Within {limit:g} s", *columns], rows(limit))


def _cells(name: str, figures: list[float]) -> list[str]:
    return [name, f"{figures[0]:.3f}", *map(figure, figures[1:])]


if __name__ == "__main__":
    main()
