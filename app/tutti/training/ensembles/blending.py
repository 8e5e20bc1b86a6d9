"""Blending: a weighted average, with weights chosen greedily on out-of-fold predictions."""

from collections.abc import Sequence
from dataclasses import replace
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
from tutti.training.ensembles.members import (
    NO_FOLDS_NOTE,
    FittedMember,
    ensemble_result,
    fit_members,
)
from tutti.training.postprocess.calibration import fit_temperature
from tutti.training.validation.cv_plan import CvPlan

MEMBERS_TIME_SHARE = 0.95


def fit_blending(spec: Blending, data: TrainingSet, context: FitContext) -> Fitted:
    """Fit the members on shared folds, and then choose their weights."""
    cv = CvPlan.for_members(spec, data, context.seed)
    members_context = context.with_time_share(MEMBERS_TIME_SHARE)
    members = fit_members(spec.members, cv, members_context, refit=spec.refit)
    return blend_members(spec, cv, members, context)


def blend_members(
    spec: Blending, cv: CvPlan, members: Sequence[FittedMember], context: FitContext
) -> Fitted:
    """Choose weights for members that are fitted already, and return the whole blend."""
    nodes = [member.node for member in members]
    if not cv.folds:
        average = _pool(spec, members, np.ones(len(nodes)) / len(nodes), nodes)
        return ensemble_result(average, spec, members, notes=(NO_FOLDS_NOTE,))

    def fit_combiner(at: Indices) -> Combiner:
        candidates = BlendCandidates.of(spec, cv, members, at)
        return blend_combiner(spec, members, candidates, select_weights(candidates))

    combine = fit_combiner(np.arange(len(cv.held_out)))
    fitted = ensemble_result(combine(nodes), spec, members)
    if not context.wants_out_of_fold:
        return fitted
    return replace(fitted, out_of_fold=cross_fit(cv, members, fit_combiner, context))


def blend_combiner(
    spec: Blending, members: Sequence[FittedMember], candidates: BlendCandidates, weights: Vector
) -> Combiner:
    """Return the combiner with these weights, and with a fitted temperature if the spec asks."""
    pool, data = partial(_pool, spec, members, weights), candidates.data
    if not (spec.calibrate and data.classifies) or (spec.pooling, spec.combine) != (
        "mean",
        "average",
    ):
        return pool
    calibrate = fit_temperature(candidates.blended(weights), data)
    return lambda nodes: calibrate(pool(nodes))


def _pool(
    spec: Blending, members: Sequence[FittedMember], weights: Vector, nodes: Sequence[Node]
) -> Node:
    ensemble = ProductEnsemble if spec.pooling == "product" else VotingEnsemble
    return ensemble(weights, spec.combine, tuple(nodes), tuple(member.name for member in members))
