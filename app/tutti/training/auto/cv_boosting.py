"""Boosts on every fold, and keeps the count of rounds at which the pooled held-out loss is least.

One count of rounds for all folds costs no rows, as stopping inside each fold would, is far
steadier on small tables, and leaves a plain spec that gives the same models again.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from tutti.arrays import Indices, Vector
from tutti.metrics.scores import loss
from tutti.model.node import Decision, Node
from tutti.spec.base import Metric
from tutti.spec.boosting import GradientBoosting
from tutti.spec.losses import METRIC_OF_LOSS
from tutti.training.boosting import Booster
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet, TrainingTable
from tutti.training.core.executor import FitExecutor
from tutti.training.ensembles.members import FittedMember, average_fold_nodes, member_context
from tutti.training.features import Derived, derive
from tutti.training.fit import fit
from tutti.training.validation.cv_plan import ALL_ROWS, CvPlan

CHECKS_PER_UNIT = 2
"""How often the loss is read for each unit of learning rate x rounds."""
PATIENCE_CHECKS, PATIENCE_SHARE = 4, 0.15
LONE_PATIENCE = 3
"""A fold that boosts alone waits this many times as long, to pass the other folds' best rounds."""
MIN_GAIN = 2e-4
MAX_STRIDE_SECONDS = 0.15
COMPILING_SHARE = 0.1


class BoostingRun(NamedTuple):
    """A boosted member, and what its fit says about later ones."""

    member: FittedMember
    rounds: int
    """All that were run, those past the best included."""
    seconds: float
    """What those rounds took in all fits, without binning and compiling."""
    shrinkage: float
    """Learning rate x rounds at which the loss was least, or a guess if time ran out first."""
    loss: float
    """That least loss."""


class _Curve(NamedTuple):
    """The held-out loss of a run."""

    losses: dict[int, float]
    """By the count of rounds, ascending."""
    best: int
    seconds: float
    converged: bool
    """It stopped because the loss no longer fell."""
    timed_out: bool


def boost_with_cv(
    spec: GradientBoosting, cv: CvPlan, context: FitContext, *, refit: bool
) -> BoostingRun:
    """Fit a boosted member on each fold and, with `refit`, on all rows."""
    started, folds, executor = time.time(), len(cv.folds), context.executor
    on_cluster = executor is not None and executor.is_cluster and folds > 1
    # A thread of its own gains more for the fit on all rows than a share in each fold's would.
    alongside = refit and not on_cluster and context.threads > folds
    afterwards = refit and not alongside
    clock = context.with_time_share((1 - COMPILING_SHARE) * folds / (folds + 1.5 * afterwards))
    if executor is not None and on_cluster:
        curve, nodes = _on_cluster(spec, cv, clock, executor)
    else:
        curve, nodes = _in_lockstep(spec, cv, clock, [*range(folds), *[ALL_ROWS] * alongside])
    spec = spec.model_copy(update={"n_estimators": curve.best})
    if afterwards:
        unlimited = member_context(spec, context, ALL_ROWS).child(deadline=math.inf)
        nodes.append(fit(spec, cv.training_set(ALL_ROWS), unlimited).node)
    node = nodes.pop() if refit else average_fold_nodes(nodes, cv)
    out_of_fold = cv.merge_folds(cv.predict_folds(nodes, context))
    seconds = time.time() - started
    member = FittedMember(
        spec, node, tuple(nodes), out_of_fold, truncated=curve.timed_out, seconds=seconds
    )
    shrinkage = curve.best * spec.learning_rate * (1 if curve.converged else 1.3)
    boosting = curve.seconds * (1 + afterwards / folds)
    return BoostingRun(member, max(curve.losses), boosting, shrinkage, min(curve.losses.values()))


