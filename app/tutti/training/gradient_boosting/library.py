"""Loading LightGBM, and its settings for a spec."""

import math
import threading
from types import ModuleType

import numpy as np

from tutti.errors import Code, TuttiError
from tutti.spec.boosting import GradientBoosting
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.gradient_boosting.objectives import Parameters

USUAL_LEAF = 20
VERY_RARE_SHARE = 0.005
PENALTY_A_RARE_ROW, MOST_PENALTY = 0.1, 10.0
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


def parameters(spec: GradientBoosting, sample: TrainingSet, context: FitContext) -> Parameters:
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
        "feature_fraction": _feature_share(spec, len(sample.columns)),
        "max_bin": spec.max_bins,
        "bagging_fraction": min(1.0, max(spec.subsample, 2 / len(sample))),
        "bagging_freq": int(spec.subsample < 1),
        "lambda_l2": _penalty(spec, sample),
        "extra_trees": spec.extra_trees,
        "max_cat_to_onehot": 2**30 if spec.categories == "one_hot" else 4,
        "min_data_in_bin": min(3, least),
        "min_data_per_group": min(max(rows // 20, 1), 100),
        "cat_smooth": least / 2,
        "histogram_pool_size": HISTOGRAM_MEGABYTES,
        "metric": "none",
        "verbosity": -1,
        "seed": context.seeds(1)[0],
        "num_threads": context.threads,
        # With these, one thread sums each histogram, so the thread count cannot change a tree.
        "deterministic": True,
        "force_col_wise": True,
        "is_enable_sparse": False,
    }


def _penalty(spec: GradientBoosting, sample: TrainingSet) -> float:
    """Unchecked, trees wall in each row of a very rare class, and give new ones far too little."""
    if spec.l2_regularization is not None:
        return spec.l2_regularization
    share = float(sample.mean_outputs().min()) if sample.table.outputs == 2 else 1.0
    if share >= VERY_RARE_SHARE:
        return 0.0
    return min(MOST_PENALTY, PENALTY_A_RARE_ROW * share * len(sample))


def _feature_share(spec: GradientBoosting, width: int) -> float:
    if not isinstance(spec.max_features, str):
        return spec.max_features
    count = math.sqrt(width) if spec.max_features == "sqrt" else math.log2(width)
    return max(1, int(count)) / width
