"""How AdaBoost fits its base to weighted rows, and joins the members that result."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from tutti.arrays import AnyArray, Vector
from tutti.model.ensembles.voting import VotingEnsemble, WeightedEnsemble, numbered_names
from tutti.model.node import Node
from tutti.model.trees.arrays import Trees
from tutti.model.trees.forest import Forest
from tutti.model.trees.leaf_values import KernelValues
from tutti.model.trees.predictor import TreePredictor
from tutti.spec.base import Rule
from tutti.spec.ensembles import Spec, walk
from tutti.spec.trees import Tree
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.fit import fit
from tutti.training.grower import Grower


class BoostedMembers(ABC):
    def __init__(self, spec: Spec, data: TrainingSet, context: FitContext) -> None:
        self.spec = spec
        self.data = data
        self.context = context
        self.truncated = False
        """Whether the deadline cut the latest member short."""
        self._x = data.full_x
        self._rule: Rule = "plurality" if data.classifies else "median"
        # R2 is defined by resampling, and weights cannot change which rows are nearest.
        weighting = {part.traits.weighting for _, part in walk(spec)}
        self._resamples = not data.classifies or "votes_only" in weighting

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
    def committee(self, says: Vector) -> WeightedEnsemble:
        """The first members, one for each say."""


def members_of(base: Spec, data: TrainingSet, context: FitContext) -> BoostedMembers:
    if isinstance(base, Tree) and not base.class_weight:
        return _Trees(base.resolved(), data, context)
    return _AnyLearners(base, data, context)


class _Trees(BoostedMembers):
    """Trees share one binning of the sample, and are served as one forest."""

    def __init__(self, spec: Tree, data: TrainingSet, context: FitContext) -> None:
        super().__init__(spec, data, context)
        self._grower = Grower(spec, data, context)
        self._grown: list[Trees] = []

    def _fit(self, weights: Vector, seed: int) -> AnyArray:
        self._grown.append(self._grower.grow(weights, seed))
        trees = self._grower.concatenate(self._grown[-1:])
        answers = trees.values.argmax() if self.data.classifies else trees.values.entries
        # Naming the rows makes the runner walk: planning a sweep would cost more than the fit.
        asked = np.ones((1, len(weights)), np.bool_)
        values = KernelValues(answers.astype(np.float64).reshape(-1, 1))
        return TreePredictor(trees).sums(self._x, values, present=asked)[:, 0]

    def committee(self, says: Vector) -> WeightedEnsemble:
        return Forest(says, self._rule, self._grower.concatenate(self._grown[: len(says)]))


class _AnyLearners(BoostedMembers):
    def __init__(self, spec: Spec, data: TrainingSet, context: FitContext) -> None:
        super().__init__(spec, data, context)
        self._nodes: list[Node] = []

    def _fit(self, weights: Vector, seed: int) -> AnyArray:
        drawn = np.flatnonzero(weights)
        data = replace(self.data.take(drawn), weights=weights[drawn])
        fitted = fit(self.spec, data, self.context.child(seed=seed))
        self.truncated = fitted.truncated
        if fitted.truncated and not self._nodes:
            self.spec = fitted.spec
        self._nodes.append(fitted.node)
        outputs, labels = fitted.node.decide(self._x)
        return labels if self.data.classifies else outputs[:, 0]

    def committee(self, says: Vector) -> WeightedEnsemble:
        count = len(says)
        return VotingEnsemble(
            says, self._rule, tuple(self._nodes[:count]), numbered_names("member", count)
        )
