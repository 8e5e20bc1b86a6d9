"""Gradient boosting beside the fastest of LightGBM, quantised LightGBM and XGBoost.

python -m benchmarks.training.boosting [--data FOLDER] [--only PART ...]

Times include binning. The real tables are those of the data folder and of its subfolders, with
the columns that a job's booster gets. CatBoost is timed on a few cases, for reference.
"""

import argparse
import json
import math
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import polars as pl
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

from benchmarks.support.harness import Result, best_of, print_results, synthetic
from benchmarks.support.real_data import geometric_mean, warm_service
from benchmarks.training.boosting_peers import PEERS, catboost, lightgbm
from tutti.arrays import AnyArray
from tutti.data.infer.schema import read_table
from tutti.planning import plan_training
from tutti.schemas.datasets import ReadOptions
from tutti.schemas.training import TrainingRequest
from tutti.settings import Limits
from tutti.spec.boosting import GradientBoosting
from tutti.training.boosting import compile_booster, fit_gradient_boosting
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet, TrainingTable
from tutti.training.features import derive
from tutti.training.prepare import prepare_data

PARTS = ("speed", "classes", "job", "error", "memory", "compile")
SHAPES = (
    (3_000, 20, 300),
    (3_000, 200, 50),
    (20_000, 20, 200),
    (30_000, 200, 25),
    (200_000, 20, 50),
    (5_000_000, 20, 6),
)
"""Rows, columns and trees."""
CATBOOST_ROWS = range(15_000, 25_000)
"""The sizes of the tables on which it is timed."""
MIN_TIMED_ROWS, MAX_TIMED_ROW_TREES = 3000, 10_000_000


def tutti(table: TrainingTable, rounds: int, threads: int) -> Any:
    """Return our fitted node."""
    spec, context = GradientBoosting(n_estimators=rounds), FitContext(threads=threads)
    return fit_gradient_boosting(spec, TrainingSet.whole(table), context).node


@cache
def real_tables(folder: Path | None) -> dict[str, TrainingTable]:
    """Return each dataset as a job would read and encode it."""
    tables, limits = {}, Limits.model_construct()
    for index in sorted(folder.rglob("index.json")) if folder else ():
        for entry in json.loads(index.read_text())["datasets"]:
            table = read_table(index.parent / f"{entry['name']}.csv.gz", ReadOptions(), limits)
            task: Any = "regression" if entry["task"] == "regression" else "classification"
            request = TrainingRequest(dataset="a", model="a", target=entry["target"], task=task)
            plan = plan_training(request, table, limits, None)  # type: ignore[arg-type]
            tables[entry["name"]] = prepare_data(plan, table)[1].table
    return tables


def learnt_from(data: TrainingSet) -> TrainingTable:
    """Return a table of just the rows and columns that a fit to `data` reads."""
    x = data.full_x.take(data.columns, axis=1)
    return replace(data.table, x=x, y=data.y, features=tuple(data.features))


def seconds_of(work: Callable[[], object], clock: Callable[[], float]) -> float:
    """Return the least time of as many runs as fill a moment."""
    times: list[float] = []
    while sum(times) < 0.2:
        started = clock()
        work()
        times.append(clock() - started)
    return min(times)


def fastest(
    table: TrainingTable, rounds: int, thread_counts: Sequence[int], clock: Any
) -> Iterator[tuple[int, str, float]]:
    """Yield each count of threads, with the quickest peer and its seconds.

    A peer is not timed again if it would lose even by scaling perfectly from fewer threads.
    """
    work = dict.fromkeys(PEERS, 0.0)
    for threads in sorted(thread_counts):
        winner, least = "", math.inf
        for name in sorted(work, key=work.__getitem__):
            if work[name] / threads < least:
                seconds = seconds_of(partial(PEERS[name], table, rounds, threads), clock)
                work[name] = seconds * threads
                winner, least = (name, seconds) if seconds < least else (winner, least)
        yield threads, winner, least


