"""Bagging (Breiman, 1996): fit each member on a random draw of rows and features, and vote.

Random forests and extra trees are bagging of trees that also draw features at each split. Trees
share one binning of the data and compile to one `Forest`, so they have a path of their own.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import TypeVar

import numpy as np

from tutti.arrays import AnyArray
from tutti.model.ensembles.voting import VotingEnsemble
from tutti.model.trees.arrays import Trees
from tutti.model.trees.forest import Forest
from tutti.spec.ensembles import Bagging
from tutti.spec.trees import ExtraTrees, RandomForest, Tree
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.core.out_of_fold import Bags
from tutti.training.ensembles.bootstrap import draw_features, draw_rows
from tutti.training.grower import Grower
from tutti.training.parallel import FitTask, run_fits

T = TypeVar("T")

WAVES_PER_BATCH = 8


def fit_bagging(spec: Bagging, data: TrainingSet, context: FitContext) -> Fitted:
    """Fit `n_estimators` members, taking the bases in turn, or as many as the deadline allows."""
    bases = spec.bases
    if len(bases) == 1 and isinstance(bases[0], Tree) and bases[0].class_weight is None:
        tree = bases[0].resolved()
        spec = spec.model_copy(update={"base": tree})
        return _bag_trees(spec, Grower(tree, data, context), data, context, spec.max_features)

    seeds = context.seeds(spec.n_estimators)
    # Batches bound the draws held at once, and let a deadline be noticed between them.
    batch = context.concurrency * (WAVES_PER_BATCH if context.deadline == math.inf else 1)
    members: list[Fitted] = []
    drawn = []
    while len(members) < len(seeds) and not (members and context.out_of_time):
        tasks = []
        for index, seed in enumerate(seeds[len(members) : len(members) + batch], len(members)):
            counts = draw_rows(data, seed, spec.max_samples, spec.bootstrap, spec.balance)
            columns = data.columns[draw_features(len(data.columns), seed, spec.max_features)]
            bag = replace(data.resampled(counts), columns=columns)
            tasks.append(FitTask(bases[index % len(bases)], bag, context.child(seed=seed)))
            drawn.append(np.packbits(counts > 0))
        members += [result.fitted for result in run_fits(tasks, context.child())]
        context.report(len(members) / len(seeds))

    finished = next((at for at, member in enumerate(members) if member.truncated), len(members))
    kept = members[: max(1, finished)]
    resolved = {"n_estimators": len(kept)} | ({} if finished else {"base": kept[0].spec})
    return Fitted(
        VotingEnsemble.of([member.node for member in kept]).with_rule(spec.combine),
        spec.model_copy(update=resolved),
        truncated=finished < len(seeds),
        notes=kept[0].notes,
        bags=Bags(np.array(drawn[: len(kept)])) if spec.bootstrap and not spec.balance else None,
    )


def fit_forest(spec: RandomForest | ExtraTrees, data: TrainingSet, context: FitContext) -> Fitted:
    """Fit a random forest (Breiman, 2001) or extra trees (Geurts, Ernst and Wehenkel, 2006)."""
    spec = spec.resolved("sqrt" if data.classifies else None)
    grower = Grower(spec, data, context, random_cuts=isinstance(spec, ExtraTrees))
    return _bag_trees(spec, grower, data, context)


def _bag_trees(
    spec: RandomForest | ExtraTrees | Bagging,
    grower: Grower,
    data: TrainingSet,
    context: FitContext,
    features_per_tree: float | None = None,
) -> Fitted:
    def grow(seed: int) -> tuple[Trees, AnyArray]:
        counts = draw_rows(data, seed, spec.max_samples, spec.bootstrap, spec.balance)
        columns = draw_features(len(data.columns), seed, features_per_tree)
        return grower.grow(counts * data.weights, seed, columns), np.packbits(counts > 0)

    trees, drawn = zip(*_grow_until_deadline(grow, spec.n_estimators, context), strict=True)
    return Fitted(
        Forest(np.ones(len(trees)), spec.combine, grower.concatenate(trees)),
        spec.model_copy(update={"n_estimators": len(trees)}),
        truncated=len(trees) < spec.n_estimators,
        bags=Bags(np.array(drawn)) if spec.bootstrap and not spec.balance else None,
    )


def _grow_until_deadline(grow: Callable[[int], T], wanted: int, context: FitContext) -> list[T]:
    """Call `grow` with each seed in threads, and return the first results: at least one.

    A thread finishes each index that it takes, so a forest cut short has skipped no tree.
    """
    seeds, indices = context.seeds(wanted), count()
    grown: dict[int, T] = {}

    def work(thread: int) -> None:
        while not (grown and context.out_of_time) and (index := next(indices)) < wanted:
            grown[index] = grow(seeds[index])
            if thread == 0:
                context.report(len(grown) / wanted)

    context.map_in_threads(work, range(context.threads))
    return [grown[index] for index in range(len(grown))]
