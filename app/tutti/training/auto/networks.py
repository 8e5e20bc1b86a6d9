"""The portfolio's perceptrons. Each function returns None where its member is of no use."""

import math
from typing import Any

from tutti.spec.ensembles import Spec
from tutti.spec.learners import Mlp
from tutti.training.auto.sizing import MemberBudget, sized_network

FEW_ROWS = 2500
MIN_NETWORK_WEIGHT = 0.2
"""The share of the blend at which networks have earned the time for a wider one."""


def _network(budget: MemberBudget, units: int, epochs: int, **settings: Any) -> Spec | None:
    """Return a perceptron of two hidden layers. `epochs` is for 10,000 rows; fewer get more."""
    spec = Mlp(hidden_layer_sizes=[units, units], **settings)
    return sized_network(budget, spec, min(2, math.sqrt(10_000 / budget.costs.rows)) * epochs)


def with_splines(budget: MemberBudget) -> Spec | None:
    """Return a small, strongly decayed network for a noisy table, or else a wider one."""
    if budget.noisy and budget.costs.margins == 1:
        return _network(budget, 64, 20, early_stopping=False, alpha=0.5)
    return _network(budget, 128, 45) or _network(budget, 64, 30, early_stopping=False)


def _muon_network(budget: MemberBudget, units: int, epochs: int) -> Spec | None:
    """Return a network without splines, whose smooth boundaries differ most from trees'."""
    settings = {"solver": "muon", "dropout": 0.05, "splines": False, "early_stopping": False}
    units //= 2 if budget.costs.rows < FEW_ROWS else 1
    return _network(budget, units, epochs, alpha=0.1 if budget.noisy else 0.003, **settings)


def multiclass(budget: MemberBudget) -> Spec | None:
    """Return a network for more than two classes, where networks gain most."""
    return _muon_network(budget, 128, 70) if budget.costs.margins > 1 else None


def plain(budget: MemberBudget) -> Spec | None:
    """Return a small network without splines, unless `multiclass` has given its like."""
    if budget.noisy:
        return _network(budget, 64, 40, splines=False)
    return _muon_network(budget, 96, 40) if budget.costs.margins == 1 else None


def wide(budget: MemberBudget) -> Spec | None:
    """Return a wider and longer-trained network, where the blend already leans on networks."""
    return _muon_network(budget, 256, 120) if budget.network_weight >= MIN_NETWORK_WEIGHT else None
