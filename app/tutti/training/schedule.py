"""Folds that several fits share, and the bookkeeping of their held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutti.arrays import Indices, Mask
from tutti.plan.validation import Scheme
from tutti.runtime.node import Decision, Node
from tutti.spec.ensembles import Blending, Spec, Stacking
from tutti.training.borrowing import unseen_by_versions
from tutti.training.sample import Sample
from tutti.training.splits import Fold, holdout, split, thin

WHOLE = -1
# The share of the target's variance that may lie between folds. It bounds what a stack can leak.
TELLING_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class Schedule:
    sample: Sample
    folds: tuple[Fold, ...] = ()
    warm_ups: int = 0
    """Leading folds that only teach a combiner: under time, the first scored fold needs one."""
    most_rows: int | None = None

    @classmethod
    def of(cls, spec: Spec, sample: Sample, scheme: Scheme) -> "Schedule":
        return cls(sample, _unseen_only(split(sample, scheme), unseen_by_versions(spec, sample)))

    @classmethod
    def of_team(cls, spec: Blending | Stacking, sample: Sample) -> "Schedule":
        scheme = sample.problem.scheme.overridden(spec.folds, spec.holdout)
        folds = cls.of(spec, sample, scheme).folds
        early = _warm_up(sample, folds[0]) if folds else []
        kept = _unseen_only(early, unseen_by_versions(spec, sample))
        return cls(sample, kept + folds, len(kept), spec.max_samples)

    def learning(self, turn: int) -> Sample:
        """The rows that fold `turn` learns from, or with WHOLE those of the final fit."""
        sample = self.sample.part() if turn == WHOLE else self.sample.take(self.folds[turn].train)
        return sample if self.most_rows is None else sample.take(thin(sample, self.most_rows))

    @cached_property
    def held(self) -> Indices:
        """Every held-out position, ascending. Out-of-fold predictions are in this order."""
        return self._tests[self._order]

    @cached_property
    def fold_of_held(self) -> Indices:
        sizes = [len(fold.test) for fold in self.folds]
        return np.repeat(np.arange(len(sizes)), sizes)[self._order]

    @cached_property
    def held_sample(self) -> Sample:
        return self.sample.take(self.held)

    @property
    def gives_targets_away(self) -> bool:
        """Whether the folds' mean targets differ too much to score a meta-learner across them.

        A member that missed a fold of high targets predicts low there. A meta-learner finds that
        rule on the other folds, and scores well on pure noise. It takes few rows or few groups.
        """
        if len(self.folds) < 2 or self.sample.problem.times is not None:
            return False
        held = self.held_sample
        mean, parts = held.mean_outputs(), [self.sample.take(fold.test) for fold in self.folds]
        between = sum(p.weights.sum() * np.square(p.mean_outputs() - mean).sum() for p in parts)
        # For classes, the variance is that of one-hot targets: the Gini impurity.
        squares = 1 - mean @ mean if held.classifies else np.square(held.y - mean)
        return bool(between > TELLING_SHARE * np.sum(held.weights * squares))

    def gather(self, answers: Sequence[Decision]) -> Decision:
        return Decision.joined(answers).take(self._order)

    def ask(self, nodes: Sequence[Node]) -> list[Decision]:
        """What each fold's node says of the rows that the fold held out."""
        return self.sample.in_threads(
            lambda turn: nodes[turn].decide(self.sample.take(self.folds[turn].test).full_x),
            range(len(nodes)),
        )

    @cached_property
    def _tests(self) -> Indices:
        return np.concatenate([fold.test for fold in self.folds])

    @cached_property
    def _order(self) -> Indices:
        return np.argsort(self._tests)


def _warm_up(sample: Sample, first: Fold) -> list[Fold]:
    inner = None if sample.problem.times is None else holdout(sample.take(first.train), 0.3)
    return [] if inner is None else [Fold(first.train[inner.train], first.train[inner.test])]


def _unseen_only(folds: list[Fold], unseen: Mask) -> tuple[Fold, ...]:
    """Rows that a `version` member was fitted on are never held out: it knows their answers."""
    narrowed = (Fold(fold.train, fold.test[unseen[fold.test]]) for fold in folds)
    return tuple(fold for fold in narrowed if len(fold.test))
