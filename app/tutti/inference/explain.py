"""Shapley values over a model's original columns, from its predictions alone.

The value of a coalition of columns is the mean prediction when those columns come from the
explained row and the rest from a background row. This is interventional SHAP (Lundberg and Lee,
2017). Nothing here looks inside a node, so it serves every model.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from tutti.arrays import Indices, Mask, Matrix, Vector
from tutti.errors import Code, TuttiError
from tutti.inference.budget import slice_rows, slices
from tutti.model.model import Model
from tutti.model.node import ABSTAIN, Node
from tutti.schemas.predictions import Explanation
from tutti.spec.base import Rule

# Narrow models are quick to run, so they get more predictions: this over their columns squared.
EFFORT = 2_600_000
PREDICTIONS_PER_ROW = (6_000, 2**15)
MIN_BACKGROUND_ROWS = 8
BLOCK_CELLS = 2**17
MAX_ROWS = 1_000
MAX_MICROSECONDS = 5e8
"""A request's work, estimated at the one-row latency. Batches run several times faster."""

Predict = Callable[[Matrix], Vector]


def explain(model: Model, x: Matrix, combine: Rule | None = None) -> list[Explanation]:
    """Return each column's contribution to the prediction for each encoded row.

    What is explained is the regression value, the anomaly score, or the probability of the positive
    class. With more than two classes, it is that of the predicted class. An exposure is held at the
    row's own value, so it contributes nothing, and all else is proportional to it.
    """
    explainer = _explainer_of(model)
    _check_work(model, len(x), explainer.predictions)
    names = [column.name for column in model.encoder.columns]
    x, exposures = model.per_unit(x)
    node, step = model.with_rule(combine), slice_rows(model.card.latency_us)
    explanations = []
    for row, exposure, output in zip(
        x, exposures, _explained_outputs(model, x, combine), strict=True
    ):
        predict = partial(_output, node, output, step)
        shapley_values = explainer.shapley_values(predict, row) * exposure
        values = dict(zip(names, shapley_values.tolist(), strict=True))
        base = float(predict(explainer.background).mean() * exposure)
        explanations.append(Explanation(base=base, contributions=values))
    return explanations


def max_explained_rows(model: Model) -> int:
    """Return the most rows that one call of `explain` takes, or raise if it can explain none."""
    return _row_limit(model, _explainer_of(model).predictions)


