"""Time whole jobs over HTTP, from submission to a published version, against peers' fits."""

import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import polars as pl
from sklearn import ensemble
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearnex.ensemble import RandomForestClassifier as OneDalForest

from benchmarks.support.harness import Result, Synthetic, best_of, print_results, synthetic
from benchmarks.support.real_data import warm_service
from tests.support.service import Service, serving


def upload(service: Service, table: Synthetic) -> dict[str, Any]:
    """Upload a synthetic table as Arrow, and return the dataset."""
    frame = pl.DataFrame(table.x, table.names).with_columns(y=table.y.astype(int))
    return service.upload(frame.write_ipc(None).getvalue())


def forest(service: Service) -> Result:
    """Time an unvalidated forest job against oneDAL's fit."""
    table = synthetic(200_000)
    dataset, seeds = upload(service, table), iter(range(100))
    spec, unscored = {"kind": "random_forest"}, {"method": "none"}
    ours, theirs = best_of(
        lambda: service.train(dataset, "y", spec, validation=unscored, seed=next(seeds)),
        lambda: OneDalForest(n_jobs=-1).fit(table.x, table.y),
        repeats=2,
    )
    return Result("A forest job, 200,000 x 20", "s", ours, "oneDAL, the fit alone", theirs, 1.5)


def scored_stack(service: Service) -> Iterator[Result]:
    """Time a stack of a forest, boosting and a linear model, cross-validated on five folds."""
    table, work = synthetic(10_000), "A scored stack job, 10,000 x 20"
    dataset, jobs, scores = upload(service, table), [], []
    members = [
        ("forest", ensemble.RandomForestClassifier(n_jobs=-1)),
        ("boosting", ensemble.HistGradientBoostingClassifier(early_stopping=False)),
        ("linear", LogisticRegression()),
    ]
    peer = ensemble.StackingClassifier(members)
    ours, fitting, scoring = best_of(
        lambda: jobs.append(
            service.train(dataset, "y", {"kind": "stacking"}, validation={"folds": 5})
        ),
        lambda: peer.fit(table.x, table.y),
        lambda: scores.extend(cross_val_score(peer, table.x, table.y, scoring="roc_auc")),
        repeats=1,
    )
    yield Result(work, "s", ours, "scikit-learn, fit and scored", fitting + scoring, 3)
    yield Result(work, "s", ours, "scikit-learn, the fit alone", fitting)
    errors = 1 - jobs[0]["metrics"]["roc_auc"], 1 - sum(scores) / len(scores)
    yield Result("its reported error", "1 - AUC", errors[0], "scikit-learn", errors[1])


def very_first_start() -> Result:
    """Time the service's start with an empty kernel cache."""
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, NUMBA_CACHE_DIR=folder):
        started = time.perf_counter()
        with serving(Path(folder) / "home"):
            seconds = time.perf_counter() - started
    return Result("Start to ready, with no kernel compiled", "s", seconds, "budget", 30, 1)


def results() -> Iterator[Result]:
    """Yield every measurement."""
    with warm_service() as service:
        yield forest(service)
        yield from scored_stack(service)
    yield very_first_start()


if __name__ == "__main__":
    print_results(results())
