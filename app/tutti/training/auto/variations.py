"""Tunes the members that the blend uses, by trying random variations of their settings."""

from collections.abc import Iterator
from functools import partial
from itertools import count

import numpy as np

from tutti.spec.boosting import DEFAULT_LEAVES, GradientBoosting
from tutti.spec.ensembles import Spec
from tutti.spec.learners import Mlp
from tutti.training.auto.boosters import MAX_LEAVES
from tutti.training.auto.leaderboard import Leaderboard
from tutti.training.auto.portfolio import PortfolioEntry
from tutti.training.auto.sizing import MemberBudget, sized_boosting, sized_network

TIME_SHARE = 0.3
SERVING_SHARES = (0.3, 0.5, 0.8)
COMBINATIONS = (0, 4, 8, 16, 32)
MAX_EPOCHS, MAX_DECAY, MAX_RATE = 400, 10.0, 0.03
MIN_WEIGHT = 0.01
"""Added to each member's, so that there is something to vary when the blend uses none of them."""


def variations(board: Leaderboard) -> Iterator[PortfolioEntry]:
    """Yield variations without end, of boosters and perceptrons drawn by their weights so far."""
    random = np.random.default_rng(board.context.seed)
    for number in count(2):
        tunable = [isinstance(member.spec, GradientBoosting | Mlp) for member in board.members]
        if not any(tunable):
            return
        odds = (board.weights + MIN_WEIGHT) * tunable
        parent = board.members[random.choice(len(odds), p=odds / odds.sum())]
        name = f"{parent.name.rstrip('_0123456789')}_{number}"
        yield PortfolioEntry(name, TIME_SHARE, partial(_varied, parent.spec, random))


def _varied(parent: Spec, random: np.random.Generator, budget: MemberBudget) -> Spec | None:
    if isinstance(parent, Mlp):
        return _varied_network(parent, random, budget)
    assert isinstance(parent, GradientBoosting)
    return _varied_boosting(parent, random, budget)


def _scaled(random: np.random.Generator, value: float, most: float) -> float:
    """Return `value` times a factor between 1 / `most` and `most`, to two digits."""
    return float(f"{value * most ** random.uniform(-1, 1):.2g}")


def _varied_boosting(
    parent: GradientBoosting, random: np.random.Generator, budget: MemberBudget
) -> Spec | None:
    leaves = parent.max_leaf_nodes or DEFAULT_LEAVES
    resized = min(max(3, int(leaves * random.choice([0.5, 1, 2]))), MAX_LEAVES)
    extra_trees = parent.extra_trees != (random.random() < 0.15)
    settings = {
        "max_leaf_nodes": resized,
        "extra_trees": extra_trees,
        "max_features": min(1.0, _scaled(random, float(parent.max_features), 1.7)),
        "subsample": min(1.0, _scaled(random, parent.subsample, 1.3)),
        "l2_regularization": _scaled(random, parent.l2_regularization or 1.0, 5),
    }
    if random.random() < 0.3:
        settings["combinations"] = int(random.choice(COMBINATIONS))
    if not parent.symmetric:
        settings["min_samples_leaf"] = 1 + int(_scaled(random, parent.min_samples_leaf or 10, 3))
    # Weaker trees need more shrinkage, and the parent may have been stopped by its bound.
    weaker = (leaves / resized) ** 0.5 * 1.5 ** (extra_trees - parent.extra_trees)
    shrinkage = 1.2 * weaker * parent.learning_rate * parent.n_estimators
    share = float(random.choice(SERVING_SHARES))
    return sized_boosting(budget, parent.model_copy(update=settings), shrinkage, share)


def _varied_network(parent: Mlp, random: np.random.Generator, budget: MemberBudget) -> Spec | None:
    """Return the network with other decay and rate, and trained for longer if time allows."""
    settings = {
        "stage_steps": None,
        "alpha": min(_scaled(random, parent.alpha, 4), MAX_DECAY),
        "learning_rate_init": min(_scaled(random, parent.learning_rate_init, 1.7), MAX_RATE),
        "early_stopping": parent.early_stopping != (random.random() < 0.3),
        "splines": parent.splines != (random.random() < 0.2),
    }
    before = parent.max_iter or 1
    epochs = min(before * random.uniform(1, 2.5), MAX_EPOCHS)
    spec = sized_network(budget, parent.model_copy(update=settings), epochs)
    return spec if spec and (spec.max_iter or 0) > before / 2 else None
