"""The two ways to score a candidate and the live version on the same rows."""

from dataclasses import dataclass, replace

import numpy as np

from tutti.arrays import Indices, Mask, Matrix
from tutti.metrics.row_losses import finite_or_none
from tutti.metrics.scores import as_loss
from tutti.model.model import Model, apply_threshold
from tutti.model.node import Decision
from tutti.schemas.card import Imported
from tutti.schemas.training import Validation
from tutti.spec.boosting import DEFAULT_LEAVES, MAX_LEAVES
from tutti.spec.ensembles import Spec, walk
from tutti.spec.tree_sizes import with_leaves
from tutti.training.boosting.rules import default_leaves
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.out_of_fold import OutOfFold
from tutti.training.job_fit import fit_job
from tutti.training.prepare import directions
from tutti.training.train import Trained
from tutti.training.validation.out_of_bag import Bagged
from tutti.training.validation.splits import holdout

MIN_ROWS = 30
MAX_MISTAKEN_SHARE = 0.2
JACKKNIFE_BLOCKS = 10
NEW_ROWS, SHARED_FOLDS = "rows that are new to both", "the same folds"


@dataclass(frozen=True)
class PairedScores:
    """Both scores by the job's metric, and the standard error of their difference."""

    basis: str
    """The rows that were scored, in words."""
    rows: int
    live: float
    candidate: float
    standard_error: float = 0.0


def on_new_rows(
    trained: Trained,
    out_of_fold: OutOfFold,
    live: Model,
    x: Matrix,
    unseen: Mask,
    context: FitContext,
) -> PairedScores | None:
    """Score both on rows that the live version has not seen; None if there are too few.

    `x` is the job's rows as the live version encodes them. The candidate is represented by its fold
    models that learned from all the other rows, or else by a fit on those and half of the new ones.
    """
    data, seen, new = trained.data, np.flatnonzero(~unseen), np.flatnonzero(unseen)
    # New rows that equal old ones by chance pass for seen. Those that are left are the unusual.
    if len(new) < MIN_ROWS or len(seen) - live.card.rows_used > MAX_MISTAKEN_SHARE * len(new):
        return None
    fair = np.zeros(len(data), np.bool_)
    for model in out_of_fold.fold_models:
        if not len(seen) or (model.bags is None and np.isin(seen, model.train).all()):
            fair[model.test] = True
    usable = (fair & unseen)[out_of_fold.positions]
    card, test = trained.model.card, out_of_fold.positions[usable]
    candidate = _held_out(trained.model, data, out_of_fold.take(usable))
    if len(test) < MIN_ROWS:
        test = _held_out_half(data, seen, new, context.seed)
        if len(test) < MIN_ROWS:
            return None
        train = np.setdiff1d(np.arange(len(data)), test)
        # Quantiles need held-out rows, on which they are moved outwards as the live ones were.
        validation = card.validation if card.quantiles else Validation(method="none")
        fitted = fit_job(trained.spec, data.take(train), context, validation, card.quantiles)
        refitted = replace(trained.model, root=fitted.node, quantiles=fitted.quantiles)
        candidate = _predicted(refitted, data, data.take(test).full_x)
    return _scored(NEW_ROWS, data, test, _predicted(live, data, x[test]), candidate)


