"""Small encoded tables for the learners that are not trees."""

import numpy as np

from tutti.data.encoding.feature import Feature
from tutti.training.core.data import TrainingSet, TrainingTable


def sample_of(x, y, classes=0, kinds=(), **table):
    """`kinds` names the first columns' kinds, and the rest are numbers. 0 classes is regression."""
    x = np.array(x, np.float64, order="C").reshape(len(y), -1)
    kinds = [*kinds, *["number"] * (x.shape[1] - len(kinds))]
    features = tuple(Feature(f"x{at}", f"x{at}", kind) for at, kind in enumerate(kinds))
    task, metric = ("classification", "log_loss") if classes else ("regression", "rmse")
    y, labels = np.array(y, np.float64), tuple(range(classes))
    return TrainingSet.whole(TrainingTable(x, y, task, features, labels, metric=metric, **table))


def numeric(rows=240, classes=0, width=4, seed=0):
    """Columns on unlike scales, of which the first two carry the signal."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, width))
    y = x[:, 0] - x[:, 1] + 0.3 * random.normal(size=rows)
    return sample_of(x * np.geomspace(1, 1000, width) + 50, _cut(y, classes), classes)


def mixed(rows=240, classes=0, seed=0):
    """A category, a word and two numbers, with gaps in all but the word."""
    random = np.random.default_rng(seed)
    level, word = random.integers(4, size=rows), random.poisson(0.4, rows)
    x = np.column_stack([level, word, random.normal(size=(rows, 2))])
    y = 2.0 * (level % 2) + (word > 0) + x[:, 2] + 0.2 * random.normal(size=rows)
    x[(random.random(x.shape) < 0.05) & [True, False, True, True]] = np.nan
    return sample_of(x, _cut(y, classes), classes, ["category", "word"])


def _cut(y, classes):
    return np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y) if classes else y
