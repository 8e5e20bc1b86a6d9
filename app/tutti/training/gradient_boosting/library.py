"""Loading LightGBM, and its settings for a spec."""

import threading
from types import ModuleType

import numpy as np

from tutti.errors import Code, TuttiError
from tutti.spec.boosting import GradientBoosting
from tutti.training.gradient_boosting.objectives import Parameters
from tutti.training.sample import Sample

USUAL_LEAF = 20
HISTOGRAM_MEGABYTES = 512

_this_thread = threading.local()


def lightgbm(threads: int) -> ModuleType:
    """The library, silenced for the calling thread."""
    try:
        import lightgbm
    except OSError as error:
        raise TuttiError(
            Code.TRAINING_FAILED,
            f"Gradient boosting needs the OpenMP library, and loading it failed: {error}. Install "
            "it with 'apt-get install libgomp1' (Debian, Ubuntu) or 'brew install libomp' (macOS).",
        ) from error
    if not hasattr(_this_thread, "silenced"):
        # Each thread has a log level of its own, which only a call that takes parameters sets.
        quiet = {"verbosity": -1, "num_threads": threads}
        lightgbm.Dataset(np.zeros((1, 1)), params=quiet).construct()
        _this_thread.silenced = True
    return lightgbm


def parameters(spec: GradientBoosting, sample: Sample) -> Parameters:
    rows = max(1, int(len(sample) * spec.subsample))
    # LightGBM's minimums suit large tables: they would leave a model of 30 rows constant.
    least = min(max(rows // USUAL_LEAF, 1), USUAL_LEAF)
    leaf = min(spec.min_samples_leaf or least, rows)
    least = min(least, leaf)
    return {
        "learning_rate": spec.learning_rate,
        "num_leaves": min(spec.max_leaf_nodes, max(rows, 2)),
        "max_depth": spec.max_depth or -1,
        "min_data_in_leaf": leaf,
        "feature_fraction": spec.max_features,
        "max_bin": spec.max_bins,
        "bagging_fraction": min(1.0, max(spec.subsample, 2 / len(sample))),
        "bagging_freq": int(spec.subsample < 1),
        "lambda_l2": spec.l2_regularization,
        "extra_trees": spec.extra_trees,
        "max_cat_to_onehot": 2**30 if spec.categories == "one_hot" else 4,
        "min_data_in_bin": min(3, least),
        "min_data_per_group": min(max(rows // 20, 1), 100),
        "cat_smooth": least / 2,
        "histogram_pool_size": HISTOGRAM_MEGABYTES,
        "metric": "none",
        "verbosity": -1,
        "seed": sample.seeds(1)[0],
        "num_threads": sample.threads,
        # With these, one thread sums each histogram, so the thread count cannot change a tree.
        "deterministic": True,
        "force_col_wise": True,
        "is_enable_sparse": False,
    }
