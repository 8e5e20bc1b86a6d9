"""The four ways to combine what members said.

Every kernel takes `present` (members, rows), which says who has a say on each row. A row on which
nobody has a say gets NaN.
"""

import numpy as np

from tutti.arrays import Cube, Indices, Mask, Matrix, Vector
from tutti.jit import kernel
from tutti.model.node import ABSTAIN, Decision, MemberOutputs
from tutti.spec.base import Rule

# Weights such as 0.1 + 0.2 against 0.3 are meant as a tie, whatever rounding makes of them.
TIE = 1e-12


def combine(
    polls: MemberOutputs,
    weights: Vector,
    rule: Rule,
    lean: Vector | None = None,
    present: Mask | None = None,
) -> Decision:
    present = np.ones(polls.labels.shape, np.bool_) if present is None else present.copy()
    if rule == "median":
        values = _weighted_median(polls.outputs, weights, present)
        return Decision(values, np.zeros(len(values), np.int64))
    mean = _weighted_mean(polls.outputs, weights, present)
    if rule == "average":
        return Decision.of(mean, lean)
    votes = _count_votes(polls.labels, mean.shape[1], weights, present)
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
    """Each class's share of the weight that has a say. Abstentions leave the sum short of 1."""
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
    """Vote shares and winners. A tie goes to the higher mean probability, then the first class.

    The share of members that abstained is spread evenly, so that it helps no class win.
    """
    rows, classes = votes.shape
    shares = np.empty((rows, classes))
    winners = np.empty(rows, np.int64)
    for row in range(rows):
        best = 0
        abstained = 1 - votes[row, 0]
        for rival in range(1, classes):
            abstained -= votes[row, rival]
            lead = votes[row, rival] - votes[row, best]
            if lead > TIE or (lead >= -TIE and mean[row, rival] > mean[row, best] + TIE):
                best = rival
        undecided = needs_majority and votes[row, best] <= 0.5 + TIE
        winners[row] = ABSTAIN if undecided else best
        for label in range(classes):
            shares[row, label] = votes[row, label] + (abstained > TIE) * abstained / classes
    return shares, winners


@kernel
def _weighted_median(outputs: Cube, weights: Vector, present: Mask) -> Matrix:
    """The value with half of the weight on each side; midway where the halves meet exactly."""
    members, rows, _ = outputs.shape
    medians = np.full((rows, 1), np.nan)
    values = np.empty(members)
    says = np.empty(members)
    for row in range(rows):
        count = 0
        half = 0.0
        for member in range(members):
            if present[member, row] and weights[member] > 0:
                values[count] = outputs[member, row, 0]
                says[count] = weights[member]
                half += weights[member] / 2
                count += 1
        if count:
            lower = _select(values, says, count, half * (1 - TIE))
            upper = _select(values, says, count, half * (1 + TIE))
            medians[row, 0] = lower + (upper - lower) / 2
    return medians


@kernel
def _select(values: Vector, weights: Vector, count: int, rank: float) -> float:
    """Quickselect: the least value at which the cumulative weight reaches `rank`."""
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
