"""Samples for the tree kinds, made straight from arrays."""

from dataclasses import replace

import numpy as np

from tutti.data.encoding.feature import Feature
from tutti.training.core.data import TrainingSet, TrainingTable


def sample_of(x, y, classes=0, levels=None, **fields):
    """`levels` maps the position of each category to its number of levels."""
    x = np.array(x, np.float64).reshape(len(y), -1)
    levels = levels or {}
    features = tuple(
        Feature(f"x{at}", f"x{at}", "category" if at in levels else "number", levels.get(at, 0))
        for at in range(x.shape[1])
    )
    task = "classification" if classes else "regression"
    table = TrainingTable(x, np.array(y, np.float64), task, features, tuple(range(classes)))
    return replace(TrainingSet.whole(table), **fields)


def noisy(rows, classes=0, width=5, seed=0):
    """Three informative columns. Each has at most 200 values, which float32 holds exactly."""
    random = np.random.default_rng(seed)
    x = random.integers(-100, 100, (rows, width)) / 64
    signal = x[:, 0] + x[:, 1] * x[:, 2] + random.normal(0, 0.3, rows)
    if not classes:
        return x, signal
    return x, np.digitize(signal, np.quantile(signal, np.arange(1, classes) / classes))


def awkward(rows, classes=0, seed=0):
    """Numbers, gaps, a narrow and a wide category, and row weights."""
    x, y = noisy(rows, classes, seed=seed)
    random = np.random.default_rng(seed)
    x[:, 0] += random.normal(0, 0.01, rows)
    x[:, 1] = (x[:, 1] * 64 + 100) // 34
    x[:, 3] = (y.argsort().argsort() * 70 // rows * 37) % 70
    x[random.random(x.shape) < 0.1] = np.nan
    return sample_of(x, y, classes, {1: 6, 3: 70}, weights=random.uniform(0.5, 2, rows))


def column(*values):
    return np.array(values, np.float64).reshape(-1, 1)
