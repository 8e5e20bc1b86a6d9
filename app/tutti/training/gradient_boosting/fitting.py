"""Boost for the rounds that a spec asks for, or until held-out rows stop gaining."""

import math

import numpy as np

from tutti.arrays import Matrix
from tutti.metrics.scores import loss
from tutti.model.node import Decision
from tutti.spec.boosting import GradientBoosting
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.gradient_boosting.booster import Booster
from tutti.training.validation.splits import holdout

PROGRESS_REPORTS = 50
# On fewer rows the best round is a matter of luck.
LEAST_HELD_OUT = 8
UNSPLIT = "Gradient boosting did not stop early, because too few rows could be held out."


def fit_gradient_boosting(
    spec: GradientBoosting, sample: TrainingSet, context: FitContext
) -> Fitted:
    fold = holdout(sample, spec.validation_fraction, context.seed) if spec.early_stopping else None
    notes: tuple[str, ...] = ()
    records: list[int] = []
    if fold is None or len(fold.test) < LEAST_HELD_OUT:
        notes = (UNSPLIT,) if spec.early_stopping else ()
        booster = Booster(spec, sample, context)
        rounds, complete = _run(booster, spec, context)
    else:
        held_out = sample.take(fold.test)
        booster = Booster(spec, sample.take(fold.train), context, held_out)
        records, complete = _run_while_gaining(booster, spec, context, held_out)
        rounds = records[-1]
    return Fitted(
        booster.compile(rounds),
        spec.model_copy(update={"n_estimators": rounds}),
        truncated=not complete,
        notes=notes,
        best_rounds=tuple(records),
    )


def _run(booster: Booster, spec: GradientBoosting, context: FitContext) -> tuple[int, bool]:
    """The rounds to keep, and whether the run ended of itself."""
    while True:
        booster.advance(math.ceil(spec.n_estimators / PROGRESS_REPORTS))
        context.report(booster.rounds / spec.n_estimators)
        if booster.finished:
            return spec.n_estimators, True
        if context.out_of_time:
            return booster.rounds, False


def _run_while_gaining(
    booster: Booster, spec: GradientBoosting, context: FitContext, held_out: TrainingSet
) -> tuple[list[int], bool]:
    """Each round that was the best so far, and whether the run ended of itself."""
    best: tuple[float, ...] = ()
    records: list[int] = []
    while True:
        booster.advance(1)
        context.report(booster.rounds / spec.n_estimators)
        losses = _losses(spec, held_out, booster.watched())
        if not best or losses < best:
            best = losses
            records.append(booster.rounds)
        if booster.finished or booster.rounds - records[-1] >= spec.n_iter_no_change:
            return records, True
        if context.out_of_time:
            return records, False


def _losses(spec: GradientBoosting, held_out: TrainingSet, outputs: Matrix) -> tuple[float, ...]:
    """Lower is better, and a later loss settles ties."""
    table, y, weights = held_out.table, held_out.y, held_out.weights
    if spec.loss in ("quantile", "absolute_error", "huber"):
        # Squared error would judge these by the very outliers or mean that they set aside.
        quantile = spec.quantile if spec.loss == "quantile" else 0.5
        residuals = y - outputs[:, 0]
        return (float(np.sum(weights * residuals * (quantile - (residuals < 0)))),)
    metrics = [table.metric]
    if held_out.classifies and table.metric != "log_loss":
        # A score of labels stands still for many rounds while the probabilities improve.
        metrics.append("log_loss")
    decision = Decision.of(outputs, None)
    return tuple(loss(metric, y, decision, weights, table.positive) for metric in metrics)
