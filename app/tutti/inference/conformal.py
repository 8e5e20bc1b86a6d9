"""Split conformal prediction: intervals and label sets that cover the truth as often as asked.

A row is judged by the held-out errors of its own group: rows with a similar prediction, or rows of
one class. Where a group has too few for the level, all held-out errors are used.
"""

import math

import numpy as np

from tutti.arrays import Mask, Matrix, Vector
from tutti.errors import Code, TuttiError
from tutti.inference.budget import SLICE_ROWS, slices
from tutti.model.model import Model
from tutti.model.sign import keep_sign

# Keeps 20 * 0.95 from counting as more than 19, and equal probabilities equal.
ROUNDING = 1e-9


def intervals(model: Model, x: Matrix, outputs: Matrix, level: float) -> Matrix:
    """Return the lower and upper bounds around the predictions for `x`, of shape (rows, 2)."""
    radius, groups = error_bound(model, level), model.error_groups
    if groups is None:
        return np.hstack([outputs - radius, outputs + radius])
    sides = np.array([_sides(errors, level) or (-radius, radius) for errors in groups.errors])
    parts = zip(slices(x, SLICE_ROWS), slices(outputs, SLICE_ROWS), strict=True)
    spread = np.concatenate([groups.spread_of(*part) for part in parts])
    return keep_sign(outputs + spread * sides[groups.bin_of(outputs)], groups.sign)


def label_sets(model: Model, outputs: Matrix, level: float) -> Mask:
    """Return a mask of shape (rows, classes). The likeliest class is in, so no set is empty."""
    bounds = np.full(outputs.shape[1], error_bound(model, level))
    for label, errors in enumerate(model.error_groups.errors if model.error_groups else ()):
        if (rank := _rank(errors, level)) <= len(errors):
            bounds[label] = errors[rank - 1]
    within: Mask = outputs >= np.minimum(1 - bounds, outputs.max(axis=1, keepdims=True)) - ROUNDING
    return within


def _rank(errors: Vector, level: float) -> int:
    """Return how many of the n + 1 gaps around n sorted errors a bound must span.

    A new row's error is equally likely to fall in each.
    """
    return max(1, math.ceil((len(errors) + 1) * level - ROUNDING))


def _sides(errors: Vector, level: float) -> tuple[float, float] | None:
    """Return the bounds on sorted, signed errors; None if they are too few to bound both sides.

    Both sides miss equally often, unless that would leave the prediction outside its interval.
    The span then moves just far enough to reach it.
    """
    span = _rank(errors, level)
    if span >= len(errors):
        return None
    negative = int(np.searchsorted(errors, 0))
    start = int(np.clip((len(errors) + 1 - span) // 2, negative + 1 - span, negative))
    # Errors are ranked from 1. Ranks 0 and n + 1 are reached only where 0 lies beyond them all.
    low = errors[start - 1] if start > 0 else 0.0
    high = errors[start + span - 1] if start + span <= len(errors) else 0.0
    return float(low), float(high)


def error_bound(model: Model, level: float) -> float:
    """Return the conformal quantile of all held-out errors, or raise if they give none."""
    errors = model.held_out_errors
    if model.card.task == "anomaly":
        raise _invalid("'interval' needs a model with a target, but this one detects anomalies.")
    if not 0 < level < 1:
        raise _invalid(f"'interval' lies between 0 and 1, but it is {level}.", "Try 0.9.")
    if not len(errors):
        raise _invalid(
            "'interval' needs held-out errors, but this version has none.",
            "Train it with a validation method other than 'none', or import it with 'dataset'.",
        )
    rank = _rank(errors, level)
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
