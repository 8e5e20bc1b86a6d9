"""The members that `auto` tries, in order of what they usually add for their time.

The order is fixed. Each member's size follows the table, and what the first one found in it.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from tutti.spec.boosting import DEFAULT_LEAVES, GradientBoosting, Loss
from tutti.spec.ensembles import Detrended, RecencyWeighted, Spec
from tutti.spec.learners import Knn, Linear, Mlp, Svm
from tutti.spec.trees import ExtraTrees, RandomForest
from tutti.training.auto.sizing import (
    BOOSTING_SHARE,
    MemberBudget,
    sized_boosting,
    sized_forest,
    sized_network,
)
from tutti.training.boosting.rules import default_leaves

USUAL_SHRINKAGE, MIN_SHRINKAGE = 18.0, 5.0
"""The first is for 10,000 rows. More rows support more."""
MANY_ROWS = 50_000
"""From here, one large member is usually better than several small ones."""
MAX_LEAVES = 256
"""Batches run much faster through trees up to this size."""
DISTANCE_US = 5e-4
"""For each cell of the stored rows that a kernel machine or a neighbour search compares with."""
MAX_TRIAL_RATE = 0.2
ONE_HOT: dict[str, Any] = {"categories": "one_hot", "max_features": 0.5, "subsample": 0.8}
FEW_ROWS = 2500
MIN_NETWORK_WEIGHT = 0.2
"""The share of the blend at which networks have earned the time for a wider one."""


class PortfolioEntry(NamedTuple):
    """One member that `auto` may try."""

    name: str
    share: float
    """The largest share of the time limit that it may take."""
    make: Callable[[MemberBudget], Spec | None]
    """Its spec, or None where it does not suit the table or cannot finish."""
    is_trial: bool = False
    """It is the first member with other features. If it wins, later boosters get those too."""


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


def _first_boosting(budget: MemberBudget, **features: Any) -> GradientBoosting | None:
    leaves, bins = (62, 1023) if budget.costs.rows > MANY_ROWS else (DEFAULT_LEAVES, 255)
    return _boosting(
        budget, 1.0, leaves, max_features=0.6, subsample=0.9, max_bins=bins, **features
    )


def _without_statistics(budget: MemberBudget) -> Spec | None:
    """Statistics can mislead trees, and so make a table look noisier than it is."""
    if not budget.has_statistics:
        return None
    shrinkage = max(budget.shrinkage or 0, _usual_shrinkage(budget) / 2)
    return _first_boosting(replace(budget, shrinkage=shrinkage), target_statistics=False)


def _with_combinations(budget: MemberBudget) -> Spec | None:
    """Where time is too short to match the first member's rate, the trial would be lost anyway."""
    spec = _first_boosting(budget, combinations=12)
    return spec if spec and spec.learning_rate <= MAX_TRIAL_RATE else None


def _symmetric(
    stretch: float, depth: int, budget: MemberBudget, **settings: Any
) -> GradientBoosting | None:
    """Return symmetric trees, which regularise well and are three times as quick to serve."""
    depth += (budget.costs.rows > MANY_ROWS) + (budget.costs.rows > 20_000 and not budget.noisy)
    settings = {"max_features": 0.6, "subsample": 0.8, "min_samples_leaf": 1} | settings
    spec = _boosting(budget, stretch, 2**depth, 3.0, symmetric=True, **settings)
    return spec and spec.model_copy(update={"max_bins": 255 if budget.costs.rows > 8000 else 127})


def _one_hot_boosting(budget: MemberBudget) -> Spec | None:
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


def _shallow_boosting(budget: MemberBudget) -> Spec | None:
    if budget.costs.margins > 1 or (budget.costs.rows > MANY_ROWS and not budget.noisy):
        return None
    leaves = 4 if budget.noisy and budget.costs.rows < 10_000 else 7
    return _boosting(budget, 3.0, leaves, max_bins=_fine_bins(budget), **ONE_HOT)


