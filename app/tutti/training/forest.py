"""Random forests, extra trees and bagged trees: trees grown apart, each on a bag of its own."""

from collections.abc import Callable
from itertools import count
from typing import TypeVar, cast

import numpy as np

from tutti.arrays import AnyArray
from tutti.runtime.trees.arrays import Trees
from tutti.runtime.trees.forest import Forest
from tutti.spec.ensembles import Bagging
from tutti.spec.trees import ExtraTrees, RandomForest, Tree
from tutti.training.bags import draw, subspace
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.evidence import Bags
from tutti.training.grower import Grower

T = TypeVar("T")


def fit_forest(spec: RandomForest | ExtraTrees, data: TrainingSet, context: FitContext) -> Fitted:
    spec = spec.resolved("sqrt" if data.classifies else None)
    grower = Grower(spec, data, context, random_cuts=isinstance(spec, ExtraTrees))
    return _bag_trees(spec, grower, data, context)


def fit_bagged_trees(spec: Bagging, data: TrainingSet, context: FitContext) -> Fitted:
    """Bagging whose base is one tree. Its `max_features` are drawn once for each member."""
    base = cast(Tree, spec.bases[0]).resolved()
    spec = spec.model_copy(update={"base": base})
    return _bag_trees(spec, Grower(base, data, context), data, context, spec.max_features)


def _bag_trees(
    spec: RandomForest | ExtraTrees | Bagging,
    grower: Grower,
    data: TrainingSet,
    context: FitContext,
    features: float | None = None,
) -> Fitted:
    def grow(seed: int) -> tuple[Trees, AnyArray]:
        counts = draw(data, seed, spec.max_samples, spec.bootstrap, spec.balance)
        columns = subspace(len(data.columns), seed, features)
        return grower.grow(counts * data.weights, seed, columns), np.packbits(counts > 0)

    trees, drawn = zip(*_while_time_lasts(grow, spec.n_estimators, context), strict=True)
    return Fitted(
        Forest(np.ones(len(trees)), spec.combine, grower.gather(trees)),
        spec.model_copy(update={"n_estimators": len(trees)}),
        truncated=len(trees) < spec.n_estimators,
        bags=Bags(np.array(drawn)) if spec.bootstrap and not spec.balance else None,
    )


def _while_time_lasts(grow: Callable[[int], T], wanted: int, context: FitContext) -> list[T]:
    """The first members, at least one. A ticket that is taken is finished, so none is skipped."""
    seeds, tickets = context.seeds(wanted), count()
    grown: dict[int, T] = {}

    def work(thread: int) -> None:
        while not (grown and context.out_of_time) and (ticket := next(tickets)) < wanted:
            grown[ticket] = grow(seeds[ticket])
            if thread == 0:
                context.report(len(grown) / wanted)

    context.map_in_threads(work, range(context.threads))
    return [grown[ticket] for ticket in range(len(grown))]
