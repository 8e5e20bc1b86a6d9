"""Out-of-fold predictions, each from a model that was not fitted on its row, and those models."""

from dataclasses import dataclass, replace

import numpy as np

from tutti.arrays import AnyArray, Indices, Mask, Matrix
from tutti.model.ensembles.voting import WeightedEnsemble
from tutti.model.node import Decision, Node


@dataclass(frozen=True, eq=False)
class Bags:
    """One bit for each member and each row of the training set: whether the member drew the row."""

    bits: AnyArray
    """Shaped (members, ceil(rows / 8)), as `np.packbits` packs."""

    def truncate(self, count: int) -> "Bags":
        """Return the bags of the first `count` members."""
        return Bags(self.bits[:count])

    def out_of_bag(self, positions: Indices) -> Mask:
        """Return whether each member left each row out, shaped (members, positions)."""
        masks = (128 >> (positions & 7)).astype(np.uint8)
        left_out: Mask = self.bits.take(positions >> 3, axis=1) & masks == 0
        return left_out


@dataclass(frozen=True, eq=False)
class FoldModel:
    """A model that was fitted on the positions `train`, and can be scored on `test`.

    With `bags` it was fitted on all rows, and only the members that left a row out predict it.
    It is then the published ensemble, grown to `size_ratio` times as many members.
    """

    node: Node
    train: Indices
    test: Indices
    bags: Bags | None = None
    size_ratio: float = 1.0

    def decide(self, x: Matrix, positions: Indices, count: int | None = None) -> Decision:
        """Predict `x`, the rows at `positions` or altered copies, with the first `count` members.

        A row that every one of those members drew gets NaN.
        """
        node = self.node if count is None else self.node.truncate(round(count * self.size_ratio))
        if self.bags is None or not isinstance(node, WeightedEnsemble):
            return node.decide(x)
        return node.aggregate(x, self.bags.truncate(node.size).out_of_bag(positions))


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """Out-of-fold predictions for the rows at `positions` (ascending) in the job's training set."""

    positions: Indices
    predictions: Decision
    folds: Indices
    """The fold that each of those rows is scored in."""
    fold_models: tuple[FoldModel, ...]
    members: tuple[Decision, ...] = ()
    """Each member's predictions for the same rows, in a vote, blend or stack; otherwise empty."""
    short_of_time: bool = False
    """Whether the time limit leaves no room to predict all of those rows again."""
    quantiles: Matrix | None = None
    """Shaped (positions, levels), in a job with `quantiles`."""

    def take(self, rows: Indices | Mask) -> "OutOfFold":
        """Return the predictions for some of the rows."""
        return replace(
            self,
            positions=self.positions[rows],
            predictions=self.predictions.take(rows),
            folds=self.folds[rows],
            members=tuple(member.take(rows) for member in self.members),
            quantiles=None if self.quantiles is None else self.quantiles[rows],
        )

    @property
    def is_out_of_bag(self) -> bool:
        """Whether the predictions come from a bootstrap's left-out rows, and not from folds."""
        return any(model.bags is not None for model in self.fold_models)

    @property
    def by_fold(self) -> list[Indices]:
        """For each fold, the indices of its rows within `positions`."""
        return [np.flatnonzero(self.folds == fold) for fold in np.unique(self.folds)]
