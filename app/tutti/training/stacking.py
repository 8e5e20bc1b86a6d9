"""Stacking: a meta-learner learns the target from the members' out-of-fold predictions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tutti.arrays import Indices
from tutti.encoding.feature import Feature
from tutti.runtime.committee import Vote
from tutti.runtime.stack import Stack, meta_input, meta_width
from tutti.spec.ensembles import Auto, Stacking
from tutti.training.blending import UNSPLIT
from tutti.training.cross_fitting import Assemble, cross_fit
from tutti.training.fit import fit
from tutti.training.members import Member, cut_short, fit_members, notes_of
from tutti.training.sample import Fitted, Sample
from tutti.training.schedule import Schedule

MEMBERS_SHARE_OF_TIME = 0.8


def fit_stacking(spec: Stacking, sample: Sample) -> Fitted:
    schedule = Schedule.of_team(spec, sample.within(MEMBERS_SHARE_OF_TIME))
    members = fit_members(spec.members, schedule, refit=spec.refit)
    return stack(spec, replace(schedule, sample=sample), members)


def stack(spec: Stacking, schedule: Schedule, members: Sequence[Member]) -> Fitted:
    sample = schedule.sample
    nodes, names = tuple(m.node for m in members), tuple(m.name for m in members)
    notes, truncated = notes_of(members, len(spec.members)), cut_short(members, len(spec.members))
    spec = spec.model_copy(update={"members": [member.spec for member in members]})
    if not schedule.folds:
        vote = Vote(np.ones(len(nodes)), "average", nodes, names)
        return Fitted(vote, spec, truncated, (*notes, UNSPLIT))

    everywhere = np.arange(len(schedule.held))
    level = _next_level(spec, schedule, members, everywhere)
    meta = fit(spec.meta, level.within(0.25 if sample.wants_evidence else 1.0))
    if meta.truncated or isinstance(spec.meta, Auto):
        spec = spec.model_copy(update={"meta": meta.spec})
    learn = partial(learn_stack, spec, schedule, members)
    return Fitted(
        Stack(nodes, names, _passed_through(spec, sample), meta.node),
        spec,
        truncated or meta.truncated,
        (*notes, *meta.notes),
        evidence=cross_fit(schedule, members, learn) if sample.wants_evidence else None,
    )


def learn_stack(
    spec: Stacking, schedule: Schedule, members: Sequence[Member], places: Indices
) -> Assemble:
    meta = fit(spec.meta, replace(_next_level(spec, schedule, members, places), threads=1)).node
    names, passthrough = tuple(m.name for m in members), _passed_through(spec, schedule.sample)
    return lambda nodes: Stack(tuple(nodes), names, passthrough, meta)


def _passed_through(spec: Stacking, sample: Sample) -> Indices:
    return sample.columns if spec.passthrough else sample.columns[:0]


def _next_level(
    spec: Stacking, schedule: Schedule, members: Sequence[Member], places: Indices
) -> Sample:
    """Some of the held-out rows, with the members' predictions as their features."""
    held = schedule.held_sample.take(places)
    below, passthrough = held.problem, _passed_through(spec, held)
    predictions = [member.held_out.outputs[places] for member in members]
    told = [
        Feature(f"{member.name}[{output}]", member.name)
        for member in members
        for output in range(meta_width(below.outputs))
    ]
    problem = replace(
        below,
        x=meta_input(predictions, below.x[np.ix_(held.rows, passthrough)]),
        y=held.y,
        features=(*told, *(below.features[column] for column in passthrough)),
        groups=None if below.groups is None else below.groups[held.rows],
        times=None if below.times is None else below.times[held.rows],
        borrowed={},
    )
    whole = Sample.whole(problem, held.seed, held.threads)
    return replace(whole, weights=held.weights, deadline=held.deadline)
