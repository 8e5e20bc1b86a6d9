"""Boost on every fold at once, and stop where the pooled held-out loss is least.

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

CHECKS_A_UNIT = 2
"""How often the loss is read for each unit of learning rate x rounds."""
PATIENCE_CHECKS, PATIENCE_SHARE = 4, 0.15
LEAST_GAIN = 2e-4
LONGEST_STRIDE_SECONDS = 0.15
COMPILING_SHARE = 0.1


class BoostingRun(NamedTuple):
    member: FittedMember
    rounds: int
    """All that were run, those past the best included."""
    seconds: float
    """What those rounds took, without binning and compiling."""
    reach: float
    """Learning rate x rounds at which the loss was least, or a guess if time ran out first."""


def boost_with_cv(
    spec: GradientBoosting, schedule: CvPlan, context: FitContext, *, refit: bool
) -> BoostingRun:
    started, data = time.time(), schedule.data
    turns = range(len(schedule.folds))
    threads = max(1, context.threads // len(turns))
    clock = context.with_time_share(
        (1 - COMPILING_SHARE) * (len(turns) / (len(turns) + 1.5 * refit))
    )

    def begin(turn: int) -> Booster:
        own = replace(member_context(spec, context, turn), deadline=math.inf, threads=threads)
        return Booster(spec, schedule.training_set(turn), own, data.take(schedule.folds[turn].test))

    boosters = context.map_in_threads(begin, turns)
    begun = time.time()
    usual = math.ceil(1 / (CHECKS_A_UNIT * spec.learning_rate))
    rounds, stride, best, least = 0, 1, 1, math.inf
    while True:
        before = time.time()
        reached = _advance(boosters, stride, schedule, context)
        rounds = min(rounds + stride, spec.n_estimators)
        if reached < least * (1 - LEAST_GAIN):
            best, least = rounds, reached
        patience = max(PATIENCE_CHECKS * usual, PATIENCE_SHARE * best)
        if rounds - best >= patience or clock.out_of_time or all(b.finished for b in boosters):
            break
        a_round = max(time.time() - before, 1e-6) / stride
        allowed = min(LONGEST_STRIDE_SECONDS, clock.deadline - time.time())
        stride = max(1, min(usual, int(allowed / a_round)))

    seconds = time.time() - begun
    cut = rounds - best < patience and not all(booster.finished for booster in boosters)
    spec = spec.model_copy(update={"n_estimators": best})
    nodes = context.map_in_threads(lambda booster: booster.compile(best), boosters)
    node = average_fold_nodes(nodes, schedule)
    if refit:
        unlimited = member_context(spec, context, ALL_ROWS).child(deadline=math.inf)
        node = fit(spec, schedule.training_set(ALL_ROWS), unlimited).node
    answers = schedule.merge_folds(schedule.predict_folds(nodes, context))
    member = FittedMember(
        spec, node, tuple(nodes), answers, truncated=cut, seconds=time.time() - started
    )
    reach = best * spec.learning_rate * (1 if rounds - best >= patience else 1.3)
    return BoostingRun(member, rounds, seconds, reach)


def _advance(boosters: list[Booster], rounds: int, schedule: CvPlan, context: FitContext) -> float:
    """The pooled loss after that many more rounds. It is a smooth one, which luck moves least."""

    def step(booster: Booster) -> Decision:
        booster.advance(rounds)
        return Decision.of(booster.watched())

    held = schedule.held_out_data
    metric: Metric = (
        "log_loss" if held.classifies else "mae" if held.table.metric == "mae" else "rmse"
    )
    answers = schedule.merge_folds(context.map_in_threads(step, boosters))
    return loss(metric, held.y, answers, held.weights)
