"""A single decision tree."""

from tutti.model.trees.forest import SingleTree
from tutti.spec.trees import Tree
from tutti.training.core.context import FitContext
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted
from tutti.training.grower import Grower


def fit_tree(spec: Tree, data: TrainingSet, context: FitContext) -> Fitted:
    """Grow one CART tree on all of `data`."""
    grower = Grower(spec, data, context)
    trees = grower.concatenate([grower.grow(data.weights, context.seed)])
    return Fitted(SingleTree(trees), spec.resolved())
