"""Measure start-up, memory and tail latency against budgets, since they have no peer."""

import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

from benchmarks.serving.stage import ARROW, BATCH_ROWS, SPECS, Stage, route
from benchmarks.support.harness import Result
from benchmarks.support.load import CORES, hammer
from tests.support.service import Service, ok, serving, wait_until

ENDLESS = {"kind": "bagging", "base": SPECS["boosted"], "n_estimators": 1_000}


def from_the_start(stage: Stage) -> Iterator[Result]:
    """Measure a service from its start, with default settings, every core and cached kernels."""
    row = stage.json(1)
    started = time.perf_counter()
    with serving(stage.home) as service:
        ready = time.perf_counter()
        ok(service.http.post(route(service), content=row))
        answered = time.perf_counter()
        yield _budget("Start to ready", "s", ready - started, 3)
        yield _budget("The first prediction", "ms", 1e3 * (answered - ready), 50)
        (api,) = service.api_processes()
        megabytes = api.memory_info().rss / 1e6
        yield Result("API process, two models loaded", "MB", megabytes, "idle budget", 250)

        dataset = stage.upload(service, 1_000)
        times = [_timed_job(service, dataset) for _ in range(6)]
        small_job = statistics.median(times[1:])
        yield _budget("A small job (1,000 rows, forest), submit to published", "s", small_job, 0.5)
        yield from _tails(stage, service)
    with serving(stage.home.with_name("empty"), "--workers", 0) as service:
        (api,) = service.api_processes()
        yield _budget("API process, idle", "MB", api.memory_info().rss / 1e6, 250)


def _timed_job(service: Service, dataset: dict[str, str]) -> float:
    started = time.perf_counter()
    service.train(dataset, "y", {"kind": "random_forest"})
    return time.perf_counter() - started


def _tails(stage: Stage, service: Service) -> Iterator[Result]:
    idle = _p99_ms(stage, service)
    allowed = max(5, 3 * idle)
    yield _budget("One-row p99, idle", "ms", idle, allowed)

    request = {"dataset": stage.upload(service)["id"], "model": "endless", "target": "y"}
    job = ok(service.http.post("/v1/jobs", json=request | {"ensemble": ENDLESS}), 202)
    path = f"/v1/jobs/{job['id']}"
    wait_until(lambda: ok(service.http.get(path))["status"] == "running")
    yield _budget("One-row p99 while a job trains", "ms", _p99_ms(stage, service), allowed)
    assert ok(service.http.get(path))["status"] == "running"
    ok(service.http.post(f"{path}/cancel"))
    # The worker replaces the process that it killed. Once a job is through, that is over.
    _timed_job(service, stage.upload(service, 1_000))

    for form, rows, body, accept in (
        ("Arrow", BATCH_ROWS, stage.arrow(BATCH_ROWS), ARROW),
        ("CSV", 100_000, stage.frame(100_000).write_csv().encode(), "text/csv"),
        ("JSON", 100_000, stage.json(100_000), "application/json"),
    ):
        with ThreadPoolExecutor(1) as pool:
            batches = pool.submit(
                hammer,
                route(service),
                body,
                seconds=stage.seconds + 1,
                connections=1,
                headers={"Accept": accept},
                cores=CORES,
            )
            work = f"One-row p99 while batches of {rows:,} {form} rows are scored"
            p99 = _p99_ms(stage, service)
            batches.result()
        yield _budget(work, "ms", p99, allowed)


def _p99_ms(stage: Stage, service: Service) -> float:
    """Return the p99 latency of one client that sends single rows, pausing 1 ms after each."""
    body, durations = stage.json(1), []
    with closing(HTTPConnection("127.0.0.1", service.port)) as client:
        until = time.perf_counter() + stage.seconds
        while (started := time.perf_counter()) < until:
            client.request("POST", "/v1/models/forest/predict", body)
            reply = client.getresponse()
            reply.read()
            assert reply.status == 200
            durations.append(time.perf_counter() - started)
            time.sleep(0.001)
    return 1e3 * statistics.quantiles(durations, n=100)[-1]


def _budget(work: str, unit: str, ours: float, budget: float) -> Result:
    return Result(work, unit, ours, "budget", budget, 1)
