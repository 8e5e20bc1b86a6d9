"""Other libraries' gradient boosting, each with 31 leaves and a learning rate of 0.1."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tutti.training.core.data import TrainingTable

Peer = Callable[[TrainingTable, int, int], Any]
"""Fits so many rounds on so many threads, binning included."""


def lightgbm(table: TrainingTable, rounds: int, threads: int, **more: Any) -> Any:
    """Return LightGBM's booster."""
    import lightgbm

    settings = {"objective": "binary" if table.classes else "l2", "num_threads": threads} | more
    if table.outputs > 2:
        settings |= {"objective": "multiclass", "num_class": table.outputs}
    categories = [at for at, feature in enumerate(table.features) if feature.levels]
    data = lightgbm.Dataset(table.x, table.y, categorical_feature=categories)
    return lightgbm.train(settings | {"verbosity": -1}, data, rounds)


def xgboost(table: TrainingTable, rounds: int, threads: int) -> Any:
    """Return XGBoost's booster, grown leaf by leaf."""
    import xgboost

    settings = {"eta": 0.1, "max_leaves": 31, "max_depth": 0, "grow_policy": "lossguide"}
    settings |= {"objective": "binary:logistic" if table.classes else "reg:squarederror"}
    if table.outputs > 2:
        settings |= {"objective": "multi:softprob", "num_class": table.outputs}
    kinds = ["c" if feature.levels else "q" for feature in table.features]
    data = xgboost.QuantileDMatrix(
        table.x, table.y, feature_types=kinds, enable_categorical=True, nthread=threads
    )
    return xgboost.train(settings | {"nthread": threads}, data, rounds)


def catboost(table: TrainingTable, rounds: int, threads: int) -> Any:
    """Return CatBoost's symmetric trees of 32 leaves. It is given categories as numbers."""
    import catboost

    kind = catboost.CatBoostClassifier if table.classes else catboost.CatBoostRegressor
    quiet = {"verbose": False, "allow_writing_files": False}
    model = kind(iterations=rounds, depth=5, learning_rate=0.1, thread_count=threads, **quiet)
    return model.fit(table.x, table.y.astype(np.int64) if table.classes else table.y)


PEERS: dict[str, Peer] = {
    "LightGBM": lightgbm,
    "LightGBM, quantised": partial(lightgbm, use_quantized_grad=True, num_grad_quant_bins=16),
    "XGBoost": xgboost,
}
