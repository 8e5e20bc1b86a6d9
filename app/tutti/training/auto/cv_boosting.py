"""Boosts on every fold at once, and stops where the pooled out-of-fold loss is least.

One count of rounds for all folds costs no rows, as stopping inside each fold would, is far
steadier on small tables, and leaves a plain spec that gives the same models again.
"""

import math
import time
from dataclasses import replace
from typing import NamedTuple

from tutti.metrics.scores import loss
from tutti.model.node import Decision
from tutti.spec.base import Metric
from tutti.spec.boosting import GradientBoosting
from tutti.training.core.context import FitContext
from tutti.training.ensembles.members import FittedMember, average_fold_nodes, member_context
from tutti.training.fit import fit
from tutti.training.gradient_boosting import Booster
from tutti.training.validation.cv_plan import ALL_ROWS, CvPlan

CHECKS_PER_UNIT = 2
"""How often the loss is read for each unit of learning rate x rounds."""
PATIENCE_CHECKS, PATIENCE_SHARE = 4, 0.15
MIN_GAIN = 2e-4
MAX_STRIDE_SECONDS = 0.15
COMPILING_SHARE = 0.1


class BoostingRun(NamedTuple):
    """A boosted member, and what its run tells the search about the table and the machine."""

    member: FittedMember
    rounds: int
    """All that were run, those past the best included."""
    seconds: float
    """What those rounds took, without binning and compiling."""
    shrinkage: float
    """Learning rate x rounds at which the loss was least, or a guess if time ran out first."""


def boost_with_cv(
    spec: GradientBoosting, cv: CvPlan, context: FitContext, *, refit: bool
) -> BoostingRun:
    """Fit `spec` on each fold with one early-stopped number of rounds, as `lightgbm.cv` does.

    With `refit`, the member that is served is fitted again on all rows.
    """
    started, data = time.time(), cv.data
    folds = range(len(cv.folds))
    threads = max(1, context.threads // len(folds))
    folds_share = len(folds) / (len(folds) + 1.5 * refit)
    clock = context.with_time_share((1 - COMPILING_SHARE) * folds_share)

    def begin(fold: int) -> Booster:
        own = replace(member_context(spec, context, fold), deadline=math.inf, threads=threads)
        return Booster(spec, cv.training_set(fold), own, data.take(cv.folds[fold].test))

    boosters = context.map_in_threads(begin, folds)
    begun = time.time()
    full_stride = math.ceil(1 / (CHECKS_PER_UNIT * spec.learning_rate))
    rounds, stride, best, best_loss = 0, 1, 1, math.inf
    while True:
        before = time.time()
        reached = _advance(boosters, stride, cv, context)
        rounds = min(rounds + stride, spec.n_estimators)
        if reached < best_loss * (1 - MIN_GAIN):
            best, best_loss = rounds, reached
        patience = max(PATIENCE_CHECKS * full_stride, PATIENCE_SHARE * best)
        if rounds - best >= patience or clock.out_of_time or all(b.finished for b in boosters):
            break
        per_round = max(time.time() - before, 1e-6) / stride
        allowed = min(MAX_STRIDE_SECONDS, clock.deadline - time.time())
        stride = max(1, min(full_stride, int(allowed / per_round)))

    seconds = time.time() - begun
    truncated = rounds - best < patience and not all(booster.finished for booster in boosters)
    spec = spec.model_copy(update={"n_estimators": best})
    nodes = context.map_in_threads(lambda booster: booster.compile(best), boosters)
    node = average_fold_nodes(nodes, cv)
    if refit:
        unlimited = member_context(spec, context, ALL_ROWS).child(deadline=math.inf)
        node = fit(spec, cv.training_set(ALL_ROWS), unlimited).node
    predictions = cv.merge_folds(cv.predict_folds(nodes, context))
    elapsed = time.time() - started
    member = FittedMember(
        spec, node, tuple(nodes), predictions, truncated=truncated, seconds=elapsed
    )
    shrinkage = best * spec.learning_rate * (1 if rounds - best >= patience else 1.3)
    return BoostingRun(member, rounds, seconds, shrinkage)


def _advance(boosters: list[Booster], rounds: int, cv: CvPlan, context: FitContext) -> float:
    """Boost `rounds` more, and return the pooled loss. A smooth one is the least noisy."""

    def step(booster: Booster) -> Decision:
        booster.advance(rounds)
        return Decision.of(booster.watched())

    held = cv.held_out_data
    metric: Metric = (
        "log_loss" if held.classifies else "mae" if held.table.metric == "mae" else "rmse"
    )
    predictions = cv.merge_folds(context.map_in_threads(step, boosters))
    return loss(metric, held.y, predictions, held.weights)
