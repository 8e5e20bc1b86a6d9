"""Fit a job's spec, with predictions for rows that fitted nothing, in the cheapest honest way."""

import time
from dataclasses import replace

import numpy as np

from tutti.arrays import Indices
from tutti.plan.validation import DEFAULT_FOLDS, Scheme
from tutti.runtime.node import Decision, Node
from tutti.spec.ensembles import Auto, LearnedTeam, Spec, Stacking, Team
from tutti.spec.training import Validation
from tutti.training.evidence import Evidence, Witness
from tutti.training.fit import Trial, fit, run_while_time_lasts
from tutti.training.out_of_bag import Bagged, bags_can_score, fit_out_of_bag
from tutti.training.sample import Fitted, Sample
from tutti.training.schedule import Schedule
from tutti.training.splits import Fold


def fit_and_validate(spec: Spec, sample: Sample, validation: Validation) -> Fitted:
    if validation.method == "none" or sample.problem.task == "anomaly":
        return fit(spec, sample)
    scheme = sample.problem.scheme
    schedule = Schedule.of(spec, sample, scheme)
    if not schedule.folds:
        return fit(spec, sample)
    if isinstance(spec, Stacking) and Schedule.of_team(spec, sample).gives_targets_away:
        inner = min(spec.folds or scheme.folds, DEFAULT_FOLDS)
        return _on_folds(spec, schedule, stand_in=spec.model_copy(update={"folds": inner}))
    if _holds_rows_out_itself(spec, scheme):
        fitted = fit(spec, replace(sample, wants_evidence=True))
        return replace(fitted, evidence=fitted.evidence and _by_fold(fitted.evidence, schedule))
    if not scheme.chosen and isinstance(spec, Bagged) and bags_can_score(spec, sample):
        return fit_out_of_bag(spec, schedule)
    return _on_folds(spec, schedule, stand_in=spec)


def _holds_rows_out_itself(spec: Spec, scheme: Scheme) -> bool:
    if isinstance(spec, LearnedTeam):
        return not scheme.chosen or (spec.folds is None and spec.holdout is None)
    return isinstance(spec, Auto)


def _on_folds(spec: Spec, planned: Schedule, stand_in: Spec) -> Fitted:
    """Fit `spec` on all rows, and `stand_in` on each fold. A deadline may leave rows unscored."""
    sample = planned.sample
    turns = [_asking_order(fold, sample) for fold in planned.folds]
    trials = [Trial(spec, sample.part())] + [
        Trial(stand_in, sample.take(fold.train), sample.rows[asked])
        for fold, asked in zip(planned.folds, turns, strict=True)
    ]
    whole, *outcomes = run_while_time_lasts(trials, sample, least=2)

    witnesses, answers = [], []
    for outcome, fold, asked in zip(outcomes, planned.folds, turns, strict=False):
        assert outcome.answers is not None
        order = np.argsort(asked[: len(outcome.answers.labels)])
        witnesses.append(Witness(outcome.fitted.node, fold.train, asked[order]))
        answers.append(outcome.answers.take(order))
    done = Schedule(sample, tuple(Fold(witness.train, witness.test) for witness in witnesses))
    answering = sum(outcome.answering for outcome in outcomes)
    hurried = time.time() + answering > sample.deadline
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


def _asking_order(fold: Fold, sample: Sample) -> Indices:
    """Shuffled under a deadline, so that the rows answered in time are a fair draw."""
    if np.isinf(sample.deadline):
        return fold.test
    return np.random.default_rng(sample.seed).permutation(fold.test)


def _polled(root: Node, witnesses: list[Witness], schedule: Schedule) -> tuple[Decision, ...]:
    """Each member's held-out answers; none if some fold ended with another team."""
    assert root.panel is not None
    names, polls = root.panel.member_names, []
    for witness in witnesses:
        panel = witness.node.panel
        if not isinstance(panel, type(root.panel)) or panel.member_names != names:
            return ()
        polls.append(panel.poll(schedule.sample.take(witness.test).full_x))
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