def _random_boosting(budget: MemberBudget) -> Spec | None:
    if budget.noisy and budget.costs.margins == 1:
        return _boosting(budget, 3.0, 8, extra_trees=True, **ONE_HOT)
    return _boosting(budget, 2.0, 40, extra_trees=True, max_features=0.8, min_samples_leaf=4)


def _deep_boosting(budget: MemberBudget) -> Spec | None:
    if budget.noisy or budget.costs.rows < 5000:
        return None
    leaves = MAX_LEAVES if budget.costs.rows > MANY_ROWS else 110
    settings = {"max_features": 0.6, "min_samples_leaf": 5, "max_bins": _fine_bins(budget)}
    return _boosting(budget, 0.6, leaves, 3.0, loss=_loss(budget), **settings)


def _loss(budget: MemberBudget) -> Loss | None:
    return "poisson" if budget.costs.counts else None


def _fine_bins(budget: MemberBudget) -> int:
    return 1023 if budget.costs.rows > 8000 else 255


def _forest(
    kind: type[ExtraTrees | RandomForest], features: float, budget: MemberBudget
) -> Spec | None:
    """Return a forest, unless the table calls for more detail than the bound on bytes allows."""
    detailed = budget.costs.rows > MANY_ROWS or (budget.intricate and budget.costs.rows > 5000)
    return None if detailed else sized_forest(kind, features, budget)


def _network(budget: MemberBudget, units: int, epochs: int, **settings: Any) -> Spec | None:
    """Return a perceptron of two hidden layers. `epochs` is for 10,000 rows; fewer get more."""
    spec = Mlp(hidden_layer_sizes=[units, units], **settings)
    return sized_network(budget, spec, min(2, math.sqrt(10_000 / budget.costs.rows)) * epochs)


def _spline_network(budget: MemberBudget) -> Spec | None:
    """Return a small, strongly decayed network for a noisy table, or else a wider one."""
    if budget.noisy and budget.costs.margins == 1:
        return _network(budget, 64, 20, early_stopping=False, alpha=0.5)
    return _network(budget, 128, 45) or _network(budget, 64, 30, early_stopping=False)


def _muon_network(budget: MemberBudget, units: int, epochs: int) -> Spec | None:
    """Return a network without splines, whose smooth boundaries differ most from trees'."""
    settings = {"solver": "muon", "dropout": 0.05, "splines": False, "early_stopping": False}
    units //= 2 if budget.costs.rows < FEW_ROWS else 1
    return _network(budget, units, epochs, alpha=0.1 if budget.noisy else 0.003, **settings)


def _multiclass_network(budget: MemberBudget) -> Spec | None:
    """Networks gain most where classes are many, so there one comes early."""
    return _muon_network(budget, 128, 70) if budget.costs.margins > 1 else None


def _plain_network(budget: MemberBudget) -> Spec | None:
    if budget.noisy:
        return _network(budget, 64, 40, splines=False)
    return _muon_network(budget, 96, 40) if budget.costs.margins == 1 else None


def _wide_network(budget: MemberBudget) -> Spec | None:
    return _muon_network(budget, 256, 120) if budget.network_weight >= MIN_NETWORK_WEIGHT else None


def _unless_intricate(
    make: Callable[[MemberBudget], Spec | None], budget: MemberBudget
) -> Spec | None:
    return None if budget.intricate else make(budget)


def _linear(spec: Linear, budget: MemberBudget) -> Spec | None:
    return spec if budget.costs.linear_seconds(spec.splines) < budget.seconds else None


def _svm(budget: MemberBudget) -> Spec | None:
    costs = budget.costs
    if costs.kernel_seconds() > budget.seconds or costs.rows > 20_000 or costs.outputs > 50:
        return None
    if costs.rows * costs.width * DISTANCE_US > budget.serving.latency_us:
        return None
    return Svm(C=1.0 if budget.noisy else 10.0)


