"""A single decision tree."""

from tutti.runtime.trees.forest import SingleTree
from tutti.spec.trees import Tree
from tutti.training.grower import Grower
from tutti.training.sample import Fitted, Sample


def fit_tree(spec: Tree, sample: Sample) -> Fitted:
    grower = Grower(spec, sample)
    trees = grower.gather([grower.grow(sample.weights, sample.seed)])
    return Fitted(SingleTree(trees), spec.resolved())
