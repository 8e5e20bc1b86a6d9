"""Fit a job's spec, with predictions for rows that fitted nothing, in the cheapest honest way."""

import time
from dataclasses import replace

import numpy as np

from tutti.arrays import Indices
from tutti.plan.validation import DEFAULT_FOLDS, Scheme
from tutti.runtime.node import Decision, Node
from tutti.spec.ensembles import Auto, LearnedTeam, Spec, Stacking, Team
from tutti.spec.training import Validation
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.evidence import Evidence, Witness
from tutti.training.fit import fit
from tutti.training.out_of_bag import Bagged, bags_can_score, fit_out_of_bag
from tutti.training.parallel import FitTask, run_fits_until_deadline
from tutti.training.schedule import Schedule
from tutti.training.splits import Fold


def fit_and_validate(
    spec: Spec, data: TrainingSet, context: FitContext, validation: Validation
) -> Fitted:
    if validation.method == "none" or data.table.task == "anomaly":
        return fit(spec, data, context)
    scheme = data.table.scheme
    schedule = Schedule.of(spec, data, scheme, context.seed)
    if not schedule.folds:
        return fit(spec, data, context)
    if isinstance(spec, Stacking) and Schedule.of_team(spec, data, context.seed).gives_targets_away:
        inner = min(spec.folds or scheme.folds, DEFAULT_FOLDS)
        return _on_folds(spec, schedule, context, stand_in=spec.model_copy(update={"folds": inner}))
    if _holds_rows_out_itself(spec, scheme):
        fitted = fit(spec, data, replace(context, wants_out_of_fold=True))
        return replace(fitted, evidence=fitted.evidence and _by_fold(fitted.evidence, schedule))
    if not scheme.chosen and isinstance(spec, Bagged) and bags_can_score(spec, data, context):
        return fit_out_of_bag(spec, schedule, context)
    return _on_folds(spec, schedule, context, stand_in=spec)


def _holds_rows_out_itself(spec: Spec, scheme: Scheme) -> bool:
    if isinstance(spec, LearnedTeam):
        return not scheme.chosen or (spec.folds is None and spec.holdout is None)
    return isinstance(spec, Auto)


def _on_folds(spec: Spec, planned: Schedule, context: FitContext, stand_in: Spec) -> Fitted:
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
        witnesses.append(Witness(result.fitted.node, fold.train, asked[order]))
        answers.append(result.predictions.take(order))
    done = Schedule(
        data, context.seed, tuple(Fold(witness.train, witness.test) for witness in witnesses)
    )
    answering = sum(result.predict_seconds for result in results)
    hurried = time.time() + answering > context.deadline
    polls = isinstance(spec, Team) and not hurried
    members = _polled(whole.fitted.node, witnesses, done) if polls else ()
    evidence = Evidence(
        done.held, done.gather(answers), done.fold_of_held, tuple(witnesses), members, hurried
    )
    fitted = replace(whole.fitted, evidence=evidence)
    if len(done.held) == len(planned.held):
        return fitted
    note = (
        f"The time limit left room to score {len(done.held):,} of {len(planned.held):,} "
        f"held-out rows, in {len(done.folds)} of {len(planned.folds)} folds."
    )
    return replace(fitted, truncated=True, notes=(*fitted.notes, note))


def _asking_order(fold: Fold, context: FitContext) -> Indices:
    """Shuffled under a deadline, so that the rows answered in time are a fair draw."""
    if np.isinf(context.deadline):
        return fold.test
    return np.random.default_rng(context.seed).permutation(fold.test)


def _polled(root: Node, witnesses: list[Witness], schedule: Schedule) -> tuple[Decision, ...]:
    """Each member's held-out answers; none if some fold ended with another team."""
    assert root.panel is not None
    names, polls = root.panel.member_names, []
    for witness in witnesses:
        panel = witness.node.panel
        if not isinstance(panel, type(root.panel)) or panel.member_names != names:
            return ()
        polls.append(panel.poll(schedule.data.take(witness.test).full_x))
    return tuple(
        schedule.gather([Decision(poll.outputs[member], poll.labels[member]) for poll in polls])
        for member in range(len(names))
    )


def _by_fold(evidence: Evidence, schedule: Schedule) -> Evidence | None:
    """Keep the rows that the job's own folds hold out, and count each in its fold."""
    if len(schedule.folds) == 1:
        return replace(evidence, folds=np.zeros_like(evidence.folds))
    _, kept, places = np.intersect1d(evidence.positions, schedule.held, return_indices=True)
    if not len(kept):
        return None
    return Evidence(
        evidence.positions[kept],
        evidence.decision.take(kept),
        schedule.fold_of_held[places],
        evidence.witnesses,
        tuple(member.take(kept) for member in evidence.members),
    )
