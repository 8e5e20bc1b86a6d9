"""Choose a blend's weights so that its members' serving costs add up to no more than a budget."""

from dataclasses import replace

import numpy as np

from tutti.arrays import Mask, Matrix, Vector
from tutti.training.auto.serving_costs import ServingCost
from tutti.training.ensembles.greedy_selection import BlendCandidates, select_weights

FEW_MEMBERS = 8


def select_within(
    candidates: BlendCandidates, eligible: Mask, costs: Matrix, budget: ServingCost
) -> Vector:
    """Return weights for `eligible` members, given each one's `ServingCost` as a row of `costs`.

    While the blend is too slow or too large, the member that matters least for that cost is
    dropped. Any room that this leaves goes to the members that fit in it, by their weights.
    """

    def weigh(members: Mask) -> Vector:
        weights = np.zeros(len(costs))
        weights[members] = select_weights(replace(candidates, outputs=candidates.outputs[members]))
        return weights

    weights, dropped = weigh(eligible), 0
    while (exceeded := costs[weights > 0].sum(axis=0) > budget).any():
        kept = weights > 0
        worth = influences(candidates, weights) / costs[:, exceeded.argmax()]
        kept[np.where(kept, worth, np.inf).argmin()] = False
        weights, dropped = weigh(kept), dropped + 1
    for _ in range(dropped):
        kept = weights > 0
        fitting = ~kept & (costs + costs[kept].sum(axis=0) <= budget).all(axis=1)
        if not fitting.any() or not (offered := weigh(kept | fitting) * fitting).any():
            break
        kept[offered.argmax()] = True
        weights = weigh(kept)
    return weights


def influences(candidates: BlendCandidates, weights: Vector) -> Vector:
    """Return how far the blend would move without each member, as a squared distance.

    Of members with equal weights, the one that is least like the others matters most. That takes a
    blend for each, so while they are many their weights stand in for it.
    """
    if np.count_nonzero(weights) > FEW_MEMBERS:
        return weights

    def outputs(own: Vector) -> Matrix:
        blended = candidates.blended(own * weights.sum() / own.sum())
        # Between the roots of probabilities, distance is close to what log loss measures.
        return np.sqrt(blended) if candidates.data.classifies else blended

    whole, distances = outputs(weights), np.zeros(len(weights))
    for member in np.flatnonzero(weights):
        without = outputs(np.where(np.arange(len(weights)) == member, 0, weights))
        distances[member] = candidates.row_weights @ np.square(without - whole).sum(axis=1)
    return distances
