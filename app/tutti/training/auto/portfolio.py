"""The members that `auto` tries, in order of what they usually add for their time.

The order is fixed. Each member's size follows the table, and what the first one found in it.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tutti.spec.boosting import GradientBoosting
from tutti.spec.ensembles import Detrended, RecencyWeighted, Spec
from tutti.spec.learners import Knn, Linear, Svm
from tutti.spec.trees import ExtraTrees, RandomForest
from tutti.training.auto import boosters, networks
from tutti.training.auto.sizing import MemberBudget, sized_forest

MIN_SHRINKAGE = 5.0
DISTANCE_US = 5e-4
"""For each cell of the stored rows that a kernel machine or a neighbour search compares with."""
DISTANCE_SHARE = 0.2
"""Of the bound on latency. Unlike trees, those two are no quicker in a batch."""


class PortfolioEntry(NamedTuple):
    """One member that `auto` may try."""

    name: str
    share: float
    """The largest share of the time limit that it may take."""
    make: Callable[[MemberBudget], Spec | None]
    """Its spec, or None where it does not suit the table or cannot finish."""
    is_trial: bool = False
    """It is the first member with other features. If it wins, later boosters get those too."""


def _forest(
    kind: type[ExtraTrees | RandomForest], features: float, budget: MemberBudget
) -> Spec | None:
    """Return a forest, unless the table calls for more detail than the bound on bytes allows."""
    detailed = budget.costs.rows > boosters.MANY_ROWS or (
        budget.intricate and budget.costs.rows > 5000
    )
    return None if detailed else sized_forest(kind, features, budget)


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
    return Svm(C=1.0 if budget.noisy else 10.0) if _distances_are_quick(budget) else None


def _knn(budget: MemberBudget) -> Spec | None:
    costs = budget.costs
    cheap = costs.rows**2 * costs.width * 1e-10 < budget.seconds and costs.width <= 30
    suits = cheap and _distances_are_quick(budget)
    return Knn(n_neighbors=10, weights="distance") if suits else None


def _distances_are_quick(budget: MemberBudget) -> bool:
    """Return whether a row can be compared with all the training rows in the time to serve it."""
    cells = budget.costs.rows * budget.costs.width
    return cells * DISTANCE_US < DISTANCE_SHARE * budget.serving.latency_us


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
_random_symmetric = partial(boosters.symmetric, 3.0, 6, extra_trees=True)
_widely_combined = partial(boosters.symmetric, 1.7, 6, combinations=32, max_features=0.3)

PORTFOLIO = (
    PortfolioEntry("boosting", 0.3, boosters.first),
    PortfolioEntry("detrended_splines", 0.08, partial(_in_time, Detrended, _splines)),
    PortfolioEntry("detrended_boosting", 0.15, partial(_in_time, Detrended, boosters.first)),
    PortfolioEntry("recent_boosting", 0.15, partial(_in_time, RecencyWeighted, boosters.first)),
    PortfolioEntry("boosting_without_statistics", 0.25, boosters.without_statistics, is_trial=True),
    PortfolioEntry("combined_boosting", 0.2, boosters.with_combinations, is_trial=True),
    PortfolioEntry("multiclass_network", 0.4, networks.multiclass),
    PortfolioEntry("symmetric_boosting", 0.25, partial(boosters.symmetric, 1.7, 6)),
    PortfolioEntry("deep_boosting", 0.2, boosters.deep),
    PortfolioEntry("splines", 0.08, partial(_unless_intricate, _splines)),
    PortfolioEntry("one_hot_boosting", 0.2, boosters.one_hot),
    PortfolioEntry("shallow_boosting", 0.15, partial(_unless_intricate, boosters.shallow)),
    PortfolioEntry("random_combined_boosting", 0.2, partial(_random_symmetric, combinations=16)),
    PortfolioEntry("network", 0.25, networks.with_splines),
    PortfolioEntry("random_boosting", 0.15, boosters.randomised),
    PortfolioEntry("plain_network", 0.2, networks.plain),
    PortfolioEntry("extra_trees", 0.08, partial(_forest, ExtraTrees, 0.6)),
    PortfolioEntry(
        "shallow_symmetric_boosting", 0.15, partial(boosters.symmetric, 3.0, 4, max_features=0.5)
    ),
    PortfolioEntry("widely_combined_boosting", 0.2, _widely_combined),
    PortfolioEntry("random_symmetric_boosting", 0.2, partial(_random_symmetric, combinations=0)),
    PortfolioEntry("linear", 0.08, partial(_linear, Linear(C=0.05, max_iter=60))),
    PortfolioEntry("wide_network", 0.4, networks.wide),
    PortfolioEntry("random_forest", 0.06, partial(_forest, RandomForest, 0.33)),
    PortfolioEntry("kernel_machine", 0.15, _svm),
    PortfolioEntry("neighbours", 0.04, _knn),
)
