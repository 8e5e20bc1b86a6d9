"""Choose how a job's spec is validated: the cheapest way that gives unbiased scores."""

import time
from dataclasses import replace

import numpy as np

from tutti.arrays import Indices
from tutti.model.node import Decision, Node
from tutti.planning.validation import DEFAULT_FOLDS, ValidationScheme
from tutti.schemas.training import Validation
from tutti.spec.ensembles import Auto, HeterogeneousEnsemble, LearnedEnsemble, Spec, Stacking
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.core.out_of_fold import FoldModel, OutOfFold
from tutti.training.fit import fit
from tutti.training.parallel import FitTask, run_fits_until_deadline
from tutti.training.validation.cv_plan import CvPlan
from tutti.training.validation.out_of_bag import Bagged, can_score_out_of_bag, fit_out_of_bag
from tutti.training.validation.splits import Fold


def fit_and_validate(
    spec: Spec, data: TrainingSet, context: FitContext, validation: Validation
) -> Fitted:
    """Fit `spec` on all rows, with out-of-fold predictions unless none can be made.

    Blends, stacks and searches reuse the folds of their members. Bagged ensembles use their
    out-of-bag rows. All else is fitted again on each fold.
    """
    if validation.method == "none" or data.table.task == "anomaly":
        return fit(spec, data, context)
    scheme = data.table.scheme
    cv = CvPlan.of(spec, data, scheme, context.seed)
    if not cv.folds:
        return fit(spec, data, context)
    if isinstance(spec, Stacking) and CvPlan.for_members(spec, data, context.seed).leaks_target:
        # Nested cross-validation: the whole stack is fitted again within each fold.
        inner = min(spec.folds or scheme.folds, DEFAULT_FOLDS)
        return _cross_validate(spec, cv, context, spec.model_copy(update={"folds": inner}))
    if _holds_rows_out_itself(spec, scheme):
        fitted = fit(spec, data, replace(context, wants_out_of_fold=True))
        own = fitted.out_of_fold
        return replace(fitted, out_of_fold=own and _align_to_folds(own, cv))
    if isinstance(spec, Bagged) and can_score_out_of_bag(spec, data, context):
        return fit_out_of_bag(spec, cv, context)
    return _cross_validate(spec, cv, context, spec)


def _holds_rows_out_itself(spec: Spec, scheme: ValidationScheme) -> bool:
    if isinstance(spec, LearnedEnsemble):
        return not scheme.explicit or (spec.folds is None and spec.holdout is None)
    return isinstance(spec, Auto)


def _cross_validate(spec: Spec, planned: CvPlan, context: FitContext, fold_spec: Spec) -> Fitted:
    """Fit `spec` on all rows, and `fold_spec` on each fold. A deadline may leave rows unscored."""
    data = planned.data
    test_orders = [_test_order(fold, context) for fold in planned.folds]
    tasks = [FitTask(spec, data, context.child())] + [
        FitTask(fold_spec, data.take(fold.train), context.child(), data.rows[test])
        for fold, test in zip(planned.folds, test_orders, strict=True)
    ]
    final, *results = run_fits_until_deadline(tasks, context, at_least=2)

    fold_models, predictions = [], []
    for result, fold, test in zip(results, planned.folds, test_orders, strict=False):
        assert result.predictions is not None
        order = np.argsort(test[: len(result.predictions.labels)])
        fold_models.append(FoldModel(result.fitted.node, fold.train, test[order]))
        predictions.append(result.predictions.take(order))
    scored = CvPlan(
        data, context.seed, tuple(Fold(model.train, model.test) for model in fold_models)
    )
    predict_seconds = sum(result.predict_seconds for result in results)
    short_of_time = time.time() + predict_seconds > context.deadline
    by_member = isinstance(spec, HeterogeneousEnsemble) and not short_of_time
    members = _member_predictions(final.fitted.node, fold_models, scored) if by_member else ()
    out_of_fold = OutOfFold(
        scored.held_out,
        scored.merge_folds(predictions),
        scored.fold_ids,
        tuple(fold_models),
        members,
        short_of_time,
    )
    fitted = replace(final.fitted, out_of_fold=out_of_fold)
    if len(scored.held_out) == len(planned.held_out):
        return fitted
    note = (
        f"The time limit left room to score {len(scored.held_out):,} of {len(planned.held_out):,} "
        f"held-out rows, in {len(scored.folds)} of {len(planned.folds)} folds."
    )
    return replace(fitted, truncated=True, notes=(*fitted.notes, note))


def _test_order(fold: Fold, context: FitContext) -> Indices:
    """Shuffle the test rows under a deadline, so that those predicted in time are a fair draw."""
    if np.isinf(context.deadline):
        return fold.test
    return np.random.default_rng(context.seed).permutation(fold.test)


def _member_predictions(
    root: Node, fold_models: list[FoldModel], cv: CvPlan
) -> tuple[Decision, ...]:
    """Return each member's out-of-fold predictions; none if a fold ended with other members."""
    assert root.ensemble is not None
    names, predicted = root.ensemble.member_names, []
    for model in fold_models:
        ensemble = model.node.ensemble
        if not isinstance(ensemble, type(root.ensemble)) or ensemble.member_names != names:
            return ()
        predicted.append(ensemble.predict_members(cv.data.take(model.test).full_x))
    by_member = (
        [Decision(p.outputs[at], p.labels[at]) for p in predicted] for at in range(len(names))
    )
    return tuple(map(cv.merge_folds, by_member))


def _align_to_folds(out_of_fold: OutOfFold, cv: CvPlan) -> OutOfFold | None:
    """Keep the predictions for rows that `cv` holds out, and give them `cv`'s fold ids."""
    if len(cv.folds) == 1:
        return replace(out_of_fold, folds=np.zeros_like(out_of_fold.folds))
    _, kept, at = np.intersect1d(out_of_fold.positions, cv.held_out, return_indices=True)
    if not len(kept):
        return None
    return replace(out_of_fold.take(kept), folds=cv.fold_ids[at])
