"""The two ways to score a candidate and the live version on the same rows."""

from dataclasses import dataclass, replace

import numpy as np

from tutti.arrays import Indices, Mask, Matrix
from tutti.model.model import Model, apply_threshold
from tutti.model.node import Decision
from tutti.spec.ensembles import walk
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.out_of_fold import OutOfFold
from tutti.training.fit import fit
from tutti.training.train import Trained
from tutti.training.validation.scores import score_at
from tutti.training.validation.splits import holdout
from tutti.training.validation.strategy import fit_and_validate

MIN_ROWS = 30
MAX_MISTAKEN_SHARE = 0.2
JACKKNIFE_BLOCKS = 10
NEW_ROWS, SHARED_FOLDS = "rows that are new to both", "the same folds"


@dataclass(frozen=True)
class Contest:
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
) -> Contest | None:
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
    test, candidate = out_of_fold.positions[usable], out_of_fold.predictions.take(usable)
    if len(test) < MIN_ROWS:
        test = _held_out_half(data, seen, new, context.seed)
        if len(test) < MIN_ROWS:
            return None
        train = np.setdiff1d(np.arange(len(data)), test)
        node = fit(trained.model.card.ensemble, data.take(train), context).node
        candidate = replace(trained.model, root=node).decide(data.take(test).full_x)
    return _scored(NEW_ROWS, data, test, live.decide(x[test]), candidate)


def on_shared_folds(
    trained: Trained, out_of_fold: OutOfFold, live: Model, x: Matrix, context: FitContext
) -> Contest | None:
    """Score both specs by cross-validation; None if the live one cannot be fitted again.

    A live version that was scored on these very folds is not: its stored score is used.
    """
    card, data = trained.model.card, trained.data
    if live.card.folds_hash == card.folds_hash:
        old, new = (each.metrics.get(data.table.metric) for each in (live.card, card))
        if old is not None and new is not None:
            return Contest(SHARED_FOLDS, len(out_of_fold.positions), old, new)
    if any(part.traits.role == "external" for _, part in walk(live.card.ensemble)):
        return None
    table = replace(data.table, x=x, features=live.encoder.features, external={})
    as_live = replace(data, table=table, columns=np.arange(x.shape[1]))
    other = fit_and_validate(live.card.ensemble, as_live, context, card.validation).out_of_fold
    if other is None:
        return None
    test, own, its = np.intersect1d(out_of_fold.positions, other.positions, return_indices=True)
    decision = other.predictions.take(its)
    if live.threshold is not None and live.positive is not None:
        decision = apply_threshold(decision.outputs, live.positive, live.threshold)
    return _scored(SHARED_FOLDS, data, test, decision, out_of_fold.predictions.take(own))


def _held_out_half(data: TrainingSet, seen: Indices, new: Indices, seed: int) -> Indices:
    """Return half of the new rows, split as the job splits: the later half, or whole new groups."""
    groups = data.table.groups
    if groups is not None:
        new = new[~np.isin(groups[data.rows[new]], groups[data.rows[seen]])]
    fold = holdout(data.take(new), 0.5, seed) if len(new) else None
    return new[:0] if fold is None else new[fold.test]


def _scored(
    basis: str, data: TrainingSet, test: Indices, live: Decision, candidate: Decision
) -> Contest | None:
    """Score both decisions for the rows at `test`; None if the metric is undefined there."""
    if len(test) < MIN_ROWS:
        return None
    old, new = (score_at(data, test, each)[data.table.metric] for each in (live, candidate))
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
    return Contest(basis, len(test), old, new, error)
