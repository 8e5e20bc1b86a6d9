"""Folds that several fits share, and the bookkeeping of their held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutti.arrays import Indices, Mask
from tutti.model.node import Decision, Node
from tutti.planning.validation import ValidationScheme
from tutti.spec.ensembles import Blending, Spec, Stacking
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.ensembles.external import unseen_by_versions
from tutti.training.validation.splits import Fold, holdout, split, subsample_rows

ALL_ROWS = -1
# The share of the target's variance that may lie between folds. It bounds what a stack can leak.
TELLING_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class CvPlan:
    data: TrainingSet
    seed: int
    folds: tuple[Fold, ...] = ()
    warm_up_folds: int = 0
    """Leading folds that only teach a combiner: under time, the first scored fold needs one."""
    max_rows: int | None = None

    @classmethod
    def of(cls, spec: Spec, data: TrainingSet, scheme: ValidationScheme, seed: int) -> "CvPlan":
        return cls(
            data, seed, _unseen_only(split(data, scheme, seed), unseen_by_versions(spec, data))
        )

    @classmethod
    def for_members(cls, spec: Blending | Stacking, data: TrainingSet, seed: int) -> "CvPlan":
        scheme = data.table.scheme.overridden(spec.folds, spec.holdout)
        folds = cls.of(spec, data, scheme, seed).folds
        early = _warm_up(data, folds[0], seed) if folds else []
        kept = _unseen_only(early, unseen_by_versions(spec, data))
        return cls(data, seed, kept + folds, len(kept), spec.max_samples)

    def training_set(self, turn: int) -> TrainingSet:
        """The rows that fold `turn` learns from, or with WHOLE those of the final fit."""
        data = self.data if turn == ALL_ROWS else self.data.take(self.folds[turn].train)
        return (
            data
            if self.max_rows is None
            else data.take(subsample_rows(data, self.max_rows, self.seed))
        )

    @cached_property
    def held_out(self) -> Indices:
        """Every held-out position, ascending. Out-of-fold predictions are in this order."""
        return self._tests[self._order]

    @cached_property
    def fold_ids(self) -> Indices:
        sizes = [len(fold.test) for fold in self.folds]
        return np.repeat(np.arange(len(sizes)), sizes)[self._order]

    @cached_property
    def held_out_data(self) -> TrainingSet:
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
        # For classes, the variance is that of one-hot targets: the Gini impurity.
        squares = 1 - mean @ mean if held.classifies else np.square(held.y - mean)
        return bool(between > TELLING_SHARE * np.sum(held.weights * squares))

    def merge_folds(self, answers: Sequence[Decision]) -> Decision:
        return Decision.concatenate(answers).take(self._order)

    def predict_folds(self, nodes: Sequence[Node], context: FitContext) -> list[Decision]:
        """What each fold's node says of the rows that the fold held out."""
        return context.map_in_threads(
            lambda turn: nodes[turn].decide(self.data.take(self.folds[turn].test).full_x),
            range(len(nodes)),
        )

    @cached_property
    def _tests(self) -> Indices:
        return np.concatenate([fold.test for fold in self.folds])

    @cached_property
    def _order(self) -> Indices:
        return np.argsort(self._tests)


def _warm_up(data: TrainingSet, first: Fold, seed: int) -> list[Fold]:
    inner = None if data.table.times is None else holdout(data.take(first.train), 0.3, seed)
    return [] if inner is None else [Fold(first.train[inner.train], first.train[inner.test])]


def _unseen_only(folds: list[Fold], unseen: Mask) -> tuple[Fold, ...]:
    """Rows that a `version` member was fitted on are never held out: it knows their answers."""
    narrowed = (Fold(fold.train, fold.test[unseen[fold.test]]) for fold in folds)
    return tuple(fold for fold in narrowed if len(fold.test))
