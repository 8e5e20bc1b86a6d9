"""Split conformal prediction: intervals and label sets that cover the truth as often as asked.

The calibration set is the model's held-out errors.
"""

import math

import numpy as np

from tutti.arrays import Mask, Matrix
from tutti.errors import Code, TuttiError
from tutti.model.model import Model

# Keeps 20 * 0.95 from counting as more than 19, and equal probabilities equal.
ROUNDING = 1e-9


def intervals(model: Model, outputs: Matrix, level: float) -> Matrix:
    """Return the lower and upper bounds around each predicted value, of shape (rows, 2)."""
    radius = _error_bound(model, level)
    return np.hstack([outputs - radius, outputs + radius])


def label_sets(model: Model, outputs: Matrix, level: float) -> Mask:
    """Return a mask of shape (rows, classes). The likeliest class is in, so no set is empty."""
    cutoff = np.minimum(1 - _error_bound(model, level), outputs.max(axis=1, keepdims=True))
    within: Mask = outputs >= cutoff - ROUNDING
    return within


def _error_bound(model: Model, level: float) -> float:
    """Return the conformal quantile of the n held-out errors.

    A new row's error is equally likely to take any rank among them: hence n + 1.
    """
    errors = model.held_out_errors
    if model.card.task == "anomaly":
        raise _invalid("'interval' needs a model with a target, but this one detects anomalies.")
    if not 0 < level < 1:
        raise _invalid(f"'interval' lies between 0 and 1, but it is {level}.", "Try 0.9.")
    if not len(errors):
        raise _invalid(
            "'interval' needs held-out errors, but this version has none.",
            "Train it with a validation method other than 'none'.",
        )
    rank = max(1, math.ceil((len(errors) + 1) * level - ROUNDING))
    if rank > len(errors):
        needed = math.ceil(level / (1 - level) - ROUNDING)
        highest = math.floor(10_000 * len(errors) / (len(errors) + 1)) / 10_000
        raise _invalid(
            f"interval={level} needs at least {needed:,} held-out errors, but this version has "
            f"{len(errors):,}.",
            f"Ask for at most {highest}, or train on more rows.",
        )
    return float(errors[rank - 1])


def _invalid(cause: str, fix: str = "Leave it out.") -> TuttiError:
    return TuttiError(Code.INVALID_REQUEST, f"{cause} {fix}")
