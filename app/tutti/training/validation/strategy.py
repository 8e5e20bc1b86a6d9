"""Fit a job's spec, with predictions for rows that fitted nothing, in the cheapest honest way."""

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
    if validation.method == "none" or data.table.task == "anomaly":
        return fit(spec, data, context)
    scheme = data.table.scheme
    schedule = CvPlan.of(spec, data, scheme, context.seed)
    if not schedule.folds:
        return fit(spec, data, context)
    if isinstance(spec, Stacking) and CvPlan.for_members(spec, data, context.seed).leaks_target:
        inner = min(spec.folds or scheme.folds, DEFAULT_FOLDS)
        return _on_folds(spec, schedule, context, stand_in=spec.model_copy(update={"folds": inner}))
    if _holds_rows_out_itself(spec, scheme):
        fitted = fit(spec, data, replace(context, wants_out_of_fold=True))
        return replace(
            fitted, out_of_fold=fitted.out_of_fold and _by_fold(fitted.out_of_fold, schedule)
        )
    if (
        not scheme.explicit
        and isinstance(spec, Bagged)
        and can_score_out_of_bag(spec, data, context)
    ):
        return fit_out_of_bag(spec, schedule, context)
    return _on_folds(spec, schedule, context, stand_in=spec)


def _holds_rows_out_itself(spec: Spec, scheme: ValidationScheme) -> bool:
    if isinstance(spec, LearnedEnsemble):
        return not scheme.explicit or (spec.folds is None and spec.holdout is None)
    return isinstance(spec, Auto)


def _on_folds(spec: Spec, planned: CvPlan, context: FitContext, stand_in: Spec) -> Fitted:
    """Fit `spec` on all rows, and `stand_in` on each fold. A deadline may leave rows unscored."""
    data = planned.data
    turns = [_asking_order(fold, context) for fold in planned.folds]
    tasks = [FitTask(spec, data, context.child())] + [
        FitTask(stand_in, data.take(fold.train), context.child(), data.rows[asked])
        for fold, asked in zip(planned.folds, turns, strict=True)
    ]
    whole, *results = run_fits_until_deadline(tasks, context, at_least=2)

    witnesses, answers = [], []
    for result, fold, asked in zip(results, planned.folds, turns, strict=False):
        assert result.predictions is not None
        order = np.argsort(asked[: len(result.predictions.labels)])
        witnesses.append(FoldModel(result.fitted.node, fold.train, asked[order]))
        answers.append(result.predictions.take(order))
    done = CvPlan(
        data, context.seed, tuple(Fold(witness.train, witness.test) for witness in witnesses)
    )
    answering = sum(result.predict_seconds for result in results)
    hurried = time.time() + answering > context.deadline
    polls = isinstance(spec, HeterogeneousEnsemble) and not hurried
    members = _polled(whole.fitted.node, witnesses, done) if polls else ()
    evidence = OutOfFold(
        done.held_out, done.merge_folds(answers), done.fold_ids, tuple(witnesses), members, hurried
    )
    fitted = replace(whole.fitted, out_of_fold=evidence)
    if len(done.held_out) == len(planned.held_out):
        return fitted
    note = (
        f"The time limit left room to score {len(done.held_out):,} of {len(planned.held_out):,} "
        f"held-out rows, in {len(done.folds)} of {len(planned.folds)} folds."
    )
    return replace(fitted, truncated=True, notes=(*fitted.notes, note))


def _asking_order(fold: Fold, context: FitContext) -> Indices:
    """Shuffled under a deadline, so that the rows answered in time are a fair draw."""
    if np.isinf(context.deadline):
        return fold.test
    return np.random.default_rng(context.seed).permutation(fold.test)


def _polled(root: Node, witnesses: list[FoldModel], schedule: CvPlan) -> tuple[Decision, ...]:
    """Each member's held-out answers; none if some fold ended with another team."""
    assert root.ensemble is not None
    names, polls = root.ensemble.member_names, []
    for witness in witnesses:
        panel = witness.node.ensemble
        if not isinstance(panel, type(root.ensemble)) or panel.member_names != names:
            return ()
        polls.append(panel.predict_members(schedule.data.take(witness.test).full_x))
    return tuple(
        schedule.merge_folds(
            [Decision(poll.outputs[member], poll.labels[member]) for poll in polls]
        )
        for member in range(len(names))
    )


def _by_fold(evidence: OutOfFold, schedule: CvPlan) -> OutOfFold | None:
    """Keep the rows that the job's own folds hold out, and count each in its fold."""
    if len(schedule.folds) == 1:
        return replace(evidence, folds=np.zeros_like(evidence.folds))
    _, kept, places = np.intersect1d(evidence.positions, schedule.held_out, return_indices=True)
    if not len(kept):
        return None
    return OutOfFold(
        evidence.positions[kept],
        evidence.predictions.take(kept),
        schedule.fold_ids[places],
        evidence.fold_models,
        tuple(member.take(kept) for member in evidence.members),
    )
