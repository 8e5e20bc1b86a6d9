"""Turns the leaderboard into an ordinary blend or stack of the chosen members.

Its scores are those of the whole procedure: the choice of members is cross-fitted with the rest.
"""

import math
import time
from dataclasses import replace

import numpy as np

from tutti.arrays import Indices, Vector
from tutti.metrics.row_losses import log_losses, squared_errors
from tutti.model.latency import latency_us
from tutti.planning.validation import DEFAULT_FOLDS
from tutti.spec.ensembles import LearnedEnsemble, Stacking
from tutti.spec.learners import Linear
from tutti.training.auto.leaderboard import Leaderboard
from tutti.training.auto.suitability import suited
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.core.out_of_fold import OutOfFold
from tutti.training.ensembles.blending import blend_combiner, blend_members
from tutti.training.ensembles.cross_fitting import Combiner, cross_fit
from tutti.training.ensembles.members import FittedMember
from tutti.training.ensembles.stacking import fit_stack_combiner, stack_members

LATENCY_ATTEMPTS = 6
MAX_TIGHTENING = 0.8
"""The least that one attempt leaves of the last one's latency, since timings wander."""
META = Linear(C=0.1, max_iter=100)
STANDARD_ERRORS = 1.5
"""How clearly a stack must win to be worth its further parameters."""


def finalize(board: Leaderboard, slowdown: float) -> Fitted:
    """Return the best blend, or a stack where there is time to try one and it is clearly better.

    `slowdown` is how much slower this machine is than the cost model's.
    """
    context = board.context
    fitted, chosen = _blend_within_latency(board)
    # The chosen come first, so that a fold's first members are the published ones.
    board.members.sort(key=lambda member: member not in chosen)
    blended = cross_fit(
        board.cv,
        board.members,
        lambda at: blend_combiner(board.template, board.members, *board.select(at)),
        context,
    )
    out_of_fold = blended
    in_time = _stack_seconds(board, chosen) * slowdown < context.deadline - time.time()
    if blended is not None and in_time and not board.cv.leaks_target:
        fitted, out_of_fold = _stack_if_better(board, chosen, blended) or (fitted, blended)
    out_of_fold = out_of_fold and replace(out_of_fold, members=out_of_fold.members[: len(chosen)])
    return replace(fitted, out_of_fold=out_of_fold if context.wants_out_of_fold else None)


def _blend_within_latency(board: Leaderboard) -> tuple[Fitted, list[FittedMember]]:
    """Return the blend and its members, tightening the budget until it is measured to be in it.

    That is for a bound that was asked for. The default is not worth a member lost to a slow timing.
    """
    data, bound = board.cv.data, board.bounds.asked_us or math.inf
    for _ in range(LATENCY_ATTEMPTS):
        chosen = [board.members[index] for index in board.selected(board.all_rows)]
        spec = board.template.model_copy(update={"members": [member.spec for member in chosen]})
        fitted = blend_members(spec, board.cv, chosen, board.context.child())
        measured = latency_us(fitted.node, data.table.x)
        if measured <= bound:
            break
        own = sum(board.costs[member.name].latency_us for member in chosen)
        tighter = max(MAX_TIGHTENING * own, own - (measured - bound))
        board.budget = board.budget._replace(latency_us=tighter)
    if measured > bound:
        slow = f"No ensemble predicts in {bound:g} microseconds; this takes {measured:.0f}."
        fitted = replace(fitted, notes=(*fitted.notes, slow))
    return fitted, chosen


def _stack_seconds(board: Leaderboard, chosen: list[FittedMember]) -> float:
    """Return what trying a stack would take on the cost model's machine."""
    cv = board.cv
    outputs = cv.data.table.outputs
    one = len(cv.held_out) * len(chosen) * outputs * (1 + outputs / 4) * 2e-7 + 0.01
    cross_fits = max(DEFAULT_FOLDS, len(cv.folds))
    return one * (2 + cross_fits / board.context.threads) + board.finalize_seconds


def _stack_if_better(
    board: Leaderboard, chosen: list[FittedMember], blended: OutOfFold
) -> tuple[Fitted, OutOfFold] | None:
    """Return a stack and its out-of-fold predictions, if it beats the blend within the bound."""
    cv, context = board.cv, board.context.child(deadline=np.inf)
    shared = {name: getattr(board.template, name) for name in LearnedEnsemble.model_fields}
    spec = Stacking.model_validate(shared | {"members": [m.spec for m in chosen], "meta": META})
    if suited(spec, cv.data.table) is None:
        return None

    def learn(rows: Indices) -> Combiner:
        selected = board.selected(rows)
        members = [board.members[index] for index in selected]
        combine = fit_stack_combiner(spec, cv, members, context, rows)
        return lambda nodes: combine([nodes[index] for index in selected])

    stacked = cross_fit(cv, board.members, learn, context)
    if stacked is None or not _beats(stacked, blended, cv.data):
        return None
    fitted = stack_members(spec, cv, chosen, context)
    quick = latency_us(fitted.node, cv.data.table.x) <= board.bounds.total(board.shared).latency_us
    return (fitted, stacked) if quick else None


def _beats(challenger: OutOfFold, incumbent: OutOfFold, data: TrainingSet) -> bool:
    """Return whether `challenger` is better by the job's metric, and by a paired test on rows."""
    held = data.take(incumbent.positions)
    new, old = held.loss(challenger.predictions), held.loss(incumbent.predictions)
    gains = (_row_losses(incumbent, held) - _row_losses(challenger, held)) * held.weights
    return new < old and gains.mean() > STANDARD_ERRORS * gains.std() / np.sqrt(len(gains))


def _row_losses(out_of_fold: OutOfFold, held: TrainingSet) -> Vector:
    outputs = out_of_fold.predictions.outputs
    if held.classifies:
        return log_losses(outputs, held.labels, 1e-9)
    return squared_errors(outputs, held.y)
