"""Load libraries and compile kernels before any job's clock starts."""

import importlib
import time

import numpy as np
import polars as pl

from tutti.analysis.report.build import build_report
from tutti.data.infer.schema import table_from_frame
from tutti.model import kinds
from tutti.model.artifact import dump
from tutti.model.model import Model
from tutti.planning import plan_training
from tutti.schemas.training import TrainingRequest
from tutti.settings import Limits, Settings
from tutti.spec.trees import RandomForest
from tutti.training import (
    fitters,  # noqa: F401  (`fit` would import it on first use)
    grower,
)
from tutti.training.boosting import compile_booster
from tutti.training.core.executor import thread_executor
from tutti.training.core.process import configure_process
from tutti.training.features import compile_features
from tutti.training.train import train


def load_kernels(settings: Settings) -> None:
    """Import every fitting library, and compile each kernel or load it from Numba's cache."""
    if settings.dask_scheduler:
        importlib.import_module("tutti.worker.dask_executor")
    compile_booster()
    grower.compile_grower()
    compile_features()
    # Last, because on a first start the API is compiling these meanwhile, into the same cache.
    kinds.compile_kernels()
    configure_process()


def train_tiny_model() -> None:
    """Train and discard a tiny model, so that no real job pays for first-call costs."""
    x = np.arange(60.0)
    table = table_from_frame(pl.DataFrame({"x": np.sin(x), "y": x % 7 < 3}))
    request = TrainingRequest(
        dataset="warmup", model="warmup", target="y", ensemble=RandomForest(n_estimators=20)
    )
    plan = plan_training(request, table, Limits.model_construct(), _no_versions)
    with thread_executor(1) as executor:
        trained = train(
            plan,
            table,
            dataset_hash="",
            executor=executor,
            started=time.time(),
            on_progress=lambda _: None,
        )
    build_report(trained)
    dump(trained.model)


def _no_versions(name: str, version: int | None) -> tuple[int, Model]:
    raise LookupError(name, version)
