"""Blending: a weighted average, with weights chosen greedily on out-of-fold predictions."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from tutti.arrays import Indices, Vector
from tutti.model.ensembles.voting import ProductEnsemble, VotingEnsemble
from tutti.model.node import Node
from tutti.spec.ensembles import Blending
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.ensembles.cross_fitting import Combiner, cross_fit
from tutti.training.ensembles.greedy_selection import BlendCandidates, select_weights
from tutti.training.ensembles.members import FittedMember, cut_short, fit_members, notes_of
from tutti.training.postprocess.calibration import fit_temperature
from tutti.training.validation.cv_plan import CvPlan

MEMBERS_SHARE_OF_TIME = 0.95
UNSPLIT = "Too few rows could be held out to weigh the members, so they count equally."


def fit_blending(spec: Blending, data: TrainingSet, context: FitContext) -> Fitted:
    members_context = context.with_time_share(MEMBERS_SHARE_OF_TIME)
    schedule = CvPlan.for_members(spec, data, context.seed)
    members = fit_members(spec.members, schedule, members_context, refit=spec.refit)
    return blend_members(spec, schedule, members, context)


def blend_members(
    spec: Blending, schedule: CvPlan, members: Sequence[FittedMember], context: FitContext
) -> Fitted:
    notes, evidence = notes_of(members, len(spec.members)), None
    nodes = [member.node for member in members]
    if schedule.folds:
        learn = partial(learn_blend, spec, schedule, members)
        node = learn(np.arange(len(schedule.held_out)))(nodes)
        evidence = (
            cross_fit(schedule, members, learn, context) if context.wants_out_of_fold else None
        )
    else:
        node, notes = (
            _vote(spec, members, np.ones(len(nodes)) / len(nodes), nodes),
            (*notes, UNSPLIT),
        )
    resolved = spec.model_copy(update={"members": [member.spec for member in members]})
    return Fitted(
        node, resolved, cut_short(members, len(spec.members)), notes, out_of_fold=evidence
    )


def learn_blend(
    spec: Blending, schedule: CvPlan, members: Sequence[FittedMember], places: Indices
) -> Combiner:
    candidates = BlendCandidates.of(spec, schedule, members, places)
    return blend_combiner(spec, members, candidates, select_weights(candidates))


def blend_combiner(
    spec: Blending, members: Sequence[FittedMember], candidates: BlendCandidates, weights: Vector
) -> Combiner:
    vote = partial(_vote, spec, members, weights)
    held = candidates.data
    if not (
        spec.calibrate and (spec.pooling, spec.combine) == ("mean", "average") and held.classifies
    ):
        return vote
    calibrated = fit_temperature(candidates.blended(weights), held.labels, held.weights)
    return lambda nodes: calibrated(vote(nodes))


def _vote(
    spec: Blending, members: Sequence[FittedMember], weights: Vector, nodes: Sequence[Node]
) -> Node:
    pool = ProductEnsemble if spec.pooling == "product" else VotingEnsemble
    return pool(weights, spec.combine, tuple(nodes), tuple(member.name for member in members))
