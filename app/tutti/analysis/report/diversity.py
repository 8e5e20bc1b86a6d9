"""Measure how differently members err, which is all that combining them can gain from."""

import math

import numpy as np

from tutti.arrays import AnyArray, Indices, Mask, Matrix
from tutti.metrics.jury import vote_probabilities
from tutti.metrics.row_losses import GroundTruth, finite_or_none
from tutti.model.node import MemberOutputs
from tutti.schemas.report import Diversity

MAX_VOTERS = 300


def diversity(
    truth: GroundTruth, members: MemberOutputs, held_out: Mask, names: list[str], listed: Indices
) -> Diversity:
    """Compare each pair of the `listed` members, on the rows that both held out."""
    errors = np.where(held_out, truth.errors(members), 0)
    both = held_out[listed, None] & held_out[listed]
    if truth.classes:
        labels = members.labels[listed]
        disagreement = truth.mean(labels[:, None] != labels, both)
    else:
        differences = errors[listed, None] - errors[listed]
        disagreement = np.sqrt(truth.mean(np.square(differences), both)) * truth.unit
    correlation = _correlation(
        errors[listed], np.where(held_out[listed], np.sqrt(truth.weights), 0)
    )
    observed, independent = _vote_errors(truth, errors[:MAX_VOTERS], held_out[:MAX_VOTERS])
    return Diversity(
        members=names,
        disagreement=_table(disagreement),
        error_correlation=_table(correlation),
        mean_disagreement=_mean_of_pairs(disagreement),
        mean_error_correlation=_mean_of_pairs(correlation),
        vote_error=finite_or_none(observed),
        independent_error=finite_or_none(independent),
    )


def _correlation(errors: Matrix, root_weights: Matrix) -> Matrix:
    """Return Pearson correlations. A pair weighs a row by the product of their `root_weights`."""
    weighted = errors * root_weights
    total = root_weights @ root_weights.T
    mean = weighted @ root_weights.T / total
    variance = (weighted * errors) @ root_weights.T / total - np.square(mean)
    covariance = weighted @ weighted.T / total - mean * mean.T
    spread = np.sqrt(variance * variance.T)
    return np.clip(covariance / np.where(spread > 0, spread, np.nan), -1, 1)


def _vote_errors(truth: GroundTruth, errors: Matrix, held_out: Mask) -> tuple[float, float]:
    """Return the error of an unweighted vote or mean, and that of as many independent members."""
    voters = held_out.sum(axis=0)
    typical = max(1, round(float(voters.mean())))
    mean_error = errors.sum(axis=0) / voters
    alone = truth.mean(np.square(errors), held_out)
    alone = alone[np.isfinite(alone)]
    if not len(alone):
        return np.nan, np.nan
    if not truth.classes:
        observed = truth.mean(np.square(mean_error), voters > 0)
        return math.sqrt(observed) * truth.unit, math.sqrt(alone.mean() / typical) * truth.unit
    vote = vote_probabilities(np.minimum(alone[:typical], 1).tolist())
    lost = (np.sign(mean_error - 0.5) + 1) / 2
    return float(truth.mean(lost, voters > 0)), vote.majority_error + vote.tie / 2


def _table(values: AnyArray) -> list[list[float | None]]:
    return [[finite_or_none(value) for value in row] for row in values.tolist()]


def _mean_of_pairs(values: AnyArray) -> float | None:
    pairs = values[np.triu_indices(len(values), 1)]
    pairs = pairs[np.isfinite(pairs)]
    return finite_or_none(pairs.mean()) if len(pairs) else None
