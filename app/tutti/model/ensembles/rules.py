"""The rules that combine members' predictions: average, plurality, majority and median.

Every kernel takes `present`, of shape (members, rows), which says which members count for each row.
A row for which none counts gets NaN.
"""

import numpy as np

from tutti.arrays import Cube, Indices, Mask, Matrix, Vector
from tutti.jit import helper, kernel
from tutti.model.node import ABSTAIN, Decision, MemberOutputs
from tutti.spec.base import Rule

# Weights such as 0.1 + 0.2 against 0.3 are meant as a tie, whatever rounding makes of them.
TIE = 1e-12


def combine(
    members: MemberOutputs,
    weights: Vector,
    rule: Rule,
    decision_weights: Vector | None = None,
    present: Mask | None = None,
) -> Decision:
    """Combine the members' predictions by a rule. Only "average" uses the decision weights."""
    present = np.ones(members.labels.shape, np.bool_) if present is None else present.copy()
    if rule == "median":
        values = _weighted_median(members.outputs, weights, present)
        return Decision(values, np.zeros(len(values), np.int64))
    mean = _weighted_mean(members.outputs, weights, present)
    if rule == "average":
        return Decision.of(mean, decision_weights)
    votes = _count_votes(members.labels, mean.shape[1], weights, present)
    return Decision(*decide_votes(votes, mean, rule == "majority"))


@kernel
def _weighted_mean(outputs: Cube, weights: Vector, present: Mask) -> Matrix:
    members, rows, width = outputs.shape
    mean = np.zeros((rows, width))
    total = np.zeros(rows)
    for member in range(members):
        for row in range(rows):
            weight = weights[member] * present[member, row]
            total[row] += weight
            for column in range(width):
                mean[row, column] += weight * outputs[member, row, column]
    for row in range(rows):
        for column in range(width):
            mean[row, column] /= total[row]
    return mean


@kernel
def _count_votes(labels: Indices, classes: int, weights: Vector, present: Mask) -> Matrix:
    """Return each class's share of the voters' weight. Abstentions leave the sum below 1."""
    members, rows = labels.shape
    votes = np.zeros((rows, classes))
    for row in range(rows):
        total = 0.0
        for member in range(members):
            weight = weights[member] * present[member, row]
            total += weight
            if labels[member, row] != ABSTAIN:
                votes[row, labels[member, row]] += weight
        for label in range(classes):
            votes[row, label] /= total
    return votes


@kernel
def decide_votes(votes: Matrix, mean: Matrix, needs_majority: bool) -> tuple[Matrix, Indices]:
    """Return the vote shares (rows, classes) and the winning labels (rows,).

    A tie goes to the class with the higher `mean` probability, and then to the first. The share of
    members that abstained is spread evenly, so that it helps no class win.
    """
    rows, classes = votes.shape
    shares = np.empty((rows, classes))
    winners = np.empty(rows, np.int64)
    for row in range(rows):
        best = 0
        abstained = 1 - votes[row, 0]
        for other in range(1, classes):
            abstained -= votes[row, other]
            lead = votes[row, other] - votes[row, best]
            if lead > TIE or (lead >= -TIE and mean[row, other] > mean[row, best] + TIE):
                best = other
        undecided = needs_majority and votes[row, best] <= 0.5 + TIE
        winners[row] = ABSTAIN if undecided else best
        for label in range(classes):
            shares[row, label] = votes[row, label] + (abstained > TIE) * abstained / classes
    return shares, winners


@kernel
def _weighted_median(outputs: Cube, weights: Vector, present: Mask) -> Matrix:
    """Return the value with half of the weight on each side, or the midpoint of two such values."""
    members, rows, _ = outputs.shape
    medians = np.full((rows, 1), np.nan)
    values = np.empty(members)
    voter_weights = np.empty(members)
    for row in range(rows):
        count = 0
        half = 0.0
        for member in range(members):
            if present[member, row] and weights[member] > 0:
                values[count] = outputs[member, row, 0]
                voter_weights[count] = weights[member]
                half += weights[member] / 2
                count += 1
        if count:
            lower = _weighted_quickselect(values, voter_weights, count, half * (1 - TIE))
            upper = _weighted_quickselect(values, voter_weights, count, half * (1 + TIE))
            medians[row, 0] = lower + (upper - lower) / 2
    return medians


@helper
def _weighted_quickselect(values: Vector, weights: Vector, count: int, rank: float) -> float:
    """Return the least value at which the cumulative weight reaches `rank`. Reorders its input."""
    low, high = 0, count
    while True:
        pivot = values[(low + high) // 2]
        smaller, at, larger = low, low, high
        below = equal = 0.0
        while at < larger:
            value, weight = values[at], weights[at]
            if value < pivot:
                other = smaller
                below += weight
                smaller += 1
            elif value > pivot:
                other = larger = larger - 1
            else:
                other = at
                equal += weight
            values[at], weights[at] = values[other], weights[other]
            values[other], weights[other] = value, weight
            at += not value > pivot
        if rank <= below and smaller > low:
            high = smaller
        elif rank <= below + equal or larger == high:
            return float(pivot)
        else:
            rank -= below + equal
            low = larger
