"""Stacking: a meta-learner learns the target from the members' out-of-fold predictions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tutti.arrays import Indices
from tutti.data.encoding.feature import Feature
from tutti.model.ensembles.stacking import StackingEnsemble, features_per_member, meta_features
from tutti.model.ensembles.voting import VotingEnsemble
from tutti.spec.ensembles import Auto, Stacking
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.ensembles.blending import UNSPLIT
from tutti.training.ensembles.cross_fitting import Combiner, cross_fit
from tutti.training.ensembles.members import FittedMember, cut_short, fit_members, notes_of
from tutti.training.fit import fit
from tutti.training.validation.cv_plan import CvPlan

MEMBERS_SHARE_OF_TIME = 0.8


def fit_stacking(spec: Stacking, data: TrainingSet, context: FitContext) -> Fitted:
    members_context = context.with_time_share(MEMBERS_SHARE_OF_TIME)
    schedule = CvPlan.for_members(spec, data, context.seed)
    members = fit_members(spec.members, schedule, members_context, refit=spec.refit)
    return stack_members(spec, schedule, members, context)


def stack_members(
    spec: Stacking, schedule: CvPlan, members: Sequence[FittedMember], context: FitContext
) -> Fitted:
    data = schedule.data
    nodes, names = tuple(m.node for m in members), tuple(m.name for m in members)
    notes, truncated = notes_of(members, len(spec.members)), cut_short(members, len(spec.members))
    spec = spec.model_copy(update={"members": [member.spec for member in members]})
    if not schedule.folds:
        vote = VotingEnsemble(np.ones(len(nodes)), "average", nodes, names)
        return Fitted(vote, spec, truncated, (*notes, UNSPLIT))

    everywhere = np.arange(len(schedule.held_out))
    level = _next_level(spec, schedule, members, everywhere)
    share = 0.25 if context.wants_out_of_fold else 1.0
    meta = fit(spec.meta, level, context.detached(context.threads).with_time_share(share))
    if meta.truncated or isinstance(spec.meta, Auto):
        spec = spec.model_copy(update={"meta": meta.spec})
    learn = partial(fit_stack_combiner, spec, schedule, members, context)
    return Fitted(
        StackingEnsemble(nodes, names, _passed_through(spec, data), meta.node),
        spec,
        truncated or meta.truncated,
        (*notes, *meta.notes),
        out_of_fold=cross_fit(schedule, members, learn, context)
        if context.wants_out_of_fold
        else None,
    )


def fit_stack_combiner(
    spec: Stacking,
    schedule: CvPlan,
    members: Sequence[FittedMember],
    context: FitContext,
    places: Indices,
) -> Combiner:
    meta = fit(spec.meta, _next_level(spec, schedule, members, places), context.detached(1)).node
    names, passthrough = tuple(m.name for m in members), _passed_through(spec, schedule.data)
    return lambda nodes: StackingEnsemble(tuple(nodes), names, passthrough, meta)


def _passed_through(spec: Stacking, data: TrainingSet) -> Indices:
    return data.columns if spec.passthrough else data.columns[:0]


def _next_level(
    spec: Stacking, schedule: CvPlan, members: Sequence[FittedMember], places: Indices
) -> TrainingSet:
    """Some of the held-out rows, with the members' predictions as their features."""
    held = schedule.held_out_data.take(places)
    below, passthrough = held.table, _passed_through(spec, held)
    predictions = [member.out_of_fold.outputs[places] for member in members]
    told = [
        Feature(f"{member.name}[{output}]", member.name)
        for member in members
        for output in range(features_per_member(below.outputs))
    ]
    table = replace(
        below,
        x=meta_features(predictions, below.x[np.ix_(held.rows, passthrough)]),
        y=held.y,
        features=(*told, *(below.features[column] for column in passthrough)),
        groups=None if below.groups is None else below.groups[held.rows],
        times=None if below.times is None else below.times[held.rows],
        external={},
    )
    return replace(TrainingSet.whole(table), weights=held.weights)
