"""Shapley values over a model's original columns, from its predictions alone.

A coalition of columns is worth the mean prediction when those columns come from the explained row
and the rest from a background row. Nothing here looks inside a node, so it serves every model.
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
PREDICTIONS_A_ROW = (6_000, 2**15)
FEWEST_DONORS = 8
BLOCK_CELLS = 2**17
MAX_ROWS = 1_000
MAX_MICROSECONDS = 5e8
"""A request's work, priced at the model's one-row latency. Batches run several times faster."""

Payoff = Callable[[Matrix], Vector]


def explain(model: Model, x: Matrix, combine: Rule | None = None) -> list[Explanation]:
    """Each row's value, anomaly score, or probability of the positive or else predicted class."""
    names = [column.name for column in model.encoder.columns]
    position = {name: at for at, name in enumerate(names)}
    owners = np.array([position[feature.column] for feature in model.encoder.features])
    method = choose_explainer(model.background, owners, len(names))
    _check_work(model, len(x), method.predictions)
    node, step = model.with_rule(combine), slice_rows(model.card.latency_us)
    explanations = []
    for row, output in zip(x, _explained_outputs(model, x, combine), strict=True):
        payoff = partial(_output, node, output, step)
        shares = dict(zip(names, method.shapley_values(payoff, row).tolist(), strict=True))
        base = float(payoff(method.background).mean())
        explanations.append(Explanation(base=base, contributions=shares))
    return explanations


@dataclass(frozen=True, eq=False)
class Explainer:
    background: Matrix
    owners: Indices
    """The column that each feature was made from. A column's features move together."""
    columns: int

    def play(
        self,
        payoff: Payoff,
        row: Vector,
        count: int,
        deal: Callable[[Indices], tuple[Mask, Indices]],
    ) -> Vector:
        """Score `count` hybrid rows. `deal` says which features are `row`'s, and whose the rest."""
        step = max(16, BLOCK_CELLS // len(row))
        payoffs = []
        for start in range(0, count, step):
            kept, donors = deal(np.arange(start, min(start + step, count)))
            hybrids = self.background.take(donors, axis=0)
            np.copyto(hybrids, row, where=kept)
            payoffs.append(payoff(hybrids))
        return np.concatenate(payoffs)


class ExactExplainer(Explainer):
    """The definition itself: every coalition, against every background row."""

    @property
    def predictions(self) -> int:
        return len(self.background) << self.columns

    def shapley_values(self, payoff: Payoff, row: Vector) -> Vector:
        worth = self.play(payoff, row, self.predictions, self._deal)
        worth = worth.reshape(-1, len(self.background)).mean(axis=1)
        coalitions = np.arange(len(worth))
        chances = [1 / math.comb(self.columns - 1, size) for size in range(self.columns)]
        shares = np.empty(self.columns)
        for column in range(self.columns):
            others = coalitions[coalitions >> column & 1 == 0]
            gains = worth[others | 1 << column] - worth[others]
            shares[column] = gains @ np.take(chances, np.bitwise_count(others)) / self.columns
        return shares

    def _deal(self, hybrids: Indices) -> tuple[Mask, Indices]:
        coalitions, donors = np.divmod(hybrids, len(self.background))
        return coalitions[:, None] >> self.owners & 1 == 1, donors


class PermutationExplainer(Explainer):
    """Walk from each background row to the explained row, one column at a time.

    A walk's steps sum to the whole difference, so the shares add up however few the walks. Each
    order is walked backwards too, which makes interactions between two columns exact. The orders
    are the same for every row, so that no explanation depends on the rest of its request.
    """

    @cached_property
    def turns(self) -> Indices:
        """Shaped (walks, columns): the step at which each column changes."""
        donors = len(self.background)
        laps = max(1, _affordable(self.columns) // (2 * donors * (self.columns + 1)))
        in_order = np.tile(np.arange(self.columns), (laps * donors, 1))
        forwards = np.random.default_rng(0).permuted(in_order, axis=1)
        return np.concatenate([forwards, self.columns - 1 - forwards])

    @property
    def predictions(self) -> int:
        return len(self.turns) * (self.columns + 1)

    def shapley_values(self, payoff: Payoff, row: Vector) -> Vector:
        paths = self.play(payoff, row, self.predictions, self._deal).reshape(len(self.turns), -1)
        shares: Vector = np.take_along_axis(np.diff(paths), self.turns, axis=1).mean(axis=0)
        return shares

    @cached_property
    def _feature_turns(self) -> Indices:
        return self.turns.take(self.owners, axis=1)

    def _deal(self, hybrids: Indices) -> tuple[Mask, Indices]:
        walks, steps = np.divmod(hybrids, self.columns + 1)
        kept = self._feature_turns.take(walks, axis=0) < steps[:, None]
        return kept, walks % len(self.background)


def choose_explainer(
    background: Matrix, owners: Indices, columns: int
) -> ExactExplainer | PermutationExplainer:
    """Enumerate where that costs no more than walking.

    A new background row teaches more than a second order from the same one, so as many are used
    as can be afforded.
    """
    budget = _affordable(columns)
    background = background[: max(FEWEST_DONORS, budget // (2 * (columns + 1)))]
    enumeration = ExactExplainer(background, owners, columns)
    return (
        enumeration
        if enumeration.predictions <= budget
        else PermutationExplainer(background, owners, columns)
    )


def _affordable(columns: int) -> int:
    """Predictions for one row."""
    return int(np.clip(EFFORT // max(columns, 1) ** 2, *PREDICTIONS_A_ROW))


def _explained_outputs(model: Model, x: Matrix, combine: Rule | None) -> list[int]:
    fixed = {"regression": 0, "anomaly": 1, "classification": model.positive}[model.card.task]
    if fixed is not None:
        return [fixed] * len(x)
    outputs, labels = model.decide(x, combine=combine)
    return list(np.where(labels == ABSTAIN, outputs.argmax(axis=1), labels))


def _output(node: Node, output: int, step: int, x: Matrix) -> Vector:
    return np.concatenate([node.predict(rows)[:, output] for rows in slices(x, step)])


def _check_work(model: Model, rows: int, predictions: int) -> None:
    microseconds = model.card.latency_us + len(model.encoder.features) / 20
    most = int(np.clip(MAX_MICROSECONDS / (predictions * microseconds), 1, MAX_ROWS))
    if rows > most:
        raise TuttiError(
            Code.TOO_LARGE,
            f"Explaining a row takes {predictions:,} predictions, so this version explains at most "
            f"{most:,} rows a request, but {rows:,} came. Send fewer rows, or leave 'explain' out.",
        )
