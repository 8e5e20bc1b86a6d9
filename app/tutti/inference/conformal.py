"""Intervals and label sets that hold the truth as often as asked, from held-out errors."""

import math

import numpy as np

from tutti.arrays import Mask, Matrix
from tutti.errors import Code, TuttiError
from tutti.model.model import Model

# Keeps 20 * 0.95 from counting as more than 19, and equal probabilities equal.
ROUNDING = 1e-9


def intervals(model: Model, outputs: Matrix, level: float) -> Matrix:
    """Shaped (rows, 2): the low and the high end around each predicted value."""
    reach = _error_bound(model, level)
    return np.hstack([outputs - reach, outputs + reach])


def label_sets(model: Model, outputs: Matrix, level: float) -> Mask:
    """Shaped (rows, classes). The likeliest class is always in, so that no set is empty."""
    least = np.minimum(1 - _error_bound(model, level), outputs.max(axis=1, keepdims=True))
    within: Mask = outputs >= least - ROUNDING
    return within


def _error_bound(model: Model, level: float) -> float:
    """A new row's error is as likely to take any rank among the n known ones: hence n + 1."""
    errors = model.held_out_errors
    if model.card.task == "anomaly":
        raise _refusal("'interval' needs a model with a target, but this one detects anomalies.")
    if not 0 < level < 1:
        raise _refusal(f"'interval' lies between 0 and 1, but {level} came.", "Try 0.9.")
    if not len(errors):
        raise _refusal(
            "'interval' needs held-out errors, but this version has none.",
            "Train it with a validation method other than 'none'.",
        )
    rank = max(1, math.ceil((len(errors) + 1) * level - ROUNDING))
    if rank > len(errors):
        needed = math.ceil(level / (1 - level) - ROUNDING)
        highest = math.floor(10_000 * len(errors) / (len(errors) + 1)) / 10_000
        raise _refusal(
            f"interval={level} needs at least {needed:,} held-out errors, but this version has "
            f"{len(errors):,}.",
            f"Ask for at most {highest}, or train on more rows.",
        )
    return float(errors[rank - 1])


def _refusal(fault: str, fix: str = "Leave it out.") -> TuttiError:
    return TuttiError(Code.INVALID_REQUEST, f"{fault} {fix}")