def _in_lockstep(
    spec: GradientBoosting, cv: CvPlan, context: FitContext, folds: list[int]
) -> tuple[_Curve, list[Node]]:
    """Advance all fits together in this process, so that none runs further than it must.

    `folds` may end with `ALL_ROWS`, whose fit follows the others and is not scored.
    """
    threads = max(1, context.threads // len(folds))

    def begin(fold: int) -> tuple[Derived, Booster]:
        own = replace(member_context(spec, context, fold), deadline=math.inf, threads=threads)
        derived = derive(cv.training_set(fold), spec)
        test = None if fold == ALL_ROWS else derived.held_out(cv.data.take(cv.folds[fold].test))
        return derived, Booster(spec, derived.data, own, test)

    begun = context.map_in_threads(begin, folds)
    boosters = [booster for _, booster in begun]

    def advance(rounds: int) -> float:
        predictions = context.map_in_threads(partial(_advanced, rounds=rounds), boosters)
        return _smooth_loss(cv.held_out_data, cv.merge_folds(predictions[: len(cv.folds)]))

    curve = _follow(spec, boosters, advance, context.deadline, patience=1)
    nodes = context.map_in_threads(lambda booster: booster.compile(curve.best), boosters)
    return curve, [derived.wrap(node) for (derived, _), node in zip(begun, nodes, strict=True)]


def _on_cluster(
    spec: GradientBoosting, cv: CvPlan, context: FitContext, executor: FitExecutor
) -> tuple[_Curve, list[Node]]:
    """Boost each fold as a task of its own, and pool their curves as far as all of them go."""
    waves, futures = math.ceil(len(cv.folds) / executor.concurrency), []
    held_out = [cv.data.take(fold.test) for fold in cv.folds]
    for fold, test in enumerate(held_out):
        own = member_context(spec, context, fold).without_executor(threads=1)
        own = own.with_time_share((fold // executor.concurrency + 1) / waves)
        views = [(part.rows, part.weights, part.columns) for part in (cv.training_set(fold), test)]
        work = partial(_boost_fold, spec, views, own)
        futures.append(executor.pool.submit(work, executor.broadcast(cv.data.table)))
    try:
        curves, nodes = zip(*(future.result() for future in futures), strict=True)
    finally:
        for future in futures:
            future.cancel()
    shortest = min(curves, key=lambda curve: max(curve.losses))
    checked, weights = list(shortest.losses), [test.weights.sum() for test in held_out]
    losses = [np.interp(checked, list(c.losses), list(c.losses.values())) for c in curves]
    best = checked[np.average(losses, axis=0, weights=weights).argmin()]
    return shortest._replace(best=best), [node.truncate(min(best, node.size)) for node in nodes]


def _boost_fold(
    spec: GradientBoosting,
    views: Sequence[tuple[Indices, Vector, Indices]],
    context: FitContext,
    table: TrainingTable,
) -> tuple[_Curve, Node]:
    train, test = (TrainingSet(table, *view) for view in views)
    derived = derive(train, spec)
    booster = Booster(spec, derived.data, context.child(deadline=math.inf), derived.held_out(test))

    def advance(rounds: int) -> float:
        return _smooth_loss(test, _advanced(booster, rounds))

    curve = _follow(spec, [booster], advance, context.deadline, LONE_PATIENCE)
    return curve, derived.wrap(booster.compile(booster.rounds))


def _follow(
    spec: GradientBoosting,
    boosters: Sequence[Booster],
    advance: Callable[[int], float],
    deadline: float,
    patience: int,
) -> _Curve:
    """Call `advance`, which boosts that many rounds, until the loss that it gives stops falling."""
    started, full_stride = time.time(), math.ceil(1 / (CHECKS_PER_UNIT * spec.learning_rate))
    losses: dict[int, float] = {}
    rounds, stride, best = 0, 1, 1
    while True:
        before, rounds = time.time(), min(rounds + stride, spec.n_estimators)
        losses[rounds] = advance(stride)
        if losses[rounds] < losses[best] * (1 - MIN_GAIN):
            best = rounds
        converged = rounds - best >= patience * max(
            PATIENCE_CHECKS * full_stride, PATIENCE_SHARE * best
        )
        ended, now = converged or all(booster.finished for booster in boosters), time.time()
        if ended or now >= deadline:
            return _Curve(losses, best, now - started, converged, timed_out=not ended)
        per_round = max(now - before, 1e-6) / stride
        stride = max(1, min(full_stride, int(min(MAX_STRIDE_SECONDS, deadline - now) / per_round)))


def _advanced(booster: Booster, rounds: int) -> Decision:
    booster.advance(rounds)
    return Decision.of(booster.watched())


def _smooth_loss(held_out: TrainingSet, predictions: Decision) -> float:
    """Return a smooth loss, which luck moves least."""
    if not held_out.classifies and held_out.table.metric in METRIC_OF_LOSS.values():
        return held_out.loss(predictions)
    metric: Metric = "log_loss" if held_out.classifies else "rmse"
    return loss(metric, held_out.y, predictions, held_out.weights)
