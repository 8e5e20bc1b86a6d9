"""How AdaBoost fits its base to weighted rows, and joins the members that result."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from tutti.arrays import AnyArray, Vector
from tutti.runtime.committee import Committee, Vote, numbered
from tutti.runtime.node import Node
from tutti.runtime.trees.arrays import Trees
from tutti.runtime.trees.forest import Forest
from tutti.runtime.trees.leaf_values import Lookup
from tutti.runtime.trees.runner import TreeRunner
from tutti.spec.base import Rule
from tutti.spec.ensembles import Spec, walk
from tutti.spec.trees import Tree
from tutti.training.fit import fit
from tutti.training.grower import Grower
from tutti.training.sample import Sample


class Members(ABC):
    def __init__(self, spec: Spec, sample: Sample) -> None:
        self.spec = spec
        self.sample = sample
        self.truncated = False
        """Whether the deadline cut the latest member short."""
        self._x = sample.full_x
        self._rule: Rule = "plurality" if sample.classifies else "median"
        # R2 is defined by resampling, and weights cannot change which rows are nearest.
        self._resamples = not sample.classifies or any(s.kind == "knn" for _, s in walk(spec))

    def add(self, shares: Vector, seed: int) -> AnyArray:
        """Fit one more member to weights that sum to 1. Gives its label or value for each row."""
        rows = len(shares)
        if self._resamples:
            counts = np.random.default_rng(seed).multinomial(rows, shares)
            return self._fit(counts.astype(np.float64), seed)
        # A mean weight of 1 leaves a penalty such as C the strength that it has without boosting.
        return self._fit(shares * rows, seed)

    @abstractmethod
    def _fit(self, weights: Vector, seed: int) -> AnyArray: ...

    @abstractmethod
    def committee(self, says: Vector) -> Committee:
        """The first members, one for each say."""


def members_of(base: Spec, sample: Sample) -> Members:
    if isinstance(base, Tree) and not base.class_weight:
        return _Trees(base.resolved(), sample)
    return _AnyLearners(base, sample)


class _Trees(Members):
    """Trees share one binning of the sample, and are served as one forest."""

    def __init__(self, spec: Tree, sample: Sample) -> None:
        super().__init__(spec, sample)
        self._grower = Grower(spec, sample)
        self._grown: list[Trees] = []

    def _fit(self, weights: Vector, seed: int) -> AnyArray:
        self._grown.append(self._grower.grow(weights, seed))
        trees = self._grower.gather(self._grown[-1:])
        answers = trees.values.argmax() if self.sample.classifies else trees.values.entries
        # Naming the rows makes the runner walk: planning a sweep would cost more than the fit.
        asked = np.ones((1, len(weights)), np.bool_)
        values = Lookup(answers.astype(np.float64).reshape(-1, 1))
        return TreeRunner(trees).sums(self._x, values, present=asked)[:, 0]

    def committee(self, says: Vector) -> Committee:
        return Forest(says, self._rule, self._grower.gather(self._grown[: len(says)]))


class _AnyLearners(Members):
    def __init__(self, spec: Spec, sample: Sample) -> None:
        super().__init__(spec, sample)
        self._nodes: list[Node] = []

    def _fit(self, weights: Vector, seed: int) -> AnyArray:
        drawn = np.flatnonzero(weights)
        fitted = fit(self.spec, replace(self.sample.take(drawn), weights=weights[drawn], seed=seed))
        self.truncated = fitted.truncated
        if fitted.truncated and not self._nodes:
            self.spec = fitted.spec
        self._nodes.append(fitted.node)
        outputs, labels = fitted.node.decide(self._x)
        return labels if self.sample.classifies else outputs[:, 0]

    def committee(self, says: Vector) -> Committee:
        count = len(says)
        return Vote(says, self._rule, tuple(self._nodes[:count]), numbered("member", count))
