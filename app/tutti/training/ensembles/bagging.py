"""Random forests, extra trees and bagged trees: trees grown apart, each on a bag of its own.

Bagging: fit each member on its own random draw of rows and features, and let them vote.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import TypeVar, cast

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
        counts = draw_rows(data, seed, spec.max_samples, spec.bootstrap, spec.balance)
        columns = draw_features(len(data.columns), seed, features)
        return grower.grow(counts * data.weights, seed, columns), np.packbits(counts > 0)

    trees, drawn = zip(*_while_time_lasts(grow, spec.n_estimators, context), strict=True)
    return Fitted(
        Forest(np.ones(len(trees)), spec.combine, grower.concatenate(trees)),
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


BATCH_TURNS = 8


def fit_bagging(spec: Bagging, data: TrainingSet, context: FitContext) -> Fitted:
    bases = spec.bases
    if len(bases) == 1 and isinstance(bases[0], Tree) and bases[0].class_weight is None:
        return fit_bagged_trees(spec.model_copy(update={"base": bases[0]}), data, context)

    seeds = context.seeds(spec.n_estimators)
    # Batches bound the draws held at once, and let a deadline be noticed between them.
    batch = context.concurrency * (BATCH_TURNS if context.deadline == math.inf else 1)
    members: list[Fitted] = []
    bits = []
    while len(members) < len(seeds) and not (members and context.out_of_time):
        tasks = []
        for index in range(len(members), min(len(members) + batch, len(seeds))):
            counts = draw_rows(data, seeds[index], spec.max_samples, spec.bootstrap, spec.balance)
            columns = data.columns[
                draw_features(len(data.columns), seeds[index], spec.max_features)
            ]
            patch = replace(data.resampled(counts), columns=columns)
            tasks.append(
                FitTask(bases[index % len(bases)], patch, context.child(seed=seeds[index]))
            )
            bits.append(np.packbits(counts > 0))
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
        bags=Bags(np.array(bits[: len(kept)])) if spec.bootstrap and not spec.balance else None,
    )
