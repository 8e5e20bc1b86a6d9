"""Bagging: fit each member on its own random draw of rows and features, and let them vote."""

import math
from dataclasses import replace

import numpy as np

from tutti.runtime.committee import Vote
from tutti.spec.ensembles import Bagging
from tutti.spec.trees import Tree
from tutti.training.bags import draw, subspace
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.evidence import Bags
from tutti.training.forest import fit_bagged_trees
from tutti.training.parallel import FitTask, run_fits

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
            counts = draw(data, seeds[index], spec.max_samples, spec.bootstrap, spec.balance)
            columns = data.columns[subspace(len(data.columns), seeds[index], spec.max_features)]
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
        Vote.of([member.node for member in kept]).under(spec.combine),
        spec.model_copy(update=resolved),
        truncated=finished < len(seeds),
        notes=kept[0].notes,
        bags=Bags(np.array(bits[: len(kept)])) if spec.bootstrap and not spec.balance else None,
    )
