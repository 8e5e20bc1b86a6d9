"""Naive Bayes: Gaussian for numbers, categorical for levels, multinomial for word counts."""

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
from tutti.training.core.data import PARITY_ROWS, TrainingSet
from tutti.training.core.fitted import Fitted, check_parity
from tutti.training.learners.preprocessing import fit_preprocessor
from tutti.training.learners.target import EncodedTarget


@dataclass(frozen=True, eq=False)
class _Likelihoods:
    """Fits one scikit-learn model for each kind of column, and sums their log likelihoods.

    The sums, shaped (PARITY_ROWS, classes), are what the compiled node is checked against.
    """

    y: Indices
    weights: Vector
    log_likelihoods: Matrix

    def fit(self, estimator: Any, x: AnyArray) -> Any:
        """Fit `estimator` to the columns `x`, add its log likelihoods, and return it."""
        return self.add(estimator.fit(x, self.y, self.weights), x[:PARITY_ROWS], True)

    def add(self, estimator: Any, x: AnyArray, present: Mask | bool) -> Any:
        """Add a fitted estimator's log likelihoods for the rows of `x` that are `present`."""
        priors = estimator.class_count_ / estimator.class_count_.sum()
        logs = estimator.predict_joint_log_proba(x) - np.log(priors)
        np.add(self.log_likelihoods, logs, out=self.log_likelihoods, where=present)
        return estimator


def fit_naive_bayes(spec: NaiveBayes, data: TrainingSet, context: FitContext) -> Fitted:
    """Fit naive Bayes to mixed columns. Whether a value is missing is a feature too."""
    preprocessor = fit_preprocessor(data, soft_clip=0.0, max_levels=1024, sparse=True)
    target, x = EncodedTarget.of(data), data.full_x
    rows, weights = preprocessor.transform(x), target.weights
    likelihoods = _Likelihoods(
        target.y, weights, np.zeros((len(x[:PARITY_ROWS]), len(target.seen)))
    )
    is_word = np.array([data.table.features[n].kind == "word" for n in preprocessor.numbers])
    words, gaussian = np.flatnonzero(is_word), np.flatnonzero(np.logical_not(is_word))

    present = ~np.isnan(x[:, preprocessor.numbers[gaussian]])
    means, variances = _fit_gaussians(spec, likelihoods, rows.dense[:, gaussian], present)
    tables, constant = _fit_tables(spec, likelihoods, preprocessor, rows)
    if len(words):
        counted = likelihoods.fit(MultinomialNB(alpha=spec.alpha), rows.dense[:, words])
        tables[words] = counted.feature_log_prob_.T

    log_priors = np.log(np.bincount(target.y, weights))
    layer = target.output_layer(tables, log_priors + constant)
    node = NaiveBayesClassifier(
        preprocessor, layer, gaussian, target.to_outputs(means), target.to_outputs(variances, 1)
    )
    original = target.to_outputs(softmax(log_priors + likelihoods.log_likelihoods, axis=1))
    check_parity("naive Bayes model", node.predict(x[:PARITY_ROWS]), original)
    return Fitted(node, spec)


def _fit_gaussians(
    spec: NaiveBayes, likelihoods: _Likelihoods, standardised: Matrix, present: Mask
) -> tuple[Matrix, Matrix]:
    """Return means and variances, each shaped (columns, classes).

    A column with missing values is fitted alone, on the rows that have it.
    """
    classes = likelihoods.log_likelihoods.shape[1]
    means, variances = np.empty((2, standardised.shape[1], classes))
    complete = present.all(axis=0)
    for columns in filter(len, [np.flatnonzero(complete), *np.flatnonzero(~complete)[:, None]]):
        has = present[:, columns[0]]
        # A class that never has the column gets the spread of all rows, from two pseudo-rows.
        absent = np.setdiff1d(np.arange(classes), likelihoods.y[has])
        pseudo = np.tile([[-1.0], [1.0]], (len(absent), len(columns)))
        estimator = GaussianNB(var_smoothing=spec.var_smoothing).fit(
            np.vstack([standardised[np.ix_(has, columns)], pseudo]),
            np.concatenate([likelihoods.y[has], absent.repeat(2)]),
            np.concatenate([likelihoods.weights[has], np.ones(len(pseudo))]),
        )
        likelihoods.add(estimator, standardised[:PARITY_ROWS, columns], has[:PARITY_ROWS, None])
        means[columns], variances[columns] = estimator.theta_.T, estimator.var_.T
    return means, variances


def _fit_tables(
    spec: NaiveBayes, likelihoods: _Likelihoods, preprocessor: Preprocessor, rows: LayerInput
) -> tuple[Matrix, Vector]:
    """Return the categorical log likelihoods, shaped (inputs, classes), and their constant part.

    In a category, missing is one more level. In any other column it is a category of two levels.
    """
    classes = likelihoods.log_likelihoods.shape[1]
    tables, constant = np.zeros((preprocessor.width, classes)), np.zeros(classes)
    indicators = enumerate(preprocessor.indicators.tolist(), len(preprocessor.numbers))
    flags = {column: at for at, column in indicators}
    own_flags = [flags.pop(column, None) for column in preprocessor.categories.tolist()]
    if not own_flags and not flags:
        return tables, constant
    levels = preprocessor.levels
    firsts = preprocessor.dense_width + levels.cumsum() - levels
    codes = [rows.dense[:, list(flags.values())].astype(np.int64)]
    if own_flags:
        codes.append(np.where(rows.values > 0, rows.indices - firsts, levels))
    has_flag = np.array([flag is not None for flag in own_flags], np.int64)
    sizes = np.concatenate([np.full(len(flags), 2), levels + has_flag])
    estimator = CategoricalNB(alpha=spec.alpha, min_categories=sizes)
    logs = iter(likelihoods.fit(estimator, np.hstack(codes)).feature_log_prob_)
    for flag, table in zip(flags.values(), logs, strict=False):
        constant += table[:, 0]
        tables[flag] = table[:, 1] - table[:, 0]
    for first, count, own_flag, table in zip(firsts, levels, own_flags, logs, strict=True):
        tables[first : first + count] = table[:, :count].T
        if own_flag is not None:
            tables[own_flag] = table[:, count]
    return tables, constant
