"""Stacking (Wolpert, 1992): a meta-learner predicts the target from its members' predictions.

1. Split the rows into folds.
2. Fit each member on each fold, and predict the rows that the fold held out.
3. Fit the meta-learner on those out-of-fold predictions.
4. To predict, give the meta-learner the outputs of the members, refitted on all rows.
   With `refit` off, each member is the average of its fold models instead.
"""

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
from tutti.training.ensembles.cross_fitting import Combiner, cross_fit
from tutti.training.ensembles.members import (
    NO_FOLDS_NOTE,
    FittedMember,
    ensemble_result,
    fit_members,
)
from tutti.training.fit import fit
from tutti.training.validation.cv_plan import CvPlan

MEMBERS_TIME_SHARE = 0.8
# When the stack is scored too, the meta-learner is fitted again for each fold.
SCORED_META_TIME_SHARE = 0.25


def fit_stacking(spec: Stacking, data: TrainingSet, context: FitContext) -> Fitted:
    """Fit the members on shared folds, and then the meta-learner on what they predicted."""
    cv = CvPlan.for_members(spec, data, context.seed)
    members_context = context.with_time_share(MEMBERS_TIME_SHARE)
    members = fit_members(spec.members, cv, members_context, refit=spec.refit)
    return stack_members(spec, cv, members, context)


def stack_members(
    spec: Stacking, cv: CvPlan, members: Sequence[FittedMember], context: FitContext
) -> Fitted:
    """Fit the meta-learner on members that are fitted already, and return the whole stack."""
    nodes, names = tuple(m.node for m in members), tuple(m.name for m in members)
    if not cv.folds:
        average = VotingEnsemble(np.ones(len(nodes)), "average", nodes, names)
        return ensemble_result(average, spec, members, notes=(NO_FOLDS_NOTE,))

    meta_data = _meta_training_set(spec, cv, members, np.arange(len(cv.held_out)))
    time_share = SCORED_META_TIME_SHARE if context.wants_out_of_fold else 1.0
    meta = fit(
        spec.meta, meta_data, context.without_executor(context.threads).with_time_share(time_share)
    )
    stack = StackingEnsemble(nodes, names, _passthrough(spec, cv.data), meta.node)

    if meta.truncated or isinstance(spec.meta, Auto):
        spec = spec.model_copy(update={"meta": meta.spec})
    fitted = ensemble_result(stack, spec, members, notes=meta.notes, truncated=meta.truncated)
    if not context.wants_out_of_fold:
        return fitted
    fit_combiner = partial(fit_stack_combiner, spec, cv, members, context)
    return replace(fitted, out_of_fold=cross_fit(cv, members, fit_combiner, context))


def fit_stack_combiner(
    spec: Stacking, cv: CvPlan, members: Sequence[FittedMember], context: FitContext, at: Indices
) -> Combiner:
    """Fit a meta-learner on only the rows `cv.held_out[at]`, so that the others can score it."""
    meta = fit(
        spec.meta, _meta_training_set(spec, cv, members, at), context.without_executor(1)
    ).node
    names, passthrough = tuple(m.name for m in members), _passthrough(spec, cv.data)
    return lambda nodes: StackingEnsemble(tuple(nodes), names, passthrough, meta)


def _meta_training_set(
    spec: Stacking, cv: CvPlan, members: Sequence[FittedMember], at: Indices
) -> TrainingSet:
    """Return the rows `cv.held_out[at]`, with the members' out-of-fold predictions as features."""
    data = cv.held_out_data.take(at)
    table, passthrough = data.table, _passthrough(spec, data)
    predictions = [member.out_of_fold.outputs[at] for member in members]
    features = [
        Feature(f"{member.name}[{output}]", member.name)
        for member in members
        for output in range(features_per_member(table.outputs))
    ]
    meta_table = replace(
        table,
        x=meta_features(predictions, table.x[np.ix_(data.rows, passthrough)]),
        y=data.y,
        features=(*features, *(table.features[column] for column in passthrough)),
        groups=None if table.groups is None else table.groups[data.rows],
        times=None if table.times is None else table.times[data.rows],
        copies=None if table.copies is None else table.copies[data.rows],
        external={},
    )
    return replace(TrainingSet.whole(meta_table), weights=data.weights)


def _passthrough(spec: Stacking, data: TrainingSet) -> Indices:
    """Return the original features that the meta-learner reads too: all of them, or none."""
    return data.columns if spec.passthrough else data.columns[:0]
