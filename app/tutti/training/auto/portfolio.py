"""The members that `auto` tries, in order of what they usually add for their time.

The order is fixed. Only each member's size follows the table's shape and the time that it gets.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from tutti.spec.boosting import GradientBoosting
from tutti.spec.ensembles import Spec
from tutti.spec.learners import Knn, Linear, Mlp, Svm
from tutti.spec.trees import ExtraTrees, RandomForest
from tutti.training.auto.cost_model import COARSE_BINS, CostModel

BOOSTED_TREE_US, DEEP_TREE_US = 0.03, 0.25
# What one member may take of the latency bound, so that a blend has room for several.
BOOSTING_LATENCY_SHARE, FOREST_LATENCY_SHARE = 0.33, 0.17
FOREST_BYTES_SHARE = 0.5
MOST_LEAVES = 7000
RATES = (0.02, 0.35)
# Past this many rounds, or past this many for each unit of reach, a lower rate gains nothing.
ENOUGH_ROUNDS, ENOUGH_ROUNDS_A_UNIT = 250, 20
# Boosting that is done by this reach has met mostly noise; further on, there is structure to find.
SHORT_REACH = 12.0


@dataclass(frozen=True)
class MemberBudget:
    """What one fit of a member has to work with."""

    shape: CostModel
    seconds: float
    latency_us: float
    bytes: float
    reach: float | None
    """Learning rate x rounds that the first boosted member needed, once that is known."""

    @property
    def noisy(self) -> bool:
        return self.reach is not None and self.reach < SHORT_REACH


class PortfolioEntry(NamedTuple):
    name: str
    share: float
    """The most that it may take of the whole time."""
    make: Callable[[MemberBudget], Spec | None]
    """Its spec, or None where it does not suit the table or cannot finish."""


def _boosting(means: MemberBudget, stretch: float = 1.0, **settings: Any) -> Spec | None:
    """The lowest rate at which it can run its course. Weaker trees `stretch` that course."""
    shape = means.shape
    spec = GradientBoosting.model_validate({"l2_regularization": 1.0} | settings)
    servable = means.latency_us * BOOSTING_LATENCY_SHARE / BOOSTED_TREE_US / shape.trees_a_round
    fine, coarse = (
        0.8 * means.seconds / shape.round_seconds(spec.max_leaf_nodes, bins)
        for bins in (spec.max_bins, COARSE_BINS)
    )
    if fine < min(servable, ENOUGH_ROUNDS / 2) and coarse > 1.6 * fine:
        # With many columns the time goes to scanning bins, and rounds are worth more than they.
        spec, fine = spec.model_copy(update={"max_bins": COARSE_BINS}), coarse
    rounds = min(servable, fine)
    if means.reach is None:
        rate = max(0.1 if shape.rows > 3000 else 0.06, 15 / max(rounds, 1))
        rate *= 1.5 if shape.outputs > 2 else 1
    else:
        reach = means.reach * stretch
        rate = reach / max(1.0, min(rounds, max(ENOUGH_ROUNDS, ENOUGH_ROUNDS_A_UNIT * reach)))
        if rate > 3 * RATES[1]:
            return None
    leaf = min(spec.min_samples_leaf or 10, max(1, shape.rows // 15))
    rate = round(min(max(rate, RATES[0]), RATES[1]), 3)
    return spec.model_copy(
        update={
            "learning_rate": rate,
            "n_estimators": max(5, int(servable)),
            "min_samples_leaf": leaf,
        }
    )


def _first_boosting(means: MemberBudget) -> Spec | None:
    return _boosting(means, max_features=0.6, subsample=0.9)


def _one_hot_boosting(means: MemberBudget) -> Spec | None:
    return _boosting(
        means,
        1.3,
        categories="one_hot",
        max_leaf_nodes=24 if means.noisy or means.shape.outputs > 2 else 48,
        max_features=0.4,
        min_samples_leaf=4,
        l2_regularization=2.0,
        max_bins=_fine_bins(means.shape),
        loss="poisson" if means.shape.counts else None,
    )


def _shallow_boosting(means: MemberBudget) -> Spec | None:
    leaves, bins = 4 if means.noisy and means.shape.rows < 10_000 else 7, _fine_bins(means.shape)
    return _boosting(
        means,
        3.0,
        categories="one_hot",
        max_leaf_nodes=leaves,
        max_features=0.5,
        subsample=0.8,
        max_bins=bins,
    )


def _random_boosting(means: MemberBudget) -> Spec | None:
    return _boosting(
        means, 2.0, extra_trees=True, max_leaf_nodes=40, max_features=0.8, min_samples_leaf=4
    )


def _random_shallow_boosting(means: MemberBudget) -> Spec | None:
    settings = {"categories": "one_hot", "max_features": 0.5, "subsample": 0.8}
    return (
        _boosting(means, 3.0, extra_trees=True, max_leaf_nodes=8, **settings)
        if means.noisy
        else None
    )


def _deep_boosting(means: MemberBudget) -> Spec | None:
    if means.noisy or means.shape.rows < 5000:
        return None
    settings = {"categories": "one_hot", "max_features": 0.6, "l2_regularization": 3.0}
    return _boosting(means, 0.6, max_leaf_nodes=110, min_samples_leaf=5, **settings)


def _fine_bins(shape: CostModel) -> int:
    return 1023 if shape.rows > 8000 else 255


def _forest(
    kind: type[ExtraTrees | RandomForest], features: float
) -> Callable[[MemberBudget], Spec | None]:
    def make(means: MemberBudget) -> Spec | None:
        shape = means.shape
        servable = means.latency_us * FOREST_LATENCY_SHARE / DEEP_TREE_US
        # Small leaves of many rows would make the model larger than it is useful.
        leaf = max(1 if shape.outputs > 2 else 3 if means.noisy else 2, shape.rows // MOST_LEAVES)
        storable = means.bytes * FOREST_BYTES_SHARE / shape.tree_bytes(leaf)
        trees = int(min(100, servable, storable, means.seconds / shape.tree_seconds()))
        return (
            kind(n_estimators=trees, min_samples_leaf=leaf, max_features=features)
            if trees >= 10
            else None
        )

    return make


def _network(
    units: int, most_epochs: float, **settings: Any
) -> Callable[[MemberBudget], Spec | None]:
    """`most_epochs` is for 10,000 rows; fewer rows get more."""

    def make(means: MemberBudget) -> Spec | None:
        useful = min(2, math.sqrt(10_000 / means.shape.rows)) * most_epochs
        epochs = int(min(useful, means.seconds / means.shape.epoch_seconds(units)))
        if epochs < max(1, useful / 8):
            return None
        return Mlp(hidden_layer_sizes=[units, units], max_iter=epochs, **settings)

    return make


def _second_network(means: MemberBudget) -> Spec | None:
    """On noise a smoother one; on clean structure a wider one that is not stopped early."""
    if means.noisy:
        return _network(128, 40, splines=False)(means)
    return _network(256, 30, early_stopping=False)(means)


def _linear(spec: Linear) -> Callable[[MemberBudget], Spec | None]:
    return lambda means: spec if means.shape.linear_seconds(spec.splines) < means.seconds else None


def _kernel_machine(means: MemberBudget) -> Spec | None:
    shape = means.shape
    if shape.kernel_seconds() > means.seconds or shape.rows > 20_000 or shape.outputs > 50:
        return None
    return Svm(C=1.0 if means.noisy else 10.0)


def _neighbours(means: MemberBudget) -> Spec | None:
    shape = means.shape
    cheap = shape.rows**2 * shape.width * 1e-10 < means.seconds and shape.width <= 30
    return Knn(n_neighbors=10, weights="distance") if cheap else None


PORTFOLIO = (
    PortfolioEntry("boosting", 0.3, _first_boosting),
    PortfolioEntry("splines", 0.08, _linear(Linear(splines=True, C=0.5, max_iter=60))),
    PortfolioEntry("extra_trees", 0.05, _forest(ExtraTrees, 0.6)),
    PortfolioEntry("network", 0.33, _network(128, 45)),
    PortfolioEntry("one_hot_boosting", 0.3, _one_hot_boosting),
    PortfolioEntry("linear", 0.08, _linear(Linear(C=0.05, max_iter=60))),
    PortfolioEntry("random_forest", 0.04, _forest(RandomForest, 0.33)),
    PortfolioEntry("shallow_boosting", 0.2, _shallow_boosting),
    PortfolioEntry("second_network", 0.3, _second_network),
    PortfolioEntry("random_boosting", 0.2, _random_boosting),
    PortfolioEntry("deep_boosting", 0.3, _deep_boosting),
    PortfolioEntry("random_shallow_boosting", 0.15, _random_shallow_boosting),
    PortfolioEntry("kernel_machine", 0.15, _kernel_machine),
    PortfolioEntry("neighbours", 0.04, _neighbours),
    PortfolioEntry("long_network", 0.5, _network(256, 100)),
)
