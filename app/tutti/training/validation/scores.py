"""Turn out-of-fold predictions into the scores that a job reports."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tutti.arrays import Indices, Matrix
from tutti.metrics.scores import DEFAULT_SCORING, score
from tutti.model.node import Decision, Node
from tutti.schemas.card import MemberScore
from tutti.spec.base import Metrics
from tutti.training.core.data import TrainingSet
from tutti.training.core.out_of_fold import OutOfFold

# A forest's trees are alike, so scoring some of them on some rows is enough.
MAX_LISTED_MEMBERS = 200
SAMPLED_CELLS = 200_000
MIN_SAMPLED_ROWS, MAX_ROWS_WHEN_LATE = 300, 1_000


def score_at(
    data: TrainingSet, positions: Indices, decision: Decision, quantiles: Matrix | None = None
) -> Metrics:
    """Return every metric of the task, for predictions of the rows at `positions`."""
    table = data.table
    return score(
        table.task,
        data.y[positions],
        decision,
        data.weights[positions],
        table.positive,
        table.scoring,
        quantiles,
    )


def fold_scores(data: TrainingSet, out_of_fold: OutOfFold) -> list[Metrics]:
    """Return every metric of the task, for each fold."""
    folds = map(out_of_fold.take, out_of_fold.by_fold)
    return [score_at(data, fold.positions, fold.predictions, fold.quantiles) for fold in folds]


def folds_hash(data: TrainingSet, out_of_fold: OutOfFold) -> str:
    """Return a digest of all that scores depend on, besides the features, spec and seed."""
    table = data.table
    folds = "out of bag" if out_of_fold.is_out_of_bag else table.scheme.folds
    settings = folds, table.classes, table.positive, table.scoring
    digest = hashlib.sha256(repr(settings).encode())
    for part in (
        out_of_fold.positions,
        data.y,
        data.weights,
        data.units,
        table.groups,
        table.times,
    ):
        digest.update(b"-" if part is None else np.ascontiguousarray(part).data)
    return digest.hexdigest()[:32]


def member_scores(
    root: Node, data: TrainingSet, out_of_fold: OutOfFold | None, seed: int
) -> list[MemberScore]:
    """Return each member's name, weight and held-out scores; nothing for a single learner."""
    ensemble = root.ensemble
    if ensemble is None:
        return []
    if out_of_fold is not None and out_of_fold.quantiles is not None:
        # These members predict the median alone, so they have no pinball loss to set beside it.
        data = replace(data, table=replace(data.table, scoring=DEFAULT_SCORING))
    if out_of_fold is not None and out_of_fold.members:
        names = ensemble.member_names
        metrics = [score_at(data, out_of_fold.positions, member) for member in out_of_fold.members]
    else:
        names = ensemble.member_names[:MAX_LISTED_MEMBERS]
        metrics = (
            []
            if out_of_fold is None
            else list(_sampled_member_scores(data, out_of_fold, names, seed))
        )
    weights = ensemble.member_weights
    return [
        MemberScore(
            name=name,
            weight=None if weights is None else float(weights[index]),
            metrics=metrics[index] if index < len(metrics) else {},
        )
        for index, name in enumerate(names)
    ]


def _sampled_member_scores(
    data: TrainingSet, out_of_fold: OutOfFold, names: tuple[str, ...], seed: int
) -> Iterator[Metrics]:
    """Yield the scores of the fold models' first, second, ... members, on some held-out rows."""
    count = len(names)
    total = max(MIN_SAMPLED_ROWS, SAMPLED_CELLS // (count * data.table.outputs))
    total = min(total, MAX_ROWS_WHEN_LATE) if out_of_fold.short_of_time else total
    per_fold = total // len(out_of_fold.fold_models) + 1
    rng = np.random.default_rng(seed)
    by_member: list[list[tuple[Indices, Decision]]] = [[] for _ in range(count)]
    for model in out_of_fold.fold_models:
        ensemble = model.node.truncate(min(count, model.node.size)).ensemble
        # A deadline may have left this fold with other members in these places.
        if ensemble is None or ensemble.member_names[:count] != names[: len(ensemble.member_names)]:
            continue
        rows = np.sort(rng.choice(model.test, min(per_fold, len(model.test)), replace=False))
        predicted = ensemble.predict_members(data.take(rows).full_x)
        unseen = np.ones(predicted.labels.shape, np.bool_)
        if model.bags is not None:
            unseen = model.bags.truncate(count).out_of_bag(rows)
        for parts, outputs, labels, own in zip(by_member, *predicted, unseen, strict=False):
            parts.append((rows[own], Decision(outputs, labels).take(own)))
    for parts in by_member:
        if not parts:
            return
        positions, decisions = zip(*parts, strict=True)
        yield score_at(data, np.concatenate(positions), Decision.concatenate(decisions))
