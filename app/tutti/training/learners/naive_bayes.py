"""Naive Bayes: Gaussian for numbers, categorical for levels and gaps, multinomial for words."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB

from tutti.arrays import AnyArray, Indices, Mask, Matrix, Vector
from tutti.model.learners.layer import LayerInput
from tutti.model.learners.naive_bayes import NaiveBayesClassifier
from tutti.model.learners.preprocessor import Preprocessor
from tutti.spec.learners import NaiveBayes
from tutti.training.core.context import FitContext
from tutti.training.core.data import CONFIRMED_ROWS, TrainingSet
from tutti.training.core.fitted import Fitted, confirm
from tutti.training.learners.preprocessing import (
    PreprocessingOptions,
    fit_preprocessor,
    unit_weights,
)
from tutti.training.learners.target import EncodedTarget

RECIPE = PreprocessingOptions(max_levels=1024, sparse=True)


@dataclass(frozen=True, eq=False)
class _Factors:
    """Fits one library model for each kind of column, and sums what they say of the first rows."""

    y: Indices
    weights: Vector
    log_likelihoods: Matrix

    def fit(self, estimator: Any, x: AnyArray) -> Any:
        return self.hear(estimator.fit(x, self.y, self.weights), x[:CONFIRMED_ROWS], True)

    def hear(self, estimator: Any, x: AnyArray, present: Mask | bool) -> Any:
        priors = estimator.class_count_ / estimator.class_count_.sum()
        said = estimator.predict_joint_log_proba(x) - np.log(priors)
        np.add(self.log_likelihoods, said, out=self.log_likelihoods, where=present)
        return estimator


def fit_naive_bayes(spec: NaiveBayes, data: TrainingSet, context: FitContext) -> Fitted:
    preparation, target, x = fit_preprocessor(data, RECIPE), EncodedTarget.of(data), data.full_x
    rows, weights = preparation.transform(x), unit_weights(data)
    factors = _Factors(target.y, weights, np.zeros((len(x[:CONFIRMED_ROWS]), len(target.seen))))
    is_word = np.array([data.table.features[n].kind == "word" for n in preparation.numbers])
    words, bells = np.flatnonzero(is_word), np.flatnonzero(np.logical_not(is_word))

    present = ~np.isnan(x[:, preparation.numbers[bells]])
    means, variances = _fit_gaussians(spec, factors, rows.dense[:, bells], present)
    tables, constant = _fit_tables(spec, factors, preparation, rows)
    if len(words):
        counted = factors.fit(MultinomialNB(alpha=spec.alpha), rows.dense[:, words])
        tables[words] = counted.feature_log_prob_.T

    log_priors = np.log(np.bincount(target.y, weights))
    layer = target.output_layer(tables, log_priors + constant)
    node = NaiveBayesClassifier(
        preparation, layer, bells, target.widen(means), target.widen(variances, 1)
    )
    original = target.widen(softmax(log_priors + factors.log_likelihoods, axis=1))
    confirm("naive Bayes model", node.predict(x[:CONFIRMED_ROWS]), original)
    return Fitted(node, spec)


def _fit_gaussians(
    spec: NaiveBayes, factors: _Factors, scores: Matrix, present: Mask
) -> tuple[Matrix, Matrix]:
    """Means and variances. A column with gaps is fitted alone, on the rows that have it."""
    classes = factors.log_likelihoods.shape[1]
    means, variances = np.empty((2, scores.shape[1], classes))
    complete = present.all(axis=0)
    for columns in filter(len, [np.flatnonzero(complete), *np.flatnonzero(~complete)[:, None]]):
        has = present[:, columns[0]]
        # A class that never has the column gets the spread of all rows, from two made-up ones.
        absent = np.setdiff1d(np.arange(classes), factors.y[has])
        made_up = np.tile([[-1.0], [1.0]], (len(absent), len(columns)))
        estimator = GaussianNB(var_smoothing=spec.var_smoothing).fit(
            np.vstack([scores[np.ix_(has, columns)], made_up]),
            np.concatenate([factors.y[has], absent.repeat(2)]),
            np.concatenate([factors.weights[has], np.ones(len(made_up))]),
        )
        factors.hear(estimator, scores[:CONFIRMED_ROWS, columns], has[:CONFIRMED_ROWS, None])
        means[columns], variances[columns] = estimator.theta_.T, estimator.var_.T
    return means, variances


def _fit_tables(
    spec: NaiveBayes, factors: _Factors, preparation: Preprocessor, rows: LayerInput
) -> tuple[Matrix, Vector]:
    """Log likelihoods by prepared column, and their part that no column switches on.

    A category's gap is one more of its levels. Any other column's gap is a category of two.
    """
    classes = factors.log_likelihoods.shape[1]
    tables, constant = np.zeros((preparation.width, classes)), np.zeros(classes)
    flags = {
        c: at for at, c in enumerate(preparation.indicators.tolist(), len(preparation.numbers))
    }
    own_flags = [flags.pop(column, None) for column in preparation.categories.tolist()]
    if not own_flags and not flags:
        return tables, constant
    levels = preparation.levels
    firsts = preparation.dense_width + levels.cumsum() - levels
    codes = [rows.dense[:, list(flags.values())].astype(np.int64)]
    if own_flags:
        codes.append(np.where(rows.values > 0, rows.indices - firsts, levels))
    gaps = np.array([flag is not None for flag in own_flags], np.int64)
    sizes = np.concatenate([np.full(len(flags), 2), levels + gaps])
    estimator = CategoricalNB(alpha=spec.alpha, min_categories=sizes)
    logs = iter(factors.fit(estimator, np.hstack(codes)).feature_log_prob_)
    for flag, table in zip(flags.values(), logs, strict=False):
        constant += table[:, 0]
        tables[flag] = table[:, 1] - table[:, 0]
    for first, count, own_flag, table in zip(firsts, levels, own_flags, logs, strict=True):
        tables[first : first + count] = table[:, :count].T
        if own_flag is not None:
            tables[own_flag] = table[:, count]
    return tables, constant
