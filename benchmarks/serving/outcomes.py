"""What the prediction log costs one-row requests, and the time and memory of joining outcomes.

Needs Linux, two cores and wrk. The server has one core, on which it also writes the log. wrk
repeats one body, which compresses faster than real rows do.
"""

import argparse
import io
import multiprocessing
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import orjson
import polars as pl

from benchmarks.serving.stage import SPECS, Stage, route
from benchmarks.support.harness import Result, print_results
from benchmarks.support.load import SERVER_CORES, hammer, on_cores
from tests.support.service import Service, ok, serving
from tutti.inference import PredictionResult
from tutti.metrics.live.files import TIMESTAMP
from tutti.model.node import Decision
from tutti.schemas.datasets import ReadOptions
from tutti.schemas.outcomes import LoggingRequest
from tutti.services import open_services
from tutti.settings import Settings

MODEL, PATH = "forest", "/v1/models/forest/logging"
FILE_ROWS, DAYS = 250_000, 28


def logging_cost(stage: Stage, service: Service, rounds: int) -> Iterator[Result]:
    """Alternate the log off and on, and compare the best runs."""
    body = orjson.dumps({"rows": stage.frame(1).with_columns(id=pl.lit("a-1")).to_dicts()})
    (api,) = service.api_processes()

    def run() -> tuple[float, float]:
        before = sum(api.cpu_times()[:2])
        rate = hammer(route(service), body, seconds=stage.seconds).rate
        state = service.http.get(PATH)  # This stores the last rows, which count too.
        assert not state.json().get("dropped_rows"), state.text
        return rate, 1e6 * (sum(api.cpu_times()[:2]) - before) / (rate * stage.seconds)

    off, on = [], []
    for _ in range(rounds):
        off.append(run())
        ok(service.http.put(PATH, json={"id_column": "id"}))
        on.append(run())
        service.http.delete(PATH).raise_for_status()
    (rate_on, rate_off), (cpu_on, cpu_off) = (
        [best(each[at] for each in runs) for runs in (on, off)]
        for at, best in enumerate((max, min))
    )
    yield Result("One-row requests, logged", "req/s", rate_on, "no log", rate_off, 0.9, "higher")
    yield Result("Processor time for each", "us", cpu_on, "no log", cpu_off, 0.9)


def join_cost(stage: Stage, rows: int) -> Iterator[Result]:
    """Fill a log and its outcomes, which come in another order, and score it in a new process."""
    _fill(stage, rows)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        joined, seconds, megabytes = pool.submit(_score, stage.home).result()
    assert joined == rows
    work = f"Accuracy by day of {rows:,} logged rows"
    yield Result(work, "s", seconds, "budget", 60, 1)
    yield Result(f"{work}: the process's peak", "MB", megabytes, "budget", 1000, 1)


def _fill(stage: Stage, rows: int) -> None:
    random = np.random.default_rng(0)
    chance = random.random(rows)
    with closing(open_services(Settings(home=stage.home))) as services:
        services.logs.start(MODEL, LoggingRequest(id_column="id"))
        for numbers in np.array_split(random.permutation(rows), -(-rows // (4 * FILE_ROWS))):
            y = (random.random(len(numbers)) < chance[numbers]).astype(int)
            pl.DataFrame({"id": _ids(numbers), "y": y}).write_ipc(table := io.BytesIO())
            services.outcomes.add(MODEL, table.getvalue(), ReadOptions())
        log, model = services.logs.open(MODEL)[0], services.models.resolve(MODEL, 1)[1]
        row = orjson.dumps(stage.frame(1).row(0, named=True)).decode()
        for numbers in np.array_split(np.arange(rows), -(-rows // FILE_ROWS)):
            at = (1e6 * (time.time() - 86_400 * DAYS * (1 - numbers / rows))).astype(np.int64)
            kept = pl.DataFrame({"id": _ids(numbers), "at": pl.Series(at, dtype=TIMESTAMP)})
            kept = kept.with_columns(version=1, shadow=False, overridden=False, row=pl.lit(row))
            decision = Decision.of(np.column_stack([1 - chance[numbers], chance[numbers]]))
            services.logs.append(log, 1, PredictionResult(model, decision, []).to_frame(kept))


def _ids(numbers: np.ndarray) -> pl.Series:
    return "order-" + pl.Series(numbers).cast(pl.String).str.zfill(12)


def _score(home: Path) -> tuple[int, float, float]:
    with closing(open_services(Settings(home=home))) as services:
        started = time.perf_counter()
        (version,) = services.outcomes.accuracy(MODEL).versions
        seconds = time.perf_counter() - started
    kibibytes = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    return version.rows, seconds, kibibytes * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10**7, help="logged rows to join; 0 skips it")
    parser.add_argument("--rounds", type=int, default=3, help="pairs of runs of wrk; 0 skips them")
    parser.add_argument("--seconds", type=int, default=3, help="the length of one run")
    arguments, results = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        stage = Stage.at(Path(folder, "home"), arguments.seconds)
        with on_cores(SERVER_CORES), serving(stage.home) as service:
            dataset, unscored = stage.upload(service), {"method": "none"}
            service.train(dataset, "y", SPECS[MODEL], model=MODEL, validation=unscored)
            if arguments.rounds:
                results += logging_cost(stage, service, arguments.rounds)
        if arguments.rows:
            results += join_cost(stage, arguments.rows)
    print_results(results)


if __name__ == "__main__":
    main()
