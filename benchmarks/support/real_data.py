"""Real datasets with a fixed split, trained and tested over HTTP.

A data folder holds `<name>.csv.gz` files and an `index.json` whose `datasets` each have a `name`,
a `target`, a `task` (binary, multiclass or regression) and `autogluon_60s`, a test error. Where
another peer did better, `best_peer` has its error.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

from benchmarks.support.harness import print_table
from tests.support.service import Service, ok, serving
from tutti.arrays import AnyArray

MEMBERS = [
    {"kind": "random_forest", "n_estimators": 30},
    {"kind": "gradient_boosting"},
    {"kind": "linear"},
]
SINGLES = (
    "tree",
    "linear",
    "bagging",
    "random_forest",
    "extra_trees",
    "adaboost",
    "gradient_boosting",
)
SPECS: dict[str, dict[str, Any]] = {kind: {"kind": kind} for kind in SINGLES}
SPECS |= {kind: {"kind": kind, "members": MEMBERS} for kind in ("voting", "blending", "stacking")}


@dataclass(frozen=True, eq=False)
class RealSet:
    """A dataset's training and test rows, with the best peer's test error."""

    name: str
    target: str
    task: str
    peer_error: float
    train: pl.DataFrame
    test: pl.DataFrame

    @property
    def classes(self) -> list[Any]:
        return self.train[self.target].unique().sort().to_list()

    def error(self, outputs: AnyArray) -> float:
        """Return 1 - ROC AUC, log loss or RMSE. Probabilities must be in class order."""
        truth = self.test[self.target].to_numpy()
        if self.task == "regression":
            return float(root_mean_squared_error(truth, outputs))
        if self.task == "binary":
            return 1 - float(roc_auc_score(truth == self.classes[1], outputs[:, 1]))
        return float(log_loss(truth, outputs, labels=self.classes))

    def reported_error(self, metrics: dict[str, float]) -> float:
        """Return the same error as `error`, from a job's metrics."""
        if self.task == "binary":
            return 1 - metrics["roc_auc"]
        return metrics["rmse" if self.task == "regression" else "log_loss"]


@dataclass(frozen=True)
class Run:
    """A finished job, its response for the test rows, and its training time."""

    job: dict[str, Any]
    answer: dict[str, Any]
    seconds: float

    @property
    def outputs(self) -> AnyArray:
        return np.array(self.answer.get("probabilities", self.answer["predictions"]))


def data_arguments(description: str | None) -> argparse.ArgumentParser:
    """Return a parser with the options that the real-data benchmarks share."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="a folder with an index.json")
    parser.add_argument("--split", type=int, default=0, help="the seed of the 3:1 split")
    parser.add_argument("--only", nargs="+", help="names of the datasets to use")
    return parser


def real_sets(arguments: argparse.Namespace, later: int = 0) -> Iterator[RealSet]:
    """Yield the chosen datasets, split 3:1. `later` is added to the split's seed."""
    for entry in json.loads((arguments.data / "index.json").read_text())["datasets"]:
        name = entry["name"]
        if arguments.only is None or name in arguments.only:
            frame = pl.read_csv(arguments.data / f"{name}.csv.gz", infer_schema_length=None)
            order = np.random.RandomState(arguments.split + later).permutation(len(frame))
            train, test = (frame[rows] for rows in np.split(order, [len(frame) * 3 // 4]))
            peer_error = entry.get("best_peer", entry["autogluon_60s"])
            yield RealSet(name, entry["target"], entry["task"], peer_error, train, test)


@contextmanager
def warm_service() -> Iterator[Service]:
    """Start a service and run one job, so that no timing includes the worker's start-up."""
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder) / "home") as service:
        service.train(service.upload("x,y\n" + "1,a\n2,b\n" * 10), "y")
        yield service


def run(service: Service, data: RealSet, ensemble: dict[str, Any], **fields: Any) -> Run:
    """Train `ensemble` on the training rows, and predict the test rows."""
    dataset = service.upload(data.train)
    task = "regression" if data.task == "regression" else "classification"
    started = time.perf_counter()
    job = service.train(dataset, data.target, ensemble, task=task, **fields)
    seconds = time.perf_counter() - started
    rows = data.test.drop(data.target).write_csv()
    return Run(
        job, ok(service.http.post(f"/v1/models/{job['model']}/predict", content=rows)), seconds
    )


def geometric_mean(ratios: list[float]) -> float:
    """Return the geometric mean of positive ratios."""
    return float(np.exp(np.mean(np.log(ratios))))


def print_ratios(header: list[str], by_dataset: dict[str, list[float]]) -> None:
    """Print a row of ratios for each dataset, then each column's geometric mean."""
    rows = [[name, *(f"{ratio:.3f}" for ratio in own)] for name, own in by_dataset.items()]
    means = (geometric_mean(list(column)) for column in zip(*by_dataset.values(), strict=True))
    print_table(header, [*rows, ["**geometric mean**", *(f"**{mean:.3f}**" for mean in means)]])
