"""Turn held-out predictions into the scores that a job reports."""

from collections.abc import Iterator

import numpy as np

from tutti.arrays import Indices, Vector
from tutti.metrics.scores import score
from tutti.model.node import Decision, Node
from tutti.schemas.card import MemberScore
from tutti.spec.base import Metrics
from tutti.training.core.data import TrainingSet
from tutti.training.core.out_of_fold import OutOfFold

# A forest's trees are alike, so a few of them, on some rows, say what all would.
MOST_LISTED_MEMBERS = 200
POLLED_CELLS = 200_000
FEWEST_POLLED_ROWS, HURRIED_ROWS = 300, 1_000
MOST_KEPT_ERRORS = 20_000


def score_at(data: TrainingSet, positions: Indices, decision: Decision) -> Metrics:
    table = data.table
    return score(table.task, data.y[positions], decision, data.weights[positions], table.positive)


def fold_scores(data: TrainingSet, evidence: OutOfFold) -> list[Metrics]:
    folds = (evidence.folds == fold for fold in np.unique(evidence.folds))
    return [
        score_at(data, evidence.positions[rows], evidence.predictions.take(rows)) for rows in folds
    ]


def member_scores(
    root: Node, data: TrainingSet, evidence: OutOfFold | None, seed: int
) -> list[MemberScore]:
    panel = root.ensemble
    if panel is None:
        return []
    if evidence is not None and evidence.members:
        names = panel.member_names
        metrics = [score_at(data, evidence.positions, member) for member in evidence.members]
    else:
        names = panel.member_names[:MOST_LISTED_MEMBERS]
        metrics = [] if evidence is None else list(_polled_scores(data, evidence, names, seed))
    weights = panel.member_weights
    return [
        MemberScore(
            name=name,
            weight=None if weights is None else float(weights[index]),
            metrics=metrics[index] if index < len(metrics) else {},
        )
        for index, name in enumerate(names)
    ]


def _polled_scores(
    data: TrainingSet, evidence: OutOfFold, names: tuple[str, ...], seed: int
) -> Iterator[Metrics]:
    """Score the member in each place of the fold models, on rows that it did not learn from."""
    count = len(names)
    total = max(FEWEST_POLLED_ROWS, POLLED_CELLS // (count * data.table.outputs))
    most = (min(total, HURRIED_ROWS) if evidence.short_of_time else total) // len(
        evidence.fold_models
    )
    random = np.random.default_rng(seed)
    heard: list[list[tuple[Indices, Decision]]] = [[] for _ in range(count)]
    for witness in evidence.fold_models:
        panel = witness.node.truncate(min(count, witness.node.size)).ensemble
        # A deadline may have left this fold with other members in these places.
        if panel is None or panel.member_names[:count] != names[: len(panel.member_names)]:
            continue
        rows = np.sort(random.choice(witness.test, min(most + 1, len(witness.test)), replace=False))
        polls = panel.predict_members(data.take(rows).full_x)
        fair = (
            np.ones(polls.labels.shape, np.bool_)
            if witness.bags is None
            else witness.bags.truncate(count).out_of_bag(rows)
        )
        for answers, outputs, labels, own in zip(heard, *polls, fair, strict=False):
            answers.append((rows[own], Decision(outputs, labels).take(own)))
    for answers in heard:
        if not answers:
            return
        positions, decisions = zip(*answers, strict=True)
        yield score_at(data, np.concatenate(positions), Decision.concatenate(decisions))


def held_out_errors(data: TrainingSet, evidence: OutOfFold | None, seed: int) -> Vector:
    """How far off each held-out prediction was: what intervals and label sets are made from."""
    if evidence is None:
        return np.zeros(0)
    outputs, y = evidence.predictions.outputs, data.y[evidence.positions]
    errors = (
        1 - outputs[np.arange(len(y)), y.astype(np.int64)]
        if data.classifies
        else np.abs(outputs[:, 0] - y)
    )
    if len(errors) > MOST_KEPT_ERRORS:
        errors = np.random.default_rng(seed).choice(errors, MOST_KEPT_ERRORS, replace=False)
    return np.sort(errors)
