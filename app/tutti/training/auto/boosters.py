"""The portfolio's boosted members. Each function returns None where its member is of no use."""

import math
from dataclasses import replace
from typing import Any

from tutti.spec.boosting import DEFAULT_LEAVES, GradientBoosting, Loss
from tutti.spec.ensembles import Spec
from tutti.training.auto.sizing import BOOSTING_SHARE, MemberBudget, sized_boosting
from tutti.training.boosting.rules import default_leaves

USUAL_SHRINKAGE = 18.0
"""For 10,000 rows. More rows support more."""
MANY_ROWS = 50_000
"""From here, one large member is usually better than several small ones."""
MAX_LEAVES = 256
"""Batches run much faster through trees up to this size."""
FINE_BINS = 1023
MAX_TRIAL_RATE = 0.2
ONE_HOT: dict[str, Any] = {"categories": "one_hot", "max_features": 0.5, "subsample": 0.8}


def _boosting(
    budget: MemberBudget, stretch: float, leaves: int, l2: float = 1.0, **settings: Any
) -> GradientBoosting | None:
    """Return a sized booster. Its trees need `stretch` times the first member's total shrinkage."""
    costs = budget.costs
    if costs.margins > 1:
        # The classes share each tree, and each has only a part of a leaf's hessian.
        l2 /= 10
        if not settings.get("symmetric"):
            leaves = leaves * default_leaves(costs.rows, costs.outputs) // DEFAULT_LEAVES
    settings = {**budget.features, **settings}
    spec = GradientBoosting(
        max_leaf_nodes=min(leaves, MAX_LEAVES), l2_regularization=l2, **settings
    )
    shrinkage = budget.shrinkage or _usual_shrinkage(budget)
    share = BOOSTING_SHARE * (2 if costs.rows > MANY_ROWS else 1)
    return sized_boosting(budget, spec, stretch * shrinkage, share)


def _usual_shrinkage(budget: MemberBudget) -> float:
    return USUAL_SHRINKAGE * math.pow(max(1, budget.costs.rows / 10_000), 0.35)


def first(budget: MemberBudget, **features: Any) -> GradientBoosting | None:
    """Return the usual leaf-wise trees, which every other member is sized by."""
    large = budget.costs.rows > MANY_ROWS
    leaves, bins = (2 * DEFAULT_LEAVES, FINE_BINS) if large else (DEFAULT_LEAVES, 255)
    return _boosting(
        budget, 1.0, leaves, max_features=0.6, subsample=0.9, max_bins=bins, **features
    )


def without_statistics(budget: MemberBudget) -> Spec | None:
    """Return the first member without target statistics, if the table has any.

    They can mislead trees, and so make a table look noisier than it is.
    """
    if not budget.has_statistics:
        return None
    shrinkage = max(budget.shrinkage or 0, _usual_shrinkage(budget) / 2)
    return first(replace(budget, shrinkage=shrinkage), target_statistics=False)


def with_combinations(budget: MemberBudget) -> Spec | None:
    """Return the first member with combinations, if there is time for a rate that can compete."""
    spec = first(budget, combinations=12)
    return spec if spec and spec.learning_rate <= MAX_TRIAL_RATE else None


def symmetric(
    stretch: float, depth: int, budget: MemberBudget, **settings: Any
) -> GradientBoosting | None:
    """Return symmetric trees, which regularise well and are three times as quick to serve."""
    depth += (budget.costs.rows > MANY_ROWS) + (budget.costs.rows > 20_000 and not budget.noisy)
    settings = {"max_features": 0.6, "subsample": 0.8, "min_samples_leaf": 1} | settings
    spec = _boosting(budget, stretch, 2**depth, 3.0, symmetric=True, **settings)
    return spec and spec.model_copy(update={"max_bins": 255 if budget.costs.rows > 8000 else 127})


def one_hot(budget: MemberBudget) -> Spec | None:
    """Return trees that see few features each, and split off one level of a category at a time."""
    costs = budget.costs
    return _boosting(
        budget,
        1.3,
        24 if budget.noisy or costs.outputs > 2 else 48,
        2.0,
        categories="one_hot",
        max_features=0.4,
        min_samples_leaf=4,
        max_bins=_fine_bins(budget),
        loss=_loss(budget),
    )


def shallow(budget: MemberBudget) -> Spec | None:
    """Return trees of a few leaves, for a target whose effects mostly add up."""
    if budget.costs.margins > 1 or (budget.costs.rows > MANY_ROWS and not budget.noisy):
        return None
    leaves = 4 if budget.noisy and budget.costs.rows < 10_000 else 7
    return _boosting(budget, 3.0, leaves, max_bins=_fine_bins(budget), **ONE_HOT)


def randomised(budget: MemberBudget) -> Spec | None:
    """Return trees with random thresholds, whose sum is smoother."""
    if budget.noisy and budget.costs.margins == 1:
        return _boosting(budget, 3.0, 8, extra_trees=True, **ONE_HOT)
    return _boosting(budget, 2.0, 40, extra_trees=True, max_features=0.8, min_samples_leaf=4)


def deep(budget: MemberBudget) -> Spec | None:
    """Return large trees, where there are rows and signal enough."""
    if budget.noisy or budget.costs.rows < 5000:
        return None
    leaves = MAX_LEAVES if budget.costs.rows > MANY_ROWS else 110
    settings = {"max_features": 0.6, "min_samples_leaf": 5, "max_bins": _fine_bins(budget)}
    return _boosting(budget, 0.6, leaves, 3.0, loss=_loss(budget), **settings)


def _loss(budget: MemberBudget) -> Loss | None:
    return "poisson" if budget.costs.counts else None


def _fine_bins(budget: MemberBudget) -> int:
    return FINE_BINS if budget.costs.rows > 8000 else 255
