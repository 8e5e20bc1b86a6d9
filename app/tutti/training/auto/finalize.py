"""Turn the board into an ordinary blend or stack of the chosen members.

Its scores are those of the whole procedure: the choice of members is cross-fitted with the rest.
"""

import time
from dataclasses import replace

import numpy as np

from tutti.arrays import Indices, Vector
from tutti.metrics.row_losses import log_losses, squared_errors
from tutti.metrics.scores import loss
from tutti.planning.validation import DEFAULT_FOLDS
from tutti.spec.ensembles import LearnedEnsemble, Stacking
from tutti.spec.learners import Linear
from tutti.training.auto.leaderboard import Leaderboard
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.core.latency import latency_us
from tutti.training.core.out_of_fold import OutOfFold
from tutti.training.ensembles.blending import blend_combiner, blend_members
from tutti.training.ensembles.cross_fitting import Combiner, cross_fit
from tutti.training.ensembles.members import FittedMember
from tutti.training.ensembles.stacking import fit_stack_combiner, stack_members

TIGHTENINGS = 6
# Timings wander, so the bound is kept with something to spare.
LATENCY_MARGIN = 0.9
META = Linear(C=0.1, max_iter=100)
STANDARD_ERRORS = 1.5
"""How clearly a stack must win to be worth its further parameters."""


def finalize(board: Leaderboard, pace: float) -> Fitted:
    context = board.context
    fitted, chosen = _quick_blend(board)
    # The chosen come first, so that a fold's first members are the published ones.
    board.members.sort(key=lambda member: member not in chosen)
    blended = cross_fit(
        board.schedule,
        board.members,
        lambda at: blend_combiner(board.template, board.members, *board.select(at)),
        context,
    )
    evidence = blended
    in_time = _stack_seconds(board, chosen) * pace < context.deadline - time.time()
    if blended is not None and in_time and not board.schedule.leaks_target:
        fitted, evidence = _stack_if_better(board, chosen, blended) or (fitted, blended)
    evidence = evidence and replace(evidence, members=evidence.members[: len(chosen)])
    return replace(fitted, out_of_fold=evidence if context.wants_out_of_fold else None)


def _quick_blend(board: Leaderboard) -> tuple[Fitted, list[FittedMember]]:
    data = board.schedule.data
    for _ in range(TIGHTENINGS):
        chosen = [board.members[pick] for pick in board.picks(board.everywhere)]
        spec = board.template.model_copy(update={"members": [member.spec for member in chosen]})
        fitted = blend_members(spec, board.schedule, chosen, board.context.child())
        measured = latency_us(fitted.node, data.table.x)
        if measured <= LATENCY_MARGIN * board.latency_us:
            break
        alone = sum(board.latencies[member.name] for member in chosen)
        board.room_us = alone * max(0.8, LATENCY_MARGIN * board.latency_us / measured)
    if measured > board.latency_us:
        slow = (
            f"No ensemble answers in {board.latency_us:g} microseconds; this takes {measured:.0f}."
        )
        fitted = replace(fitted, notes=(*fitted.notes, slow))
    return fitted, chosen


def _stack_seconds(board: Leaderboard, chosen: list[FittedMember]) -> float:
    schedule = board.schedule
    outputs = schedule.data.table.outputs
    one = len(schedule.held_out) * len(chosen) * outputs * (1 + outputs / 4) * 2e-7 + 0.01
    cross_fits = max(DEFAULT_FOLDS, len(schedule.folds))
    return one * (2 + cross_fits / board.context.threads) + board.closing_seconds


def _stack_if_better(
    board: Leaderboard, chosen: list[FittedMember], blended: OutOfFold
) -> tuple[Fitted, OutOfFold] | None:
    schedule, context = board.schedule, board.context.child(deadline=np.inf)
    shared = {name: getattr(board.template, name) for name in LearnedEnsemble.model_fields}
    spec = Stacking.model_validate(shared | {"members": [m.spec for m in chosen], "meta": META})

    def learn(places: Indices) -> Combiner:
        picks = board.picks(places)
        members = [board.members[pick] for pick in picks]
        assemble = fit_stack_combiner(spec, schedule, members, context, places)
        return lambda nodes: assemble([nodes[pick] for pick in picks])

    stacked = cross_fit(schedule, board.members, learn, context)
    if stacked is None or not _beats(stacked, blended, schedule.data):
        return None
    fitted = stack_members(spec, schedule, chosen, context)
    quick = latency_us(fitted.node, schedule.data.table.x) <= LATENCY_MARGIN * board.latency_us
    return (fitted, stacked) if quick else None


def _beats(challenger: OutOfFold, holder: OutOfFold, data: TrainingSet) -> bool:
    """Better by the job's metric, and clearly so row by row."""
    held, table = data.take(holder.positions), data.table
    new, old = (
        loss(table.metric, held.y, evidence.predictions, held.weights, table.positive)
        for evidence in (challenger, holder)
    )
    gains = (_row_losses(holder, held) - _row_losses(challenger, held)) * held.weights
    return new < old and gains.mean() > STANDARD_ERRORS * gains.std() / np.sqrt(len(gains))


def _row_losses(evidence: OutOfFold, held: TrainingSet) -> Vector:
    outputs = evidence.predictions.outputs
    if held.classifies:
        return log_losses(outputs, held.labels, 1e-9)
    return squared_errors(outputs, held.y)
