"""Fit a job's spec, with predictions for rows that fitted nothing, in the cheapest honest way."""

import math
from dataclasses import replace

import numpy as np

from tutti.plan.validation import Scheme
from tutti.runtime.node import Decision
from tutti.spec.base import portion
from tutti.spec.ensembles import Auto, Bagging, LearnedTeam, Spec, Voting
from tutti.spec.training import Validation
from tutti.spec.trees import ForestParameters
from tutti.training.evidence import Evidence, Witness
from tutti.training.fit import Trial, fit, in_turns, run
from tutti.training.imbalance import is_tilted
from tutti.training.sample import Fitted, Sample
from tutti.training.schedule import Schedule

FEWEST_FOR_OUT_OF_BAG = 10


def fit_and_validate(spec: Spec, sample: Sample, validation: Validation) -> Fitted:
    if validation.method == "none" or sample.problem.task == "anomaly":
        return fit(spec, sample)
    scheme = sample.problem.scheme
    schedule = Schedule.of(spec, sample, scheme)
    if not schedule.folds:
        return fit(spec, sample)
    if _holds_rows_out_itself(spec, scheme):
        fitted = fit(spec, replace(sample, wants_evidence=True))
        return replace(fitted, evidence=fitted.evidence and _by_fold(fitted.evidence, schedule))
    if not scheme.chosen and (stretch := _out_of_bag_stretch(spec, sample)):
        return _out_of_bag(spec, schedule, stretch)
    return _on_folds(spec, schedule)


def _holds_rows_out_itself(spec: Spec, scheme: Scheme) -> bool:
    if isinstance(spec, LearnedTeam):
        return not scheme.chosen or (spec.folds is None and spec.holdout is None)
    return isinstance(spec, Auto)


def _on_folds(spec: Spec, schedule: Schedule) -> Fitted:
    sample = schedule.sample
    trials = [Trial(spec, sample.part())]
    trials += [Trial(spec, sample.take(f.train), sample.rows[f.test]) for f in schedule.folds]
    whole, *folds = run(in_turns(trials, sample), sample)
    witnesses = [
        Witness(outcome.fitted.node, fold.train, fold.test)
        for outcome, fold in zip(folds, schedule.folds, strict=True)
    ]
    answers = schedule.gather([outcome.answers for outcome in folds if outcome.answers])
    evidence = Evidence(schedule.held, answers, schedule.fold_of_held, tuple(witnesses))
    if isinstance(spec, Voting) and all(w.node.size == whole.fitted.node.size for w in witnesses):
        evidence = replace(evidence, members=_polled(witnesses, schedule))
    return replace(whole.fitted, evidence=evidence)


def _polled(witnesses: list[Witness], schedule: Schedule) -> tuple[Decision, ...]:
    polls = [
        witness.node.panel.poll(schedule.sample.take(witness.test).full_x)
        for witness in witnesses
        if witness.node.panel is not None
    ]
    return tuple(
        schedule.gather([Decision(poll.outputs[member], poll.labels[member]) for poll in polls])
        for member in range(len(polls[0].labels))
    )


def _out_of_bag_stretch(spec: Spec, sample: Sample) -> float | None:
    """How many members to grow for one to leave a given row out; None if bags cannot score."""
    problem = sample.problem
    if not isinstance(spec, ForestParameters | Bagging) or is_tilted(spec, sample):
        return None
    if not spec.bootstrap or problem.groups is not None or problem.times is not None:
        return None
    if spec.n_estimators < FEWEST_FOR_OUT_OF_BAG or not (len(sample.columns) and np.ptp(sample.y)):
        return None
    return math.exp(portion(spec.max_samples, len(sample)) / len(sample))


def _out_of_bag(spec: Spec, schedule: Schedule, stretch: float) -> Fitted:
    """Grow enough extra members that each row is judged by as many as the published ensemble has.

    Plain out-of-bag scores come from a third of the members, and so understate the ensemble.
    """
    assert isinstance(spec, ForestParameters | Bagging)
    sample, wanted = schedule.sample, spec.n_estimators
    grown = fit(spec.model_copy(update={"n_estimators": round(wanted * stretch)}), sample)
    size = min(wanted, grown.node.size)
    witness = Witness(
        grown.node, np.arange(len(sample)), schedule.held, grown.bags, grown.node.size / size
    )
    parts = sample.in_threads(
        lambda positions: witness.decide(sample.take(positions).full_x, positions),
        np.array_split(
            schedule.held, min(len(schedule.held), sample.threads + len(schedule.held) // 20_000)
        ),
    )
    answers = Decision.joined(parts)
    judged = np.isfinite(answers.outputs[:, 0])
    evidence = Evidence(
        schedule.held[judged], answers.take(judged), schedule.fold_of_held[judged], (witness,)
    )
    return Fitted(
        grown.node.first(size),
        grown.spec.model_copy(update={"n_estimators": size}),
        truncated=grown.truncated and (size < wanted or size == 1),
        notes=grown.notes,
        evidence=evidence if judged.any() else None,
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
