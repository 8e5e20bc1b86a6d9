"""Bagging: fit each member on its own random draw of rows and features, and let them vote."""

import math
from dataclasses import replace

import numpy as np

from tutti.arrays import Indices
from tutti.runtime.committee import Vote
from tutti.spec.ensembles import Bagging
from tutti.spec.trees import Tree
from tutti.training.bags import draw, subspace
from tutti.training.evidence import Bags
from tutti.training.fit import fit_all
from tutti.training.forest import fit_bagged_trees
from tutti.training.sample import Fitted, Sample

BATCH_TURNS = 8


def fit_bagging(spec: Bagging, sample: Sample) -> Fitted:
    bases = spec.bases
    if len(bases) == 1 and isinstance(bases[0], Tree) and bases[0].class_weight is None:
        return fit_bagged_trees(spec.model_copy(update={"base": bases[0]}), sample)

    seeds = sample.seeds(spec.n_estimators)
    # Batches bound the draws held at once, and let a deadline be noticed between them.
    batch = sample.width * (BATCH_TURNS if sample.deadline == math.inf else 1)
    members: list[Fitted] = []
    bits = []
    while len(members) < len(seeds) and not (members and sample.out_of_time):
        fits = []
        for index in range(len(members), min(len(members) + batch, len(seeds))):
            counts = draw(sample, seeds[index], spec.max_samples, spec.bootstrap, spec.balance)
            fits.append((bases[index % len(bases)], _patch(spec, sample, counts, seeds[index])))
            bits.append(np.packbits(counts > 0))
        members += fit_all(fits, sample.part())
        sample.report(len(members) / len(seeds))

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


def _patch(spec: Bagging, sample: Sample, counts: Indices, seed: int) -> Sample:
    """One member's rows, each weighted by how often it was drawn, and its features."""
    drawn = np.flatnonzero(counts)
    patch = sample.take(drawn)
    columns = sample.columns[subspace(len(sample.columns), seed, spec.max_features)]
    return replace(patch, weights=patch.weights * counts[drawn], columns=columns, seed=seed)
