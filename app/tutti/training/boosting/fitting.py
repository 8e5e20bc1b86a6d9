"""Boost for the rounds that a spec asks for, or until held-out rows stop gaining."""

import numpy as np

from tutti.arrays import Matrix
from tutti.metrics.regression_losses import pinball_losses
from tutti.metrics.scores import loss
from tutti.model.node import Decision
from tutti.spec.boosting import GradientBoosting
from tutti.training.boosting.booster import Booster
from tutti.training.boosting.rules import leaf_count
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.validation.splits import holdout

# On fewer rows the best round is a matter of luck.
MIN_HELD_OUT = 8
NOT_STOPPED_EARLY = "Gradient boosting did not stop early, because too few rows could be held out."


def fit_gradient_boosting(spec: GradientBoosting, data: TrainingSet, context: FitContext) -> Fitted:
    """Boost trees on the data. The resolved spec has the rounds that were kept."""
    spec = spec.model_copy(update={"max_leaf_nodes": leaf_count(spec, data)})
    fold = holdout(data, spec.validation_fraction, context.seed) if spec.early_stopping else None
    notes: tuple[str, ...] = ()
    best_rounds: list[int] = []
    if fold is None or len(fold.test) < MIN_HELD_OUT:
        notes = (NOT_STOPPED_EARLY,) if spec.early_stopping else ()
        booster = Booster(spec, data, context)
        booster.advance(spec.n_estimators)
        complete = booster.finished
        rounds = spec.n_estimators if complete else booster.rounds
    else:
        held_out = data.take(fold.test)
        booster = Booster(spec, data.take(fold.train), context, held_out)
        best_rounds, complete = _run_while_gaining(booster, spec, context, held_out)
        rounds = best_rounds[-1]
    return Fitted(
        booster.compile(rounds),
        spec.model_copy(update={"n_estimators": rounds}),
        truncated=not complete,
        notes=notes,
        best_rounds=tuple(best_rounds),
    )


def _run_while_gaining(
    booster: Booster, spec: GradientBoosting, context: FitContext, held_out: TrainingSet
) -> tuple[list[int], bool]:
    """Return each round that was the best so far, and whether the run ended of itself."""
    best: tuple[float, ...] = ()
    best_rounds: list[int] = []
    while True:
        booster.advance(1)
        losses = _losses(spec, held_out, booster.watched())
        if not best or losses < best:
            best = losses
            best_rounds.append(booster.rounds)
        if booster.finished or booster.rounds - best_rounds[-1] >= spec.n_iter_no_change:
            return best_rounds, True
        if context.out_of_time:
            return best_rounds, False


def _losses(spec: GradientBoosting, held_out: TrainingSet, outputs: Matrix) -> tuple[float, ...]:
    """Return the losses to stop by. Lower is better, and a later loss settles ties."""
    table, y, weights = held_out.table, held_out.y, held_out.weights
    if spec.loss in ("quantile", "absolute_error", "huber"):
        # Squared error would judge these by the very outliers or mean that they set aside.
        quantile = spec.quantile if spec.loss == "quantile" else 0.5
        return (float(np.sum(weights * pinball_losses(outputs, y, [quantile]))),)
    metrics = [table.metric]
    if held_out.classifies and table.metric != "log_loss":
        # A score of labels stands still for many rounds while the probabilities improve.
        metrics.append("log_loss")
    decision = Decision.of(outputs, None)
    return tuple(loss(m, y, decision, weights, table.positive, table.scoring) for m in metrics)
