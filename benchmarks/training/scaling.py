"""Measure Dask's overhead on a stack, and the time and memory of a long batch.

    python -m benchmarks.training.scaling [--stack-rows N] [--batch-rows N] [--only dask|batch]

The cluster is on this machine and has as many threads as the job has without it, so the difference
is Dask's overhead alone. Choose `--stack-rows` so that the stack takes about a minute.
"""

import argparse
import io
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import polars as pl

from benchmarks.support.harness import figure, print_table, synthetic
from tests.support.fleet import Fleet, Program, free_port, wait_for
from tutti.cpus import available_cpus
from tutti.settings import MIB

STACK = {
    "kind": "stacking",
    "members": [
        {"kind": "random_forest", "n_estimators": 300},
        {"kind": "extra_trees", "n_estimators": 300, "min_samples_leaf": 5},
        {"kind": "gradient_boosting"},
        {"kind": "linear"},
    ],
}


def dask_overhead(rows: int) -> Iterator[list[str]]:
    """Yield the time of one stack on threads, then on a local Dask cluster."""
    seconds, metrics = [], []
    for on_cluster in (False, True):
        with ExitStack() as running:
            folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
            settings = (
                {"dask_scheduler": running.enter_context(_cluster(folder))} if on_cluster else {}
            )
            http = _ready(running.enter_context(Fleet(folder, settings)))
            _train(http, 2_000, STACK)  # Every process imports and loads its kernels.
            job = _train(http, rows, STACK)
        seconds.append(_seconds(job))
        metrics.append(job["metrics"])
    assert metrics[0] == metrics[1], "the cluster trained another model"
    work = f"Stack of four on {rows:,} x 20"
    yield [f"{work}, threads", f"{figure(seconds[0])} s"]
    yield [f"{work}, Dask", f"{figure(seconds[1])} s ({seconds[1] / seconds[0] - 1:+.0%})"]


def long_batch(rows: int) -> Iterator[list[str]]:
    """Yield the time and peak memory of a batch job on `rows` rows."""
    with tempfile.TemporaryDirectory() as folder, Fleet(Path(folder), {}) as fleet:
        http = _ready(fleet)
        _train(http, 20_000, {"kind": "random_forest", "n_estimators": 100})
        request = {"dataset": _upload(http, rows), "model": "bench", "keep": ["id"]}
        [child] = fleet.training_children()
        peak = idle = child.memory_info().rss
        job = _json(http.post("/v1/batches", json=request))
        while job["status"] in ("queued", "running"):
            for _ in range(20):
                peak = max(peak, child.memory_info().rss)
                time.sleep(0.01)
            job = _json(http.get(f"/v1/jobs/{job['id']}"))
        assert job["status"] == "succeeded", job["error"]
        assert job["result"]["rows"] == rows
    work = f"Batch of {rows:,} x 20, 100 trees"
    yield [work, f"{figure(_seconds(job))} s"]
    yield [f"{work}, peak memory", f"{peak // MIB:,} MiB ({idle // MIB:,} MiB before it)"]


@contextmanager
def _cluster(folder: Path) -> Iterator[str]:
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    loopback = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    worker = [address, "--no-nanny", "--nthreads", str(available_cpus())]
    commands = [
        ["distributed.cli.dask_scheduler", "--port", str(port), *loopback],
        ["distributed.cli.dask_worker", *worker, "--local-directory", str(folder), *loopback],
    ]
    with ExitStack() as running:
        for command in commands:
            running.callback(Program(command, os.environ, folder / "dask-log").kill)
        yield address


def _ready(fleet: Fleet) -> httpx.Client:
    wait_for(fleet.ready, "the service")
    return fleet.clients[0]


def _upload(http: httpx.Client, rows: int) -> str:
    table = synthetic(rows)
    frame = pl.DataFrame(table.x, table.names).with_columns(y=table.y, id=np.arange(rows))
    file = io.BytesIO()
    frame.write_parquet(file, compression="lz4")
    file.seek(0)
    return _json(http.post("/v1/datasets", content=iter(lambda: file.read(MIB), b"")))["id"]


def _train(http: httpx.Client, rows: int, ensemble: dict[str, Any]) -> Any:
    request = {"dataset": _upload(http, rows), "model": "bench", "target": "y", "exclude": ["id"]}
    job = _json(http.post("/v1/jobs", json=request | {"ensemble": ensemble}))
    while job["status"] in ("queued", "running"):
        job = _json(http.get(f"/v1/jobs/{job['id']}", params={"wait": 60}))
    assert job["status"] == "succeeded", job["error"]
    return job


def _json(response: httpx.Response) -> Any:
    assert response.is_success, response.text
    return response.json()


def _seconds(job: Any) -> float:
    started, finished = (datetime.fromisoformat(job[at]) for at in ("started_at", "finished_at"))
    return (finished - started).total_seconds()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--stack-rows", type=int, default=200_000)
    parser.add_argument("--batch-rows", type=int, default=5_000_000)
    parser.add_argument("--only", choices=["dask", "batch"])
    arguments = parser.parse_args()
    parts = {"dask": dask_overhead(arguments.stack_rows), "batch": long_batch(arguments.batch_rows)}
    chosen = [rows for name, rows in parts.items() if arguments.only in (None, name)]
    print_table(["Work", "Measured"], (row for rows in chosen for row in rows))


if __name__ == "__main__":
    main()