def _knn(budget: MemberBudget) -> Spec | None:
    costs = budget.costs
    cheap = costs.rows**2 * costs.width * 1e-10 < budget.seconds and costs.width <= 30
    quick = costs.rows * costs.width * DISTANCE_US < budget.serving.latency_us
    return Knn(n_neighbors=10, weights="distance") if cheap and quick else None


def _in_time(
    kind: type[Detrended | RecencyWeighted],
    make: Callable[[MemberBudget], Spec | None],
    budget: MemberBudget,
) -> Spec | None:
    """Return another member wrapped in `kind`, where the job is validated forward in time."""
    time, task = budget.costs.time, "regression" if budget.costs.outputs == 1 else "classification"
    base = make(budget) if time is not None and task in kind.traits.tasks else None
    if isinstance(base, GradientBoosting):
        # Only a bare booster stops early on the folds, so this one goes as far as the first did.
        rounds = math.ceil(max(budget.shrinkage or 0, MIN_SHRINKAGE) / base.learning_rate)
        base = base.model_copy(update={"n_estimators": min(base.n_estimators, rounds)})
    return None if time is None or base is None else kind(time=time, base=base)


_splines = partial(_linear, Linear(splines=True, C=0.5, max_iter=60))


_random_symmetric = partial(_symmetric, 3.0, 6, extra_trees=True)
_widely_combined = partial(_symmetric, 1.7, 6, combinations=32, max_features=0.3)

PORTFOLIO = (
    PortfolioEntry("boosting", 0.3, _first_boosting),
    PortfolioEntry("detrended_splines", 0.08, partial(_in_time, Detrended, _splines)),
    PortfolioEntry("detrended_boosting", 0.15, partial(_in_time, Detrended, _first_boosting)),
    PortfolioEntry("recent_boosting", 0.15, partial(_in_time, RecencyWeighted, _first_boosting)),
    PortfolioEntry("boosting_without_statistics", 0.25, _without_statistics, is_trial=True),
    PortfolioEntry("combined_boosting", 0.2, _with_combinations, is_trial=True),
    PortfolioEntry("multiclass_network", 0.4, _multiclass_network),
    PortfolioEntry("symmetric_boosting", 0.25, partial(_symmetric, 1.7, 6)),
    PortfolioEntry("deep_boosting", 0.2, _deep_boosting),
    PortfolioEntry("splines", 0.08, partial(_unless_intricate, _splines)),
    PortfolioEntry("one_hot_boosting", 0.2, _one_hot_boosting),
    PortfolioEntry("shallow_boosting", 0.15, partial(_unless_intricate, _shallow_boosting)),
    PortfolioEntry("random_combined_boosting", 0.2, partial(_random_symmetric, combinations=16)),
    PortfolioEntry("network", 0.25, _spline_network),
    PortfolioEntry("random_boosting", 0.15, _random_boosting),
    PortfolioEntry("plain_network", 0.2, _plain_network),
    PortfolioEntry("extra_trees", 0.08, partial(_forest, ExtraTrees, 0.6)),
    PortfolioEntry(
        "shallow_symmetric_boosting", 0.15, partial(_symmetric, 3.0, 4, max_features=0.5)
    ),
    PortfolioEntry("widely_combined_boosting", 0.2, _widely_combined),
    PortfolioEntry("random_symmetric_boosting", 0.2, partial(_random_symmetric, combinations=0)),
    PortfolioEntry("linear", 0.08, partial(_linear, Linear(C=0.05, max_iter=60))),
    PortfolioEntry("wide_network", 0.4, _wide_network),
    PortfolioEntry("random_forest", 0.06, partial(_forest, RandomForest, 0.33)),
    PortfolioEntry("kernel_machine", 0.15, _svm),
    PortfolioEntry("neighbours", 0.04, _knn),
)
