"""Turn the board into an ordinary blend or stack of the chosen members.

Its scores are those of the whole procedure: the choice of members is cross-fitted with the rest.
"""

import time
from dataclasses import replace

import numpy as np

from tutti.arrays import Indices, Vector
from tutti.plan.validation import DEFAULT_FOLDS
from tutti.runtime.metrics import loss
from tutti.spec.ensembles import LearnedTeam, Stacking
from tutti.spec.learners import Linear
from tutti.training.auto.board import Board
from tutti.training.blending import assembler, blend
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.cross_fitting import Assemble, cross_fit
from tutti.training.evidence import Evidence
from tutti.training.latency import latency_us
from tutti.training.members import Member
from tutti.training.stacking import learn_stack, stack

TIGHTENINGS = 6
# Timings wander, so the bound is kept with something to spare.
LATENCY_MARGIN = 0.9
META = Linear(C=0.1, max_iter=100)
STANDARD_ERRORS = 1.5
"""How clearly a stack must win to be worth its further parameters."""


def conclude(board: Board, pace: float) -> Fitted:
    context = board.context
    fitted, chosen = _quick_blend(board)
    # The chosen come first, so that a fold's first members are the published ones.
    board.members.sort(key=lambda member: member not in chosen)
    blended = cross_fit(
        board.schedule,
        board.members,
        lambda at: assembler(board.frame, board.members, *board.select(at)),
        context,
    )
    evidence = blended
    in_time = _stack_seconds(board, chosen) * pace < context.deadline - time.time()
    if blended is not None and in_time and not board.schedule.gives_targets_away:
        fitted, evidence = _stack_if_better(board, chosen, blended) or (fitted, blended)
    evidence = evidence and replace(evidence, members=evidence.members[: len(chosen)])
    return replace(fitted, evidence=evidence if context.wants_out_of_fold else None)


def _quick_blend(board: Board) -> tuple[Fitted, list[Member]]:
    data = board.schedule.data
    for _ in range(TIGHTENINGS):
        chosen = [board.members[pick] for pick in board.picks(board.everywhere)]
        spec = board.frame.model_copy(update={"members": [member.spec for member in chosen]})
        fitted = blend(spec, board.schedule, chosen, board.context.child())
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


def _stack_seconds(board: Board, chosen: list[Member]) -> float:
    schedule = board.schedule
    outputs = schedule.data.table.outputs
    one = len(schedule.held) * len(chosen) * outputs * (1 + outputs / 4) * 2e-7 + 0.01
    cross_fits = max(DEFAULT_FOLDS, len(schedule.folds))
    return one * (2 + cross_fits / board.context.threads) + board.closing_seconds


def _stack_if_better(
    board: Board, chosen: list[Member], blended: Evidence
) -> tuple[Fitted, Evidence] | None:
    schedule, context = board.schedule, board.context.child(deadline=np.inf)
    shared = {name: getattr(board.frame, name) for name in LearnedTeam.model_fields}
    spec = Stacking.model_validate(shared | {"members": [m.spec for m in chosen], "meta": META})

    def learn(places: Indices) -> Assemble:
        picks = board.picks(places)
        members = [board.members[pick] for pick in picks]
        assemble = learn_stack(spec, schedule, members, context, places)
        return lambda nodes: assemble([nodes[pick] for pick in picks])

    stacked = cross_fit(schedule, board.members, learn, context)
    if stacked is None or not _beats(stacked, blended, schedule.data):
        return None
    fitted = stack(spec, schedule, chosen, context)
    quick = latency_us(fitted.node, schedule.data.table.x) <= LATENCY_MARGIN * board.latency_us
    return (fitted, stacked) if quick else None


def _beats(challenger: Evidence, holder: Evidence, data: TrainingSet) -> bool:
    """Better by the job's metric, and clearly so row by row."""
    held, table = data.take(holder.positions), data.table
    new, old = (
        loss(table.metric, held.y, evidence.decision, held.weights, table.positive)
        for evidence in (challenger, holder)
    )
    gains = (_row_losses(holder, held) - _row_losses(challenger, held)) * held.weights
    return new < old and gains.mean() > STANDARD_ERRORS * gains.std() / np.sqrt(len(gains))


def _row_losses(evidence: Evidence, held: TrainingSet) -> Vector:
    outputs = evidence.decision.outputs
    if held.classifies:
        return -np.log(outputs[np.arange(len(held)), held.labels] + 1e-9)
    return (outputs[:, 0] - held.y) ** 2
