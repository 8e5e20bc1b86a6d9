"""The members that `auto` tries, in order of what they usually add for their time.

The order is fixed. Only each member's size follows the table's shape and the time that it gets.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from tutti.spec.boosting import DEFAULT_LEAVES, GradientBoosting
from tutti.spec.ensembles import Detrended, RecencyWeighted, Spec
from tutti.spec.learners import Knn, Linear, Mlp, Svm
from tutti.spec.trees import ExtraTrees, RandomForest
from tutti.training.auto.cost_model import COARSE_BINS, CostModel
from tutti.training.boosting.rules import default_leaves

SPLIT_BYTES, VALUE_BYTES = 14, 9
BOOSTED_TREE_US, DEEP_TREE_US = 0.03, 0.25
# What one member may take of the latency bound, so that a blend has room for several.
BOOSTING_LATENCY_SHARE, FOREST_LATENCY_SHARE = 0.33, 0.17
FOREST_BYTES_SHARE = 0.5
MAX_LEAVES = 7000
RATES = (0.02, 0.35)
# Past this many rounds, or past this many for each unit of shrinkage, a lower rate gains nothing.
ENOUGH_ROUNDS, ENOUGH_ROUNDS_PER_UNIT = 250, 20
# Boosting that converges within this total shrinkage has met mostly noise, and little structure.
NOISY_SHRINKAGE = 12.0
MIN_SHRINKAGE = 5.0


@dataclass(frozen=True)
class MemberBudget:
    """What one fit of a member may spend, and what is known of the table so far."""

    costs: CostModel
    seconds: float
    latency_us: float
    bytes: float
    shrinkage: float | None
    """The total, learning rate x rounds, that the first boosted member needed, once known."""

    @property
    def noisy(self) -> bool:
        """Whether the first boosted member converged early, which calls for smoother members."""
        return self.shrinkage is not None and self.shrinkage < NOISY_SHRINKAGE


class PortfolioEntry(NamedTuple):
    """One member that `auto` may try."""

    name: str
    share: float
    """The largest share of the time limit that it may take."""
    make: Callable[[MemberBudget], Spec | None]
    """Its spec, or None where it does not suit the table or cannot finish."""


def _boosting(budget: MemberBudget, stretch: float = 1.0, **settings: Any) -> Spec | None:
    """Return a spec with the smallest learning rate that converges in the affordable rounds.

    Weaker trees need `stretch` times the total shrinkage of the first member.
    """
    costs = budget.costs
    spec = GradientBoosting.model_validate(settings)
    leaves, penalty = spec.max_leaf_nodes or DEFAULT_LEAVES, spec.l2_regularization or 1.0
    if costs.margins > 1:
        # The classes share each tree, and each has only a part of a leaf's hessian.
        leaves, penalty = (
            leaves * default_leaves(costs.rows, costs.outputs) // DEFAULT_LEAVES,
            penalty / 10,
        )
    spec = spec.model_copy(update={"max_leaf_nodes": leaves, "l2_regularization": penalty})
    tree_us = BOOSTED_TREE_US * (1 + (costs.margins - 1) / 8)
    tree_bytes = leaves * (SPLIT_BYTES + VALUE_BYTES * costs.margins)
    servable = min(
        budget.latency_us * BOOSTING_LATENCY_SHARE / tree_us,
        budget.bytes * BOOSTING_LATENCY_SHARE / tree_bytes,
    )
    fine, coarse = (
        0.8 * budget.seconds / costs.round_seconds(leaves, bins)
        for bins in (spec.max_bins, COARSE_BINS)
    )
    if fine < min(servable, ENOUGH_ROUNDS / 2) and coarse > 1.6 * fine:
        # With many columns the time goes to scanning bins, and rounds are worth more than they.
        spec, fine = spec.model_copy(update={"max_bins": COARSE_BINS}), coarse
    rounds = min(servable, fine)
    if budget.shrinkage is None:
        rate = max(0.1 if costs.rows > 3000 else 0.06, 15 / max(rounds, 1))
        rate *= 1.5 if costs.outputs > 2 else 1
    else:
        shrinkage = budget.shrinkage * stretch
        enough = max(ENOUGH_ROUNDS, ENOUGH_ROUNDS_PER_UNIT * shrinkage)
        rate = shrinkage / max(1.0, min(rounds, enough))
        if rate > 3 * RATES[1]:
            return None
    leaf = min(spec.min_samples_leaf or 10, max(1, costs.rows // 15))
    rate = round(min(max(rate, RATES[0]), RATES[1]), 3)
    sized = {"learning_rate": rate, "n_estimators": max(5, int(servable)), "min_samples_leaf": leaf}
    return spec.model_copy(update=sized)


def _first_boosting(budget: MemberBudget) -> Spec | None:
    return _boosting(budget, max_features=0.6, subsample=0.9)


def _one_hot_boosting(budget: MemberBudget) -> Spec | None:
    return _boosting(
        budget,
        1.3,
        categories="one_hot",
        max_leaf_nodes=24 if budget.noisy or budget.costs.outputs > 2 else 48,
        max_features=0.4,
        min_samples_leaf=4,
        l2_regularization=2.0,
        max_bins=_fine_bins(budget.costs),
        loss="poisson" if budget.costs.counts else None,
    )


def _shallow_boosting(budget: MemberBudget) -> Spec | None:
    leaves, bins = 4 if budget.noisy and budget.costs.rows < 10_000 else 7, _fine_bins(budget.costs)
    settings = {"categories": "one_hot", "max_features": 0.5, "subsample": 0.8}
    return _boosting(budget, 3.0, max_leaf_nodes=leaves, max_bins=bins, **settings)


def _random_boosting(budget: MemberBudget) -> Spec | None:
    return _boosting(
        budget, 2.0, extra_trees=True, max_leaf_nodes=40, max_features=0.8, min_samples_leaf=4
    )


def _random_shallow_boosting(budget: MemberBudget) -> Spec | None:
    if not budget.noisy:
        return None
    settings = {"categories": "one_hot", "max_features": 0.5, "subsample": 0.8}
    return _boosting(budget, 3.0, extra_trees=True, max_leaf_nodes=8, **settings)


def _deep_boosting(budget: MemberBudget) -> Spec | None:
    if budget.noisy or budget.costs.rows < 5000:
        return None
    settings = {"categories": "one_hot", "max_features": 0.6, "l2_regularization": 3.0}
    return _boosting(budget, 0.6, max_leaf_nodes=110, min_samples_leaf=5, **settings)


def _fine_bins(costs: CostModel) -> int:
    return 1023 if costs.rows > 8000 else 255


def _forest(
    kind: type[ExtraTrees | RandomForest], features: float, budget: MemberBudget
) -> Spec | None:
    """Return as many trees as the latency, size and time allow, if that is at least 10."""
    costs = budget.costs
    servable = budget.latency_us * FOREST_LATENCY_SHARE / DEEP_TREE_US
    # Small leaves of many rows would make the model larger than it is useful.
    leaf = max(1 if costs.outputs > 2 else 3 if budget.noisy else 2, costs.rows // MAX_LEAVES)
    storable = budget.bytes * FOREST_BYTES_SHARE / costs.tree_bytes(leaf)
    trees = int(min(100, servable, storable, budget.seconds / costs.tree_seconds()))
    if trees < 10:
        return None
    return kind(n_estimators=trees, min_samples_leaf=leaf, max_features=features)


def _network(units: int, max_epochs: float, budget: MemberBudget, **settings: Any) -> Spec | None:
    """Return a perceptron. `max_epochs` is for 10,000 rows; fewer rows get more."""
    useful = min(2, math.sqrt(10_000 / budget.costs.rows)) * max_epochs
    epochs = int(min(useful, budget.seconds / budget.costs.epoch_seconds(units)))
    if epochs < max(1, useful / 8):
        return None
    return Mlp(hidden_layer_sizes=[units, units], max_iter=epochs, **settings)


def _second_network(budget: MemberBudget) -> Spec | None:
    """Return a smoother network for a noisy table, or else a wider one without early stopping."""
    if budget.noisy:
        return _network(128, 40, budget, splines=False)
    return _network(256, 30, budget, early_stopping=False)


def _linear(spec: Linear, budget: MemberBudget) -> Spec | None:
    return spec if budget.costs.linear_seconds(spec.splines) < budget.seconds else None


def _svm(budget: MemberBudget) -> Spec | None:
    costs = budget.costs
    if costs.kernel_seconds() > budget.seconds or costs.rows > 20_000 or costs.outputs > 50:
        return None
    return Svm(C=1.0 if budget.noisy else 10.0)


def _knn(budget: MemberBudget) -> Spec | None:
    costs = budget.costs
    cheap = costs.rows**2 * costs.width * 1e-10 < budget.seconds and costs.width <= 30
    return Knn(n_neighbors=10, weights="distance") if cheap else None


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

PORTFOLIO = (
    PortfolioEntry("boosting", 0.3, _first_boosting),
    PortfolioEntry("detrended_splines", 0.08, partial(_in_time, Detrended, _splines)),
    PortfolioEntry("detrended_boosting", 0.15, partial(_in_time, Detrended, _first_boosting)),
    PortfolioEntry("recent_boosting", 0.15, partial(_in_time, RecencyWeighted, _first_boosting)),
    PortfolioEntry("splines", 0.08, _splines),
    PortfolioEntry("extra_trees", 0.05, partial(_forest, ExtraTrees, 0.6)),
    PortfolioEntry("network", 0.33, partial(_network, 128, 45)),
    PortfolioEntry("one_hot_boosting", 0.3, _one_hot_boosting),
    PortfolioEntry("linear", 0.08, partial(_linear, Linear(C=0.05, max_iter=60))),
    PortfolioEntry("random_forest", 0.04, partial(_forest, RandomForest, 0.33)),
    PortfolioEntry("shallow_boosting", 0.2, _shallow_boosting),
    PortfolioEntry("second_network", 0.3, _second_network),
    PortfolioEntry("random_boosting", 0.2, _random_boosting),
    PortfolioEntry("deep_boosting", 0.3, _deep_boosting),
    PortfolioEntry("random_shallow_boosting", 0.15, _random_shallow_boosting),
    PortfolioEntry("kernel_machine", 0.15, _svm),
    PortfolioEntry("neighbours", 0.04, _knn),
    PortfolioEntry("long_network", 0.5, partial(_network, 256, 100)),
)
