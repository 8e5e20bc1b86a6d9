"""Small tables with a known signal, and a way to train on them without a service."""

import time
from functools import cache

import numpy as np
import polars as pl

from tutti.data.infer.schema import read_table
from tutti.planning import plan_training
from tutti.schemas.datasets import ReadOptions
from tutti.schemas.training import TrainingRequest
from tutti.settings import Limits, Settings
from tutti.training.core.executor import thread_executor
from tutti.training.train import train
from tutti.worker import warmup


def mixed_frame(rows=300, classes=2, seed=0, noise=0.3):
    """Numbers with gaps and a category. `y` is a value where `classes` is 0."""
    random = np.random.default_rng(seed)
    a, b, idle = random.normal(size=(3, rows))
    colour = random.integers(3, size=rows)
    signal = 1.5 * a - b + (colour == 1) + noise * random.normal(size=rows)
    names = np.array(["cat", "dog", "eel", "fox"])
    cuts = {2: [0.6], 3: [-0.5, 1.2], 4: [-1, 0.3, 1.6]}
    return pl.DataFrame(
        {
            "a": a,
            "b": pl.Series(np.where(random.random(rows) < 0.05, np.nan, b)).fill_nan(None),
            "idle": idle,
            "colour": np.array(["red", "green", "blue"])[colour],
            "y": names[np.digitize(signal, cuts[classes])] if classes else signal,
        }
    )


def plan_of(frame, versions=None, limits=None, **fields):
    """`versions` maps a model's name to its only version."""
    table = read_table(frame.write_ipc(None).getvalue(), ReadOptions(), Limits())
    request = TrainingRequest.model_validate(
        {"dataset": "d", "model": "m", "target": "y", **fields}
    )
    found = plan_training(request, table, limits or Limits(), lambda name, _: (1, versions[name]))
    return found, table


@cache
def warm():
    """As a worker does, so that no time limit is spent on compiling."""
    warmup.load_kernels(Settings.model_construct())
    warmup.train_tiny_model()


def trained_on(frame, ensemble, threads=1, on_progress=lambda progress: None, **fields):
    plan, table = plan_of(frame, ensemble=ensemble, **fields)
    if plan.request.time_limit is not None:
        warm()
    with thread_executor(threads) as executor:
        return train(
            plan,
            table,
            dataset_hash="0",
            executor=executor,
            started=time.time(),
            on_progress=on_progress,
        )


def model_of(frame, ensemble, **options):
    return trained_on(frame, ensemble, **options).model


def answers(model, frame, **options):
    return model.decide(model.encoder.encode_frame(frame).x, **options)