@dataclass(frozen=True, eq=False)
class Explainer:
    """The base of the explainers: it predicts hybrids of the explained row and background rows."""

    background: Matrix
    feature_columns: Indices
    """The column that each feature was encoded from. A column's features change together."""
    columns: int

    def predict_hybrids(
        self,
        predict: Predict,
        row: Vector,
        count: int,
        masks: Callable[[Indices], tuple[Mask, Indices]],
    ) -> Vector:
        """Return the predictions for `count` hybrid rows, which are built in blocks.

        Given hybrids' numbers, `masks` returns which features each takes from `row`, and which
        background row supplies the rest.
        """
        step = max(16, BLOCK_CELLS // len(row))
        outputs = []
        for start in range(0, count, step):
            kept, backgrounds = masks(np.arange(start, min(start + step, count)))
            hybrids = self.background.take(backgrounds, axis=0)
            np.copyto(hybrids, row, where=kept)
            outputs.append(predict(hybrids))
        return np.concatenate(outputs)


class ExactExplainer(Explainer):
    """Exact Shapley values: every coalition, against every background row."""

    @property
    def predictions(self) -> int:
        """The number of predictions that explaining one row takes."""
        return len(self.background) << self.columns

    def shapley_values(self, predict: Predict, row: Vector) -> Vector:
        """Return the Shapley value of each column for one row."""
        value = self.predict_hybrids(predict, row, self.predictions, self._masks)
        value = value.reshape(-1, len(self.background)).mean(axis=1)
        coalitions = np.arange(len(value))
        weights = [1 / math.comb(self.columns - 1, size) for size in range(self.columns)]
        phi = np.empty(self.columns)
        for column in range(self.columns):
            others = coalitions[coalitions >> column & 1 == 0]
            gains = value[others | 1 << column] - value[others]
            phi[column] = gains @ np.take(weights, np.bitwise_count(others)) / self.columns
        return phi

    def _masks(self, hybrids: Indices) -> tuple[Mask, Indices]:
        coalitions, backgrounds = np.divmod(hybrids, len(self.background))
        return coalitions[:, None] >> self.feature_columns & 1 == 1, backgrounds


class PermutationExplainer(Explainer):
    """Antithetic permutation sampling, which changes a background row into the explained one.

    Columns change one at a time, in a random order. The steps sum to the whole difference, so the
    values add up however few the orders. Each order is also reversed, which makes interactions
    between two columns exact. The orders are the same for every row, so that no explanation depends
    on the rest of its request.
    """

    @cached_property
    def ranks(self) -> Indices:
        """Shape (orders, columns): the step at which each column changes."""
        backgrounds = len(self.background)
        per_repeat = 2 * backgrounds * (self.columns + 1)
        repeats = max(1, _predictions_per_row(self.columns) // per_repeat)
        in_order = np.tile(np.arange(self.columns), (repeats * backgrounds, 1))
        forwards = np.random.default_rng(0).permuted(in_order, axis=1)
        return np.concatenate([forwards, self.columns - 1 - forwards])

    @property
    def predictions(self) -> int:
        """The number of predictions that explaining one row takes."""
        return len(self.ranks) * (self.columns + 1)

    def shapley_values(self, predict: Predict, row: Vector) -> Vector:
        """Return an estimate of the Shapley value of each column for one row."""
        paths = self.predict_hybrids(predict, row, self.predictions, self._masks)
        steps = np.diff(paths.reshape(len(self.ranks), -1))
        phi: Vector = np.take_along_axis(steps, self.ranks, axis=1).mean(axis=0)
        return phi

    @cached_property
    def _feature_ranks(self) -> Indices:
        return self.ranks.take(self.feature_columns, axis=1)

    def _masks(self, hybrids: Indices) -> tuple[Mask, Indices]:
        orders, steps = np.divmod(hybrids, self.columns + 1)
        kept = self._feature_ranks.take(orders, axis=0) < steps[:, None]
        return kept, orders % len(self.background)


def choose_explainer(
    background: Matrix, feature_columns: Indices, columns: int
) -> ExactExplainer | PermutationExplainer:
    """Return the exact explainer if it fits the budget, and the permutation explainer otherwise.

    Another background row reduces the error more than another order from the same row, so as many
    are used as the budget allows.
    """
    budget = _predictions_per_row(columns)
    background = background[: max(MIN_BACKGROUND_ROWS, budget // (2 * (columns + 1)))]
    exact = ExactExplainer(background, feature_columns, columns)
    if exact.predictions <= budget:
        return exact
    return PermutationExplainer(background, feature_columns, columns)


def _explainer_of(model: Model) -> ExactExplainer | PermutationExplainer:
    if not len(model.background):
        raise TuttiError(
            Code.INVALID_REQUEST,
            "'explain' needs rows to compare with, but this version has none. Import it with "
            "'dataset' and 'target'.",
        )
    position = {column.name: at for at, column in enumerate(model.encoder.columns)}
    feature_columns = np.array([position[feature.column] for feature in model.encoder.features])
    background, _ = model.per_unit(model.background)
    return choose_explainer(background, feature_columns, len(position))


def _predictions_per_row(columns: int) -> int:
    return int(np.clip(EFFORT // max(columns, 1) ** 2, *PREDICTIONS_PER_ROW))


def _explained_outputs(model: Model, x: Matrix, combine: Rule | None) -> list[int]:
    fixed = {"regression": 0, "anomaly": 1, "classification": model.positive}[model.card.task]
    if fixed is not None:
        return [fixed] * len(x)
    outputs, labels = model.decide(x, combine=combine)
    return list(np.where(labels == ABSTAIN, outputs.argmax(axis=1), labels))


def _output(node: Node, output: int, step: int, x: Matrix) -> Vector:
    return np.concatenate([node.predict(rows)[:, output] for rows in slices(x, step)])


def _row_limit(model: Model, predictions: int) -> int:
    microseconds = model.card.latency_us + len(model.encoder.features) / 20
    return int(np.clip(MAX_MICROSECONDS / (predictions * microseconds), 1, MAX_ROWS))


def _check_work(model: Model, rows: int, predictions: int) -> None:
    if rows > (limit := _row_limit(model, predictions)):
        raise TuttiError(
            Code.TOO_LARGE,
            f"Explaining a row takes {predictions:,} predictions, so this version explains at most "
            f"{limit:,} rows a request, but it has {rows:,}. Send fewer rows, or run a batch.",
        )
