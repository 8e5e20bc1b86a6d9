"""Measure the cost of reports and explanations, Shapley sampling error and interval coverage.

python -m benchmarks.training.insight [--data DIR]
"""

import argparse
import json
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.support.harness import best_of, figure, print_table, synthetic
from tutti.analysis.report.build import build_report
from tutti.cpus import available_cpus
from tutti.data.infer.schema import table_from_frame
from tutti.data.table import Table
from tutti.inference.conformal import intervals
from tutti.inference.explain import ExactExplainer, choose_explainer, explain
from tutti.metrics.labelled import labelled_rows
from tutti.model.artifact import dump
from tutti.planning import plan_training
from tutti.schemas.training import TrainingRequest
from tutti.settings import Limits
from tutti.training.core.executor import thread_executor
from tutti.training.train import Trained, train

JOBS = [
    ("random_forest", 1_000, 20, 2),
    ("random_forest", 20_000, 20, 2),
    ("random_forest", 5_000, 20, 26),
    ("random_forest", 2_000, 1_000, 2),
    ("extra_trees", 1_000, 20, 0),
    ("adaboost", 1_000, 20, 2),
    ("gradient_boosting", 1_000, 20, 2),
    ("stacking", 1_000, 20, 2),
    ("linear", 1_000, 20, 2),
    ("linear", 20_000, 20, 2),
    ("knn", 5_000, 20, 2),
]
EXPLAINED_ROWS = 5


def table(rows: int, columns: int, classes: int) -> Table:
    """Make a synthetic typed table whose target is `y`."""
    made = synthetic(rows, columns, classes)
    y = pl.Series(made.y).cast(pl.Int64).cast(pl.String) if classes else made.y
    return table_from_frame(pl.DataFrame(made.x, made.names).with_columns(y=y))


def job(data: Table, kind: str, **fields: str) -> Trained:
    """Plan, train and serialise a model as a job does, without the report, queue and storage."""
    body = {"dataset": "d", "model": "m", "target": "y", "ensemble": {"kind": kind}, **fields}
    plan = plan_training(TrainingRequest.model_validate(body), data, Limits(), None)
    with thread_executor(available_cpus()) as executor:
        trained = train(
            plan,
            data,
            dataset_hash="",
            executor=executor,
            started=time.time(),
            on_progress=lambda _: None,
        )
    dump(trained.model)
    return trained


def report_shares() -> Iterator[list[str]]:
    """Yield a table row for each job, with its report's time relative to the rest."""
    for kind, rows, columns, classes in JOBS:
        data = table(rows, columns, classes)
        timings = []
        # Each report is made from a fresh model, as in a job, so that it finds nothing cached.
        for _ in range(3):
            started = time.perf_counter()
            trained = job(data, kind)
            fitted = time.perf_counter()
            build_report(trained)
            timings.append((fitted - started, time.perf_counter() - fitted))
        training, report = np.min(timings, axis=0)
        shape = f"{rows:,} x {columns:,}, " + (f"{classes} classes" if classes else "regression")
        yield [
            kind,
            shape,
            figure(training * 1e3),
            figure(report * 1e3),
            f"{report / training:.1%}",
        ]


def explanation_times() -> Iterator[list[str]]:
    """Yield the time to explain one row of a forest, on a narrow and a wide table."""
    for rows, columns in [(20_000, 20), (2_000, 1_000)]:
        trained = job(table(rows, columns, 2), "random_forest")
        [seconds] = best_of(partial(explain, trained.model, trained.data.table.x[:1]))
        yield [f"{rows:,} x {columns:,}", figure(seconds * 1e3)]


def explanation_errors(columns: int = 9) -> Iterator[list[str]]:
    """Yield the error of sampled Shapley values relative to exact ones."""
    for kind in ("random_forest", "gradient_boosting"):
        trained = job(table(2_000, columns, 2), kind)
        model, x = trained.model, trained.data.table.x[:EXPLAINED_ROWS]
        explainer = choose_explainer(model.background, np.arange(columns), columns)
        shares = ExactExplainer(
            explainer.background, explainer.feature_columns, columns
        ).shapley_values
        exact = np.array(
            [shares(lambda rows, m=model: m.root.predict(rows)[:, m.positive], row) for row in x]
        )
        sampled = np.array([list(each.contributions.values()) for each in explain(model, x)])
        errors = np.abs(sampled - exact).sum(axis=1) / np.abs(exact).sum(axis=1)
        yield [kind, f"{errors.mean():.1%}", f"{errors.max():.1%}"]


def coverages(folder: Path) -> Iterator[list[str]]:
    """Yield, for each regression dataset, the share of test rows inside their 90% interval."""
    for entry in json.loads((folder / "index.json").read_text())["datasets"]:
        if entry["task"] != "regression":
            continue
        frame = pl.read_csv(folder / f"{entry['name']}.csv.gz", infer_schema_length=None)
        frame = frame[np.random.RandomState(0).permutation(len(frame))]
        cut = len(frame) * 3 // 4
        known, new = table_from_frame(frame[:cut]), table_from_frame(frame[cut:])
        shares = []
        for kind in ("random_forest", "gradient_boosting", "linear"):
            model = job(known, kind, target=entry["target"], task="regression").model
            rows = labelled_rows(model, new)
            low, high = intervals(model, rows.x, model.root.predict(rows.x), 0.9).T
            shares.append(f"{np.mean((low <= rows.y) & (rows.y <= high)):.1%}")
        yield [entry["name"], *shares]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="A folder of datasets with an index.json.")
    folder = parser.parse_args().data
    print("The report beside the rest of a job's work (target: 15%)\n")
    print_table(["Kind", "Table", "Job, ms", "Report, ms", "Share"], report_shares())
    print("\nExplaining one row of a 100-tree forest (target: 50 ms at 20 columns)\n")
    print_table(["Table", "ms"], explanation_times())
    print("\nSampled explanations against enumeration, 9 columns (target: 5%)\n")
    print_table(["Kind", "Mean error", "Worst row"], explanation_errors())
    if folder:
        print("\nNew rows inside their 90% interval (target: 88 to 93%)\n")
        print_table(["Dataset", "Forest", "Boosting", "Linear"], coverages(folder))


if __name__ == "__main__":
    main()
