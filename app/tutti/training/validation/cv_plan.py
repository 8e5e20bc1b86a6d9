"""A cross-validation plan: folds that several fits share, and the order of their test rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutti.arrays import Indices
from tutti.model.node import Decision, Node
from tutti.planning.external_members import external_key
from tutti.planning.validation import ValidationScheme
from tutti.spec.ensembles import Blending, Spec, Stacking, walk
from tutti.spec.external import VersionMember
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.validation.splits import Fold, holdout, split, subsample_rows

ALL_ROWS = -1
"""In place of a fold's index, the final fit."""
# The share of the target's variance that may lie between folds. It bounds what a stack can leak.
MAX_BETWEEN_FOLD_VARIANCE = 0.02


@dataclass(frozen=True, eq=False)
class CvPlan:
    """The folds of a training set. It has none where the rows cannot be split."""

    data: TrainingSet
    seed: int
    folds: tuple[Fold, ...] = ()
    warm_up_folds: int = 0
    """In a time series, extra early folds that are not scored. They give the combiner of the
    first scored fold something to be fitted on."""
    max_rows: int | None = None
    """The most rows that one fit is given."""

    @classmethod
    def of(cls, spec: Spec, data: TrainingSet, scheme: ValidationScheme, seed: int) -> "CvPlan":
        """Return the folds on which `spec` is scored."""
        return cls(data, seed, _unseen_only(split(data, scheme, seed), spec, data))

    @classmethod
    def for_members(cls, spec: Blending | Stacking, data: TrainingSet, seed: int) -> "CvPlan":
        """Return the folds on which the members of a blend or stack are fitted."""
        scheme = data.table.scheme.overridden(spec.folds, spec.holdout)
        folds = cls.of(spec, data, scheme, seed).folds
        early = _warm_up_fold(data, folds[0], seed) if folds else []
        kept = _unseen_only(early, spec, data)
        return cls(data, seed, kept + folds, len(kept), spec.max_samples)

    def training_set(self, fold: int) -> TrainingSet:
        """Return the rows that a fold is fitted on, or with `ALL_ROWS` those of the final fit."""
        data = self.data if fold == ALL_ROWS else self.data.take(self.folds[fold].train)
        if self.max_rows is None:
            return data
        return data.take(subsample_rows(data, self.max_rows, self.seed))

    @cached_property
    def held_out(self) -> Indices:
        """Every held-out position, ascending. Out-of-fold predictions are in this order."""
        return self._tests[self._order]

    @cached_property
    def fold_ids(self) -> Indices:
        """The index of the fold that tests each row of `held_out`."""
        sizes = [len(fold.test) for fold in self.folds]
        return np.repeat(np.arange(len(sizes)), sizes)[self._order]

    @cached_property
    def held_out_data(self) -> TrainingSet:
        """The rows `held_out`, as a training set."""
        return self.data.take(self.held_out)

    @property
    def leaks_target(self) -> bool:
        """Whether the folds' mean targets differ too much to score a meta-learner across them.

        A member that missed a fold of high targets predicts low there. A meta-learner finds that
        rule on the other folds, and scores well on pure noise. It takes few rows or few groups.
        """
        if len(self.folds) < 2 or self.data.table.times is not None:
            return False
        held = self.held_out_data
        mean, parts = held.mean_outputs(), [self.data.take(fold.test) for fold in self.folds]
        between = sum(p.weights.sum() * np.square(p.mean_outputs() - mean).sum() for p in parts)
        # In classification, the variance is that of one-hot targets: the Gini impurity.
        squares = 1 - mean @ mean if held.classifies else np.square(held.y - mean)
        return bool(between > MAX_BETWEEN_FOLD_VARIANCE * np.sum(held.weights * squares))

    def merge_folds(self, predictions: Sequence[Decision]) -> Decision:
        """Join each fold's predictions for its test rows, in the order of `held_out`."""
        return Decision.concatenate(predictions).take(self._order)

    def predict_folds(self, nodes: Sequence[Node], context: FitContext) -> list[Decision]:
        """Return each fold's predictions for its test rows, given one node for each fold."""
        return context.map_in_threads(
            lambda fold: nodes[fold].decide(self.data.take(self.folds[fold].test).full_x),
            range(len(nodes)),
        )

    @cached_property
    def _tests(self) -> Indices:
        return np.concatenate([fold.test for fold in self.folds])

    @cached_property
    def _order(self) -> Indices:
        return np.argsort(self._tests)


def _warm_up_fold(data: TrainingSet, first: Fold, seed: int) -> list[Fold]:
    inner = None if data.table.times is None else holdout(data.take(first.train), 0.3, seed)
    return [] if inner is None else [Fold(first.train[inner.train], first.train[inner.test])]


def _unseen_only(folds: list[Fold], spec: Spec, data: TrainingSet) -> tuple[Fold, ...]:
    """Drop test rows that a `version` member was fitted on, since it knows their targets."""
    unseen = np.ones(len(data), np.bool_)
    for _, member in walk(spec):
        if isinstance(member, VersionMember):
            unseen_by_member = data.table.external[external_key(member)].unseen
            assert unseen_by_member is not None
            unseen &= unseen_by_member[data.rows]
    narrowed = (Fold(fold.train, fold.test[unseen[fold.test]]) for fold in folds)
    return tuple(fold for fold in narrowed if len(fold.test))
