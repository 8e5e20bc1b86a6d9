"""What the kernel minimises under each loss, where it starts, and how margins become outputs."""

import math
from dataclasses import dataclass, field

import numpy as np

from tutti.arrays import AnyArray, Indices, Vector
from tutti.model.trees.boosted import Link
from tutti.spec.boosting import GradientBoosting
from tutti.training.boosting import state
from tutti.training.core.data import TrainingSet

HUBER_INLIERS = 0.9
"""The share of residuals that Huber's loss treats as ordinary, as in scikit-learn."""
# A Newton step in a leaf of a rare class is about one over its share. Where that would move a
# margin far enough to throw the fit out, no tree may move one by more than the largest move.
OVERSHOOT, MAX_MOVE = 4.0, 1.0
MIN_SHARE = 1e-15
# Unchecked, trees wall in each rare event: a claim, or a row of a rare class. New rows fall outside
# the walls, so their predictions add up to far too little. The default penalty grows with the
# events up to a limit. It is higher for amounts, whose dispersion understates their heavy tails.
CLASS_PENALTY_PER_EVENT, MAX_CLASS_PENALTY = 0.5, 100.0
AMOUNT_PENALTY_PER_EVENT, MAX_AMOUNT_PENALTY = 4.0, 200.0
RARE, COMMON = 0.15, 0.5
"""A class's share over an equal share. The penalty fades out between the two."""


@dataclass(frozen=True, eq=False)
class Objective:
    """A loss on targets scaled to suit float32. A margin is `centre + unit *` the kernel's."""

    loss: int
    targets: AnyArray
    start: Vector
    """The kernel's margin for each output before the first tree."""
    link: Link
    parameter: float = 0.0
    max_move: float = math.inf
    centre: float = 0.0
    unit: float = 1.0
    penalties: Vector | float = 0.0
    """Each output's default L2 penalty, which the kernel multiplies by the dispersion."""
    positions: Indices = field(default_factory=lambda: np.zeros(1, np.int64))


def objective_of(spec: GradientBoosting, data: TrainingSet) -> Objective:
    """Return the objective of a spec's loss."""
    if data.classifies:
        return _log_loss(spec, data)
    powers = {"poisson": 1.0, "tweedie": spec.tweedie_power, "gamma": 2.0}
    if spec.loss in powers:
        return _tweedie(powers[spec.loss], data)
    y = data.y
    loss, quantile = state.SQUARED_ERROR, spec.quantile if spec.loss == "quantile" else 0.5
    if spec.loss in (None, "squared_error"):
        centre = y[0] + np.average(y - y[0], weights=data.weights)
    else:
        # Outliers can drag the mean so far that float32 no longer tells the other values apart.
        loss = state.HUBER if spec.loss == "huber" else state.QUANTILE
        weights = data.weights if np.ptp(data.weights) else None
        centre = np.quantile(y, quantile, weights=weights, method="inverted_cdf")
    unit = math.sqrt(np.average((y - centre) ** 2, weights=data.weights)) or 1.0
    targets = ((y - centre) / unit).astype(np.float32)
    return Objective(
        loss, targets, np.zeros(1), "identity", quantile, centre=float(centre), unit=unit
    )


def _tweedie(power: float, data: TrainingSet) -> Objective:
    """The deviance under a log link. Targets are in units of the best constant rate."""
    y, weights = data.y, data.weights
    if y.min() < 0:
        raise ValueError("A loss with a log link needs a target that is never negative.")
    rate = float(np.average(y, weights=weights)) or MIN_SHARE
    centre = math.log(rate)
    targets = (data.y / math.exp(centre)).astype(np.float32)
    # The count of equal amounts that would give a total as uncertain: Kish's effective size.
    amounts = weights / weights.mean() * targets
    events = amounts.sum() ** 2 / max(amounts @ amounts, 1)
    penalty = min(AMOUNT_PENALTY_PER_EVENT * events, MAX_AMOUNT_PENALTY)
    return Objective(
        state.TWEEDIE, targets, np.zeros(1), "exp", power, MAX_MOVE, centre, penalties=penalty
    )


def _log_loss(spec: GradientBoosting, data: TrainingSet) -> Objective:
    present = np.bincount(data.labels) > 0
    seen = np.flatnonzero(present)
    targets = (np.cumsum(present) - 1).astype(np.float32)[data.labels]
    shares = np.maximum(data.mean_outputs()[seen], MIN_SHARE)
    rarity = np.interp(shares * len(seen), (RARE, COMMON), (1, 0))
    penalties = rarity * np.minimum(CLASS_PENALTY_PER_EVENT * shares * len(data), MAX_CLASS_PENALTY)
    if len(seen) > 2:
        return Objective(
            state.SOFTMAX,
            targets,
            np.log(shares),
            "softmax",
            max_move=MAX_MOVE,
            penalties=penalties,
            positions=seen,
        )
    # The limit slows the search for splits, so it is set only where a class is that rare.
    move = MAX_MOVE if spec.learning_rate > OVERSHOOT * shares.min() else math.inf
    odds = np.log(shares[-1:] / shares[0])
    return Objective(
        state.LOGISTIC,
        targets,
        odds,
        "logistic",
        max_move=move,
        penalties=penalties.max(),
        positions=seen[[0, -1]],
    )


def huber_delta(residuals: AnyArray) -> float:
    """Return where Huber's loss turns linear. By Friedman's rule, it follows the residuals down."""
    sizes = np.abs(residuals[residuals != 0])
    rank = int(HUBER_INLIERS * (len(sizes) - 1))
    return float(np.partition(sizes, rank)[rank]) if len(sizes) else 0.0
