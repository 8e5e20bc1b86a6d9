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
    """The members that AdaBoost has fitted so far."""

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
        """Fit one more member to weights that sum to 1, and return its prediction for each row."""
        rows = len(shares)
        if self._resamples:
            counts = np.random.default_rng(seed).multinomial(rows, shares)
            return self._fit(counts.astype(np.float64), seed)
        # A mean weight of 1 leaves a penalty such as C the strength that it has without boosting.
        return self._fit(shares * rows, seed)

    @abstractmethod
    def _fit(self, weights: Vector, seed: int) -> AnyArray: ...

    @abstractmethod
    def ensemble(self, alphas: Vector) -> WeightedEnsemble:
        """Return the first `len(alphas)` members as one node, with those weights."""


def boosted_members(base: Spec, data: TrainingSet, context: FitContext) -> BoostedMembers:
    """Return an empty list of members, of the class that suits `base`."""
    if isinstance(base, Tree) and not base.class_weight:
        return _BoostedTrees(base.resolved(), data, context)
    return _BoostedNodes(base, data, context)


class _BoostedTrees(BoostedMembers):
    """Trees, which share one binning of the data and compile to one forest."""

    def __init__(self, spec: Tree, data: TrainingSet, context: FitContext) -> None:
        super().__init__(spec, data, context)
        self._grower = Grower(spec, data, context)
        self._grown: list[Trees] = []

    def _fit(self, weights: Vector, seed: int) -> AnyArray:
        self._grown.append(self._grower.grow(weights, seed))
        trees = self._grower.concatenate(self._grown[-1:])
        predictions = trees.values.argmax() if self.data.classifies else trees.values.entries
        # A mask makes the predictor traverse the tree: its batch layout would cost more to
        # build than the fit did.
        every_row = np.ones((1, len(weights)), np.bool_)
        values = KernelValues(predictions.astype(np.float64).reshape(-1, 1))
        return TreePredictor(trees).sums(self._x, values, present=every_row)[:, 0]

    def ensemble(self, alphas: Vector) -> WeightedEnsemble:
        return Forest(alphas, self._rule, self._grower.concatenate(self._grown[: len(alphas)]))


class _BoostedNodes(BoostedMembers):
    """Members of any other kind, each fitted through `fit`."""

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

    def ensemble(self, alphas: Vector) -> WeightedEnsemble:
        nodes = tuple(self._nodes[: len(alphas)])
        return VotingEnsemble(alphas, self._rule, nodes, numbered_names("member", len(nodes)))
