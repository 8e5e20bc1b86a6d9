"""Load libraries and compile kernels before any job's clock starts."""

import importlib
import time
from contextlib import ExitStack

import numpy as np
import polars as pl

from tutti.analysis.report.build import build_report
from tutti.cpus import available_cpus
from tutti.data.infer.schema import table_from_frame
from tutti.model.artifact import dump
from tutti.model.kinds import compile_kernels
from tutti.model.model import Model
from tutti.planning import plan_training
from tutti.processes.compiling import compile_all, compiling_child, load_cached
from tutti.schemas.training import TrainingRequest
from tutti.settings import Limits, Settings
from tutti.spec.trees import RandomForest
from tutti.training import fitters  # noqa: F401  (`fit` would import it on first use)
from tutti.training.boosting import compile_booster
from tutti.training.core.executor import thread_executor
from tutti.training.core.process import configure_process
from tutti.training.features import compile_features
from tutti.training.grower import compile_grower
from tutti.training.train import train

WARM_UPS = compile_booster, compile_kernels, compile_grower, compile_features
"""The slowest to compile come first, so that the processes that share them end together."""


def load_kernels(settings: Settings) -> None:
    """Import every fitting library, and compile each kernel or load it from Numba's cache."""
    if settings.dask_scheduler:
        importlib.import_module("tutti.worker.dask_executor")
    missing = [warm_up for warm_up in WARM_UPS if not load_cached(warm_up)]
    with ExitStack() as children:
        for _ in missing[1 : settings.threads or available_cpus()]:
            children.enter_context(compiling_child(missing[1:]))
        compile_all(missing)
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
