"""Compare the fitting time of tree ensembles with oneDAL's and scikit-learn's.

python -m benchmarks.training.fitting [--large] [--only WORDS]
"""

import argparse
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import psutil
from sklearn import ensemble
from sklearn.metrics import roc_auc_score

from benchmarks.support.harness import Result, Synthetic, print_results, synthetic
from tutti.arrays import Matrix
from tutti.cpus import available_cpus
from tutti.model.footprint import stored_bytes
from tutti.spec.ensembles import AdaBoost, Bagging
from tutti.spec.trees import ExtraTrees, RandomForest
from tutti.training.core.context import FitContext
from tutti.training.fit import fit
from tutti.training.grower import compile_grower

THREADS = available_cpus()
TEST_ROWS = 20_000
ERROR_TABLES = 10
ENOUGH_SECONDS = 1.0
ESTIMATORS = {
    "random_forest": "RandomForest",
    "extra_trees": "ExtraTrees",
    "bagging": "Bagging",
    "adaboost": "AdaBoost",
}


@dataclass(frozen=True)
class Case:
    """A spec, the table to fit it on, and the peers to compare it with."""

    table: str
    spec: RandomForest | ExtraTrees | Bagging | AdaBoost
    targets: dict[str, float | None]
    """The speed-up wanted over each peer."""
    rows: int = 20_000
    shape: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{self.spec.kind} of {self.spec.n_estimators}, {self.rows:,} x {self.table}"


REFERENCE: dict[str, float | None] = {"oneDAL": None, "scikit-learn": None}
CASES = [
    Case("20", RandomForest(), {"oneDAL": 2, "scikit-learn": 8}),
    Case("20", RandomForest(), {"oneDAL": 2}, rows=200_000),
    Case("20", ExtraTrees(), {"scikit-learn": 8}),
    Case("20", Bagging(), {"scikit-learn": 8}),
    Case("20", AdaBoost(), {"scikit-learn": 8}),
    Case("20, regression", RandomForest(n_estimators=20), REFERENCE, shape={"classes": 0}),
    Case("20, regression", ExtraTrees(n_estimators=20), {"scikit-learn": 8}, shape={"classes": 0}),
    Case("20, regression", AdaBoost(), {"scikit-learn": 8}, shape={"classes": 0}),
    Case("20, 26 classes", RandomForest(n_estimators=40), REFERENCE, shape={"classes": 26}),
    Case(
        "20, half categories, missing values",
        RandomForest(n_estimators=40),
        {"scikit-learn": None},
        shape={"categories": 10, "missing": 0.05},
    ),
    Case("1,000", RandomForest(), REFERENCE, rows=5_000, shape={"columns": 1_000}),
]


def compare(case: Case) -> Iterator[Result]:
    """Yield the fitting time and test error of one case against each of its peers."""
    train, test = synthetic(case.rows + TEST_ROWS, **case.shape).split(case.rows)
    seconds, fitted = timed(lambda: fit(case.spec, train.sample(), FitContext(threads=THREADS)))
    measure, ours = error(test, fitted.node.predict(test.x))
    for peer, target in case.targets.items():
        estimator = peer_estimator(peer, case, train)
        their_seconds, model = timed(partial(estimator.fit, train.x, train.y))
        outputs = model.predict_proba(test.x) if test.classes else model.predict(test.x)[:, None]
        yield Result(case.name, "s", seconds, peer, their_seconds, target)
        yield Result("its test error", measure, ours, peer, error(test, outputs)[1])


def error_over_tables() -> Result:
    """Compare a forest's mean test error with oneDAL's, over several tables.

    On a single table, two equally good forests differ by several percent.
    """
    case, errors = CASES[0], []
    for seed in range(ERROR_TABLES):
        train, test = synthetic(case.rows + 5 * TEST_ROWS, seed=seed).split(case.rows)
        ours = fit(case.spec, train.sample(), FitContext(threads=THREADS)).node.predict(test.x)
        theirs = peer_estimator("oneDAL", case, train).fit(train.x, train.y).predict_proba(test.x)
        errors.append([error(test, outputs)[1] for outputs in (ours, theirs)])
    mean, their_mean = np.mean(errors, axis=0)
    work = f"{case.name}, mean error on {ERROR_TABLES} tables"
    return Result(work, "1 - AUC", mean, "oneDAL", their_mean, 0.99)


def peer_estimator(peer: str, case: Case, train: Synthetic) -> Any:
    """Return the peer's unfitted estimator for a case."""
    library = ensemble
    if peer == "oneDAL":
        from sklearnex import ensemble as library
    name = ESTIMATORS[case.spec.kind] + ("Classifier" if train.classes else "Regressor")
    estimator = getattr(library, name)(n_estimators=case.spec.n_estimators, random_state=0)
    return estimator.set_params(n_jobs=THREADS) if hasattr(estimator, "n_jobs") else estimator


def error(test: Synthetic, outputs: Matrix) -> tuple[str, float]:
    """Return the name and value of the test error."""
    if test.classes == 2:
        return "1 - AUC", 1 - roc_auc_score(test.y, outputs[:, 1])
    if test.classes:
        return "error rate", float(np.mean(outputs.argmax(axis=1) != test.y))
    return "RMSE", float(np.sqrt(np.mean((outputs[:, 0] - test.y) ** 2)))


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """Repeat `work` for `ENOUGH_SECONDS`, and return its best time and its last result."""
    times: list[float] = []
    while sum(times) < ENOUGH_SECONDS:
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


def scale(spec: RandomForest) -> Iterator[Result]:
    """Yield a forest's time and peak memory on two million rows, each against its budget."""
    table = synthetic(2_000_000)
    small, _ = timed(
        lambda: fit(spec, table.split(200_000)[0].sample(), FitContext(threads=THREADS))
    )
    process = psutil.Process()
    peak = before = process.memory_info().rss
    with ThreadPoolExecutor(1) as pool:
        fitting = pool.submit(timed, lambda: fit(spec, table.sample(), FitContext(threads=THREADS)))
        while wait([fitting], timeout=0.02).not_done:
            peak = max(peak, process.memory_info().rss)
    large, fitted = fitting.result()
    peak += table.x.nbytes - before
    model = stored_bytes(fitted.node)
    name = f"random_forest of {spec.n_estimators}, 2,000,000 x 20"
    yield Result(name, "s", large, "15 x 200,000 rows", 15 * small, 1)
    budget = 4 * table.x.nbytes + model
    yield Result("its peak memory", "MB", peak / 1e6, "4 x table + model", budget / 1e6, 1)


def results(only: str = "", large: bool = False) -> Iterator[Result]:
    """Yield the results of the cases whose name contains `only`."""
    compile_grower()
    for case in CASES:
        if only in case.name:
            yield from compare(case)
    if only in "mean error":
        yield error_over_tables()
    if large:
        yield from scale(RandomForest())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the cases with these words in their name")
    parser.add_argument("--large", action="store_true", help="add a forest on 2,000,000 rows")
    arguments = parser.parse_args()
    print_results(results(arguments.only, arguments.large))


if __name__ == "__main__":
    main()
