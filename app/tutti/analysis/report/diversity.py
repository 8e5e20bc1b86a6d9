"""How differently members err, which is all that combining them can gain from."""

import math

import numpy as np

from tutti.arrays import AnyArray, Indices, Mask, Matrix
from tutti.metrics.jury import vote_odds
from tutti.metrics.row_losses import GroundTruth, finite_or_none
from tutti.model.node import MemberOutputs
from tutti.schemas.report import Diversity

MAX_VOTERS = 300


def diversity(
    key: GroundTruth, polls: MemberOutputs, heard: Mask, names: list[str], shown: Indices
) -> Diversity:
    """Each pair of the `shown` members is compared on the rows that both may answer."""
    errors = np.where(heard, key.errors(polls), 0)
    both = heard[shown, None] & heard[shown]
    if key.classes:
        labels = polls.labels[shown]
        disagreement = key.mean(labels[:, None] != labels, both)
    else:
        gaps = errors[shown, None] - errors[shown]
        disagreement = np.sqrt(key.mean(np.square(gaps), both)) * key.unit
    correlation = _correlation(errors[shown], np.where(heard[shown], np.sqrt(key.weights), 0))
    real, independent = _vote_errors(key, errors[:MAX_VOTERS], heard[:MAX_VOTERS])
    return Diversity(
        members=names,
        disagreement=_table(disagreement),
        error_correlation=_table(correlation),
        mean_disagreement=_mean_of_pairs(disagreement),
        mean_error_correlation=_mean_of_pairs(correlation),
        vote_error=finite_or_none(real),
        independent_error=finite_or_none(independent),
    )


def _correlation(errors: Matrix, root_weights: Matrix) -> Matrix:
    """Pearson's, where a pair weighs a row by the product of their `root_weights`."""
    weighted = errors * root_weights
    total = root_weights @ root_weights.T
    mean = weighted @ root_weights.T / total
    variance = (weighted * errors) @ root_weights.T / total - np.square(mean)
    covariance = weighted @ weighted.T / total - mean * mean.T
    spread = np.sqrt(variance * variance.T)
    return np.clip(covariance / np.where(spread > 0, spread, np.nan), -1, 1)


def _vote_errors(key: GroundTruth, errors: Matrix, heard: Mask) -> tuple[float, float]:
    """The error of an equal vote or mean, and the same for as many independent members."""
    voters = heard.sum(axis=0)
    usual = max(1, round(float(voters.mean())))
    mean_error = errors.sum(axis=0) / voters
    alone = key.mean(np.square(errors), heard)
    alone = alone[np.isfinite(alone)]
    if not len(alone):
        return np.nan, np.nan
    if not key.classes:
        real = key.mean(np.square(mean_error), voters > 0)
        return math.sqrt(real) * key.unit, math.sqrt(alone.mean() / usual) * key.unit
    odds = vote_odds(np.minimum(alone[:usual], 1).tolist())
    lost = (np.sign(mean_error - 0.5) + 1) / 2
    return float(key.mean(lost, voters > 0)), odds.majority_error + odds.tie / 2


def _table(values: AnyArray) -> list[list[float | None]]:
    return [[finite_or_none(value) for value in row] for row in values.tolist()]


def _mean_of_pairs(values: AnyArray) -> float | None:
    pairs = values[np.triu_indices(len(values), 1)]
    pairs = pairs[np.isfinite(pairs)]
    return finite_or_none(pairs.mean()) if len(pairs) else None
