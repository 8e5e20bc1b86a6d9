"""Blending: a weighted average, with weights chosen greedily on out-of-fold predictions."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from tutti.arrays import Indices, Vector
from tutti.runtime.committee import Vote
from tutti.runtime.node import Node
from tutti.runtime.product import Product
from tutti.spec.ensembles import Blending
from tutti.training.calibration import temper
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.cross_fitting import Assemble, cross_fit
from tutti.training.members import Member, cut_short, fit_members, notes_of
from tutti.training.schedule import Schedule
from tutti.training.selection import Candidates, select

MEMBERS_SHARE_OF_TIME = 0.95
UNSPLIT = "Too few rows could be held out to weigh the members, so they count equally."


def fit_blending(spec: Blending, data: TrainingSet, context: FitContext) -> Fitted:
    members_context = context.with_time_share(MEMBERS_SHARE_OF_TIME)
    schedule = Schedule.of_team(spec, data, context.seed)
    members = fit_members(spec.members, schedule, members_context, refit=spec.refit)
    return blend(spec, schedule, members, context)


def blend(
    spec: Blending, schedule: Schedule, members: Sequence[Member], context: FitContext
) -> Fitted:
    notes, evidence = notes_of(members, len(spec.members)), None
    nodes = [member.node for member in members]
    if schedule.folds:
        learn = partial(learn_blend, spec, schedule, members)
        node = learn(np.arange(len(schedule.held)))(nodes)
        evidence = (
            cross_fit(schedule, members, learn, context) if context.wants_out_of_fold else None
        )
    else:
        node, notes = (
            _vote(spec, members, np.ones(len(nodes)) / len(nodes), nodes),
            (*notes, UNSPLIT),
        )
    resolved = spec.model_copy(update={"members": [member.spec for member in members]})
    return Fitted(node, resolved, cut_short(members, len(spec.members)), notes, evidence=evidence)


def learn_blend(
    spec: Blending, schedule: Schedule, members: Sequence[Member], places: Indices
) -> Assemble:
    candidates = Candidates.of(spec, schedule, members, places)
    return assembler(spec, members, candidates, select(candidates))


def assembler(
    spec: Blending, members: Sequence[Member], candidates: Candidates, weights: Vector
) -> Assemble:
    vote = partial(_vote, spec, members, weights)
    held = candidates.data
    if not (
        spec.calibrate and (spec.pooling, spec.combine) == ("mean", "average") and held.classifies
    ):
        return vote
    calibrated = temper(candidates.mixed(weights), held.labels, held.weights)
    return lambda nodes: calibrated(vote(nodes))


def _vote(
    spec: Blending, members: Sequence[Member], weights: Vector, nodes: Sequence[Node]
) -> Node:
    pool = Product if spec.pooling == "product" else Vote
    return pool(weights, spec.combine, tuple(nodes), tuple(member.name for member in members))