def speed(options: argparse.Namespace) -> Iterator[Result]:
    """Fit equal trees on synthetic tables, and on the real ones that have categories or words."""

    def cases() -> Iterator[tuple[str, TrainingTable, int]]:
        for rows, columns, rounds in SHAPES:
            yield "synthetic", synthetic(rows, columns).sample().table, rounds
        for name, table in real_tables(options.data).items():
            kinds = {feature.kind for feature in table.features}
            if kinds != {"number"} and len(table.x) >= MIN_TIMED_ROWS and table.outputs <= 2:
                seen = learnt_from(derive(TrainingSet.whole(table)).data)
                yield name, seen, min(100, MAX_TIMED_ROW_TREES // len(table.x))

    ratios = []
    for name, table, rounds in cases():
        for threads, peer, theirs in fastest(table, rounds, options.threads, options.clock):
            rows, columns = table.x.shape
            work = f"{name}, {rows:,} x {columns}, {rounds} trees, threads: {threads}"
            ours = seconds_of(partial(tutti, table, rounds, threads), options.clock)
            result = Result(work, "s", ours, peer, theirs, 3)
            ratios.append(result.ratio)
            yield result
            if rows in CATBOOST_ROWS:
                theirs = seconds_of(partial(catboost, table, rounds, threads), options.clock)
                yield Result(work, "s", ours, "CatBoost", theirs)
    yield Result("Geometric mean of those", "relative", 1, "the fastest", geometric_mean(ratios), 4)


def classes(options: argparse.Namespace) -> Iterator[Result]:
    """Time the rounds that reach the test error of 100 rounds of LightGBM, on 26 classes."""
    many = [(n, t) for n, t in real_tables(options.data).items() if t.outputs >= 20]
    for name, table in many or [("synthetic", synthetic(10_000, classes=26).sample().table)]:
        train, test = split(table, 0)
        goal = error(test, lightgbm(train, 100, max(options.threads)).predict(test.x))
        node = tutti(train, 200, max(options.threads))
        errors = ((r, error(test, node.truncate(r).predict(test.x))) for r in range(10, 201, 10))
        rounds = next((rounds for rounds, reached in errors if reached <= goal), None)
        for threads, peer, theirs in fastest(train, 100, options.threads, options.clock):
            work = f"{name}, {table.outputs} classes, to LightGBM's error, threads: {threads}"
            run = partial(tutti, train, rounds or 1, threads)
            ours = seconds_of(run, options.clock) if rounds else math.inf
            yield Result(work, "s", ours, peer, theirs, 5)


def job(options: argparse.Namespace) -> Iterator[Result]:
    """Time a whole job over HTTP, from submission to a published version."""
    made, seeds = synthetic(400_000), iter(range(100))
    table, threads = made.sample().table, max(options.threads)
    with warm_service() as service:
        frame = pl.DataFrame(made.x, made.names).with_columns(y=made.y.astype(int))
        dataset = service.upload(frame.write_ipc(None).getvalue())
        spec, unscored = {"kind": "gradient_boosting"}, {"method": "none"}

        def train() -> None:
            service.train(dataset, "y", spec, validation=unscored, seed=next(seeds))

        (first,) = best_of(train, repeats=1)
        [(_, peer, theirs)] = fastest(table, 100, [threads], time.perf_counter)
        fit = f"{peer}, the fit alone"
        yield Result("A worker's first large job, 400,000 x 20", "s", first, fit, theirs, 2)
        ours, theirs = best_of(train, partial(PEERS[peer], table, 100, threads), repeats=3)
        yield Result("A later job", "s", ours, fit, theirs, 2)


def split(table: TrainingTable, seed: int) -> tuple[TrainingTable, TrainingTable]:
    """Return three quarters of the rows, and the rest, with features derived from the former."""
    parts = np.split(np.random.RandomState(seed).permutation(len(table.x)), [len(table.x) * 3 // 4])
    train, test = (TrainingSet.whole(table).take(np.sort(rows)) for rows in parts)
    derived = derive(train)
    return learnt_from(derived.data), learnt_from(derived.held_out(test))


def error(test: TrainingTable, outputs: AnyArray) -> float:
    """Return log loss for many classes, 1 - ROC AUC for two, and otherwise RMSE."""
    if test.outputs > 2:
        return float(log_loss(test.y, outputs, labels=range(test.outputs)))
    last = outputs.reshape(len(test.y), -1)[:, -1]
    return float(
        1 - roc_auc_score(test.y, last) if test.classes else root_mean_squared_error(test.y, last)
    )


def errors(options: argparse.Namespace) -> Iterator[Result]:
    """Compare test errors at both libraries' defaults, as means over the splits."""
    ratios, threads = [], max(options.threads)
    for name, table in real_tables(options.data).items():
        pairs = [
            [error(test, fit(train, 100, threads).predict(test.x)) for fit in (tutti, lightgbm)]
            for train, test in (split(table, seed) for seed in range(options.splits))
        ]
        ours, theirs = np.mean(pairs, axis=0)
        ratios.append(ours / theirs)
        yield Result(f"{name}: {ratios[-1]:.3f}", "error", ours, "LightGBM", theirs, 1 / 1.03)
    if ratios:
        mean = geometric_mean(ratios)
        yield Result(f"Geometric mean: {mean:.4f}", "relative", mean, "LightGBM", 1, 1 / 1.005)


def added_megabytes(ours: bool, rows: int, columns: int) -> float:
    """Return by how much a fit raises this process's peak memory. It needs Linux."""

    def peak() -> float:
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1000

    small, random = synthetic(1000, columns).sample().table, np.random.default_rng(0)
    x = random.random((rows, columns))
    table = replace(small, x=x, y=1.0 * (x[:, 0] + x[:, 1] * x[:, 2] > random.random(rows)))
    data = TrainingSet.whole(table)  # A job has its rows and weights before any fit.
    (tutti if ours else lightgbm)(small, 1, 2)
    Path("/proc/self/clear_refs").write_text("5")  # The peak becomes what is in use now.
    before = peak()
    if ours:
        fit_gradient_boosting(GradientBoosting(n_estimators=3), data, FitContext(threads=2))
    else:
        lightgbm(table, 3, 2)
    return peak() - before


def in_new_process(work: Callable[[], float]) -> float:
    """Return the result of work that must not inherit memory or compiled code."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work).result()


def memory(_: argparse.Namespace) -> Iterator[Result]:
    """Compare the memory that a fit needs beyond its table."""
    for rows, columns in ((2_000_000, 20), (50_000, 200)):
        ours, theirs = (
            in_new_process(partial(added_megabytes, own, rows, columns)) for own in (True, False)
        )
        yield Result(f"Peak memory, {rows:,} x {columns}", "MB", ours, "LightGBM", theirs, 1)


def cold_compile(options: argparse.Namespace) -> Iterator[Result]:
    """Time the booster's kernels with nothing cached."""
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, NUMBA_CACHE_DIR=folder):
        seconds = in_new_process(partial(seconds_of, compile_booster, options.clock))
    yield Result("Compile the booster", "s", seconds, "budget", 30, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with an index.json")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--splits", type=int, default=3, help="how many, for the errors")
    parser.add_argument(
        "--cpu-time",
        dest="clock",
        action="store_const",
        const=time.process_time,
        default=time.perf_counter,
        help="for a busy machine, with --threads 1",
    )
    options = parser.parse_args()
    parts = dict(zip(PARTS, (speed, classes, job, errors, memory, cold_compile), strict=True))
    compile_booster()
    print_results(result for name in options.only for result in parts[name](options))


if __name__ == "__main__":
    main()