def on_shared_folds(
    trained: Trained, out_of_fold: OutOfFold, live: Model, x: Matrix, context: FitContext
) -> PairedScores | None:
    """Score both specs by cross-validation; None if the live one cannot be fitted again.

    A live version that was scored on these very folds is not: its stored score is used. Out-of-bag
    scores meet only each other, since a fold's model has fewer rows to learn from.
    """
    card, data = trained.model.card, trained.data
    if live.card.folds_hash == card.folds_hash:
        theirs, ours = (each.metrics.get(data.table.metric) for each in (live.card, card))
        if theirs is not None and ours is not None:
            return PairedScores(SHARED_FOLDS, len(out_of_fold.positions), theirs, ours)
    spec = live.card.ensemble
    if isinstance(spec, Imported) or any(part.traits.role == "external" for _, part in walk(spec)):
        return None
    if live.exposure is not None and not x[:, live.exposure].all():
        return None
    table = replace(
        data.table,
        x=x,
        features=live.encoder.features,
        external={},
        monotone=directions(live.card.monotone, live.positive),
        exposure=live.exposure,
    )
    as_live = replace(
        data, table=table, columns=np.flatnonzero(np.arange(x.shape[1]) != live.exposure)
    )
    if live.card.has_trees_per_class:
        growth = default_leaves(len(data), table.outputs) / DEFAULT_LEAVES
        spec = with_leaves(spec, lambda leaves: min(round(leaves * growth), MAX_LEAVES))

    def validated(model: Model, spec: Spec, rows: TrainingSet, bags: bool) -> OutOfFold | None:
        if isinstance(spec, Bagged) and not bags:
            scheme = replace(rows.table.scheme, explicit=True)
            rows = replace(rows, table=replace(rows.table, scheme=scheme))
        found = fit_job(spec, rows, context, card.validation, model.card.quantiles).out_of_fold
        return found and _thresholded(model, found)

    old = validated(live, spec, as_live, bags=out_of_fold.is_out_of_bag)
    unlike = old is not None and old.is_out_of_bag != out_of_fold.is_out_of_bag
    new = validated(trained.model, trained.spec, data, bags=False) if unlike else out_of_fold
    if old is None or new is None:
        return None
    test, own, its = np.intersect1d(new.positions, old.positions, return_indices=True)
    candidate = _held_out(trained.model, data, new.take(own))
    return _scored(SHARED_FOLDS, data, test, _held_out(live, data, old.take(its)), candidate)


def _thresholded(model: Model, out_of_fold: OutOfFold) -> OutOfFold:
    if model.threshold is None or model.positive is None:
        return out_of_fold
    decision = apply_threshold(out_of_fold.predictions.outputs, model.positive, model.threshold)
    return replace(out_of_fold, predictions=decision)


def _predicted(model: Model, data: TrainingSet, x: Matrix) -> Decision:
    decision = model.decide(x)
    return _as_scored(model, data, decision, model.predict_quantiles(x, decision))


def _held_out(model: Model, data: TrainingSet, out_of_fold: OutOfFold) -> Decision:
    return _as_scored(model, data, out_of_fold.predictions, out_of_fold.quantiles)


def _as_scored(
    model: Model, data: TrainingSet, decision: Decision, quantiles: Matrix | None
) -> Decision:
    """Return what the job's metric scores, which for `pinball` is an output for each level."""
    if quantiles is None or data.table.metric != "pinball":
        return decision
    outputs = data.table.scoring.at_levels(model.card, quantiles, decision.outputs[:, 0])
    return Decision(outputs, decision.labels)


def _held_out_half(data: TrainingSet, seen: Indices, new: Indices, seed: int) -> Indices:
    """Return half of the new rows, split as the job splits: the later half, or whole new groups."""
    groups = data.table.groups
    if groups is not None:
        new = new[~np.isin(groups[data.rows[new]], groups[data.rows[seen]])]
    fold = holdout(data.take(new), 0.5, seed) if len(new) else None
    return new[:0] if fold is None else new[fold.test]


def _scored(
    basis: str, data: TrainingSet, test: Indices, live: Decision, candidate: Decision
) -> PairedScores | None:
    """Score both decisions for the rows at `test`; None if the metric is undefined there."""
    if len(test) < MIN_ROWS:
        return None
    # `as_loss` is its own inverse.
    losses = map(data.take(test).loss, (live, candidate))
    old, new = (finite_or_none(as_loss(data.table.metric, loss)) for loss in losses)
    if old is None or new is None:
        return None
    # A block jackknife suits any metric, and allows for neighbouring rows that err together.
    every, differences = np.arange(len(test)), []
    for block in np.array_split(every, JACKKNIFE_BLOCKS):
        rest = np.delete(every, block)
        rows = data.take(test[rest])
        differences.append(rows.loss(live.take(rest)) - rows.loss(candidate.take(rest)))
    defined = np.array(differences)[np.isfinite(differences)]
    error = float(np.sqrt(len(defined) - 1) * defined.std()) if len(defined) else 0.0
    return PairedScores(basis, len(test), old, new, error)
