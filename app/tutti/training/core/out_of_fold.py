"""Predictions for rows that fitted nothing, and the models that made them."""

from dataclasses import dataclass

import numpy as np

from tutti.arrays import AnyArray, Indices, Mask, Matrix
from tutti.model.ensembles.voting import WeightedEnsemble
from tutti.model.node import Decision, Node


@dataclass(frozen=True, eq=False)
class Bags:
    """One bit for each member and each row of the sample: whether the member drew the row."""

    bits: AnyArray
    """Shaped (members, ceil(rows / 8)), as `np.packbits` packs."""

    def truncate(self, count: int) -> "Bags":
        return Bags(self.bits[:count])

    def out_of_bag(self, positions: Indices) -> Mask:
        """Shaped (members, positions)."""
        masks = (128 >> (positions & 7)).astype(np.uint8)
        left_out: Mask = self.bits.take(positions >> 3, axis=1) & masks == 0
        return left_out


@dataclass(frozen=True, eq=False)
class FoldModel:
    """A model that can be questioned on rows that it did not learn from.

    Rows are positions within the job's sample. With `bags`, only the members that left a row out
    answer for it, and the committee is the published one grown `stretch` times as long.
    """

    node: Node
    train: Indices
    test: Indices
    bags: Bags | None = None
    size_ratio: float = 1.0

    def decide(self, x: Matrix, positions: Indices, count: int | None = None) -> Decision:
        """Answer for `x`, the rows at `positions` or altered copies, with `count` members.

        A row that every one of those members drew gets NaN.
        """
        node = self.node if count is None else self.node.truncate(round(count * self.size_ratio))
        if self.bags is None or not isinstance(node, WeightedEnsemble):
            return node.decide(x)
        return node.aggregate(x, self.bags.truncate(node.size).out_of_bag(positions))


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """Held-out predictions for the rows at `positions` (ascending) within the job's sample."""

    positions: Indices
    predictions: Decision
    folds: Indices
    """The fold that each of those rows is scored in."""
    fold_models: tuple[FoldModel, ...]
    members: tuple[Decision, ...] = ()
    """For the same rows, each member of a vote, blend or stack. Empty for other kinds."""
    short_of_time: bool = False
    """The time limit leaves no room to ask the witnesses about all of those rows again."""
