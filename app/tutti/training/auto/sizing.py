"""Sizes a member to the table, and to the time, latency and bytes that it may have."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tutti.spec.boosting import DEFAULT_LEAVES, GradientBoosting
from tutti.spec.ensembles import Spec
from tutti.spec.learners import Mlp
from tutti.spec.trees import ExtraTrees, RandomForest
from tutti.training.auto.cost_model import CostModel
from tutti.training.auto.serving_costs import ServingCost

SPLIT_BYTES, VALUE_BYTES = 17, 9
SYMMETRIC_TREE_US, BOOSTED_TREE_US, DEEP_TREE_US, MARGIN_US = 0.008, 0.026, 0.12, 0.001
# What one member may take of each bound, so that a blend has room for several.
BOOSTING_SHARE, FOREST_SHARE = 0.31, 0.3
WEIGHT_US, MIN_EPOCHS_SHARE = 2e-4, 1 / 10
MAX_FOREST_LEAVES, MIN_TREES, MAX_ROUNDS = 7000, 10, 5000
MIN_ROUNDS = 60
"""With time for fewer, binning and compiling would take most of it."""
RATES = (0.02, 0.4)
# Past this many rounds, or past this many for each unit of shrinkage, a lower rate gains less
# than another member would. One with a larger share of the bounds goes further.
ENOUGH_ROUNDS, ENOUGH_ROUNDS_PER_UNIT = 160, 13
# Boosting that converges within this total shrinkage has met mostly noise, and little structure.
NOISY_SHRINKAGE, INTRICATE_SHRINKAGE = 12.0, 30.0


@dataclass(frozen=True)
class MemberBudget:
    """What one fit of a member may spend, and what is known of the table so far."""

    costs: CostModel
    seconds: float
    serving: ServingCost
    """What all the chosen members may cost together."""
    shrinkage: float | None
    """The total, learning rate x rounds, that the first boosted member needed, once known."""
    has_statistics: bool = False
    """Whether the table's identifiers get target statistics."""
    features: Mapping[str, Any] = field(default_factory=dict)
    """A booster's settings for the derived features that have done best so far."""
    network_weight: float = 0.0
    """The perceptrons' share of the best blend so far."""

    @property
    def noisy(self) -> bool:
        """Whether the first boosted member converged early, which calls for smoother members."""
        return self.shrinkage is not None and self.shrinkage < NOISY_SHRINKAGE

    @property
    def intricate(self) -> bool:
        """Whether it went on gaining for so long that simple members would be far behind."""
        return self.shrinkage is not None and self.shrinkage > INTRICATE_SHRINKAGE


def tree_us(spec: GradientBoosting, costs: CostModel) -> float:
    """Estimate what one boosted tree adds to the time to predict a row."""
    depth = math.log2(spec.max_leaf_nodes or DEFAULT_LEAVES)
    walk = (SYMMETRIC_TREE_US if spec.symmetric else BOOSTED_TREE_US) * depth / 5
    return walk + MARGIN_US * (costs.margins - 1)


def sized_boosting(
    budget: MemberBudget, spec: GradientBoosting, shrinkage: float, share: float = BOOSTING_SHARE
) -> GradientBoosting | None:
    """Return `spec` with the lowest useful learning rate that reaches `shrinkage` in the budget.

    `share` is the part of the bounds on latency and bytes that it may take.
    """
    costs, leaves = budget.costs, spec.max_leaf_nodes or DEFAULT_LEAVES
    servable = share * min(
        budget.serving.latency_us / tree_us(spec, costs),
        budget.serving.bytes / (leaves * (SPLIT_BYTES + VALUE_BYTES * costs.margins)),
    )
    rounds = min(servable, 0.8 * budget.seconds / costs.round_seconds(spec))
    enough = max(ENOUGH_ROUNDS, ENOUGH_ROUNDS_PER_UNIT * shrinkage) * share / BOOSTING_SHARE
    rate = shrinkage / max(1.0, min(rounds, enough))
    too_few = rate > 2 * RATES[1] or rounds < MIN_ROUNDS
    if too_few and rounds < servable and budget.shrinkage is not None:
        return None
    sized = {
        "learning_rate": round(min(max(rate, RATES[0]), RATES[1]), 3),
        "n_estimators": min(max(5, int(servable)), MAX_ROUNDS),
        "min_samples_leaf": min(spec.min_samples_leaf or 10, max(1, costs.rows // 15)),
    }
    return spec.model_copy(update=sized)


def sized_forest(
    kind: type[ExtraTrees | RandomForest], features: float, budget: MemberBudget
) -> Spec | None:
    """Return as many trees as the latency, size and time allow, if that is enough."""
    costs = budget.costs
    servable = budget.serving.latency_us * FOREST_SHARE / DEEP_TREE_US
    # Small leaves of many rows would make the model larger than it is useful.
    least = 1 if costs.outputs > 2 else 3 if budget.noisy else 2
    leaf = max(least, costs.rows // MAX_FOREST_LEAVES)
    storable = budget.serving.bytes * FOREST_SHARE / costs.tree_bytes(leaf)
    trees = int(min(100, servable, storable, budget.seconds / costs.tree_seconds()))
    if trees < MIN_TREES:
        return None
    return kind(n_estimators=trees, min_samples_leaf=leaf, max_features=features)


def sized_network(budget: MemberBudget, spec: Mlp, epochs: float) -> Mlp | None:
    """Return `spec` with up to that many epochs, if there is time for a useful part of them."""
    if math.prod(spec.hidden_layer_sizes[:2]) * WEIGHT_US > budget.serving.latency_us / 2:
        return None
    for share in np.geomspace(1, MIN_EPOCHS_SHARE, 12):
        sized = spec.model_copy(update={"max_iter": math.ceil(share * epochs)})
        if budget.costs.network_seconds(sized) <= budget.seconds:
            return sized
    return None
