"""Every kind of node: its name in an artifact, and tiny examples that reach its kernels."""

from collections.abc import Iterator

import numpy as np

from tutti.arrays import Matrix
from tutti.data.encoding.tokens import compile_tokenizer
from tutti.model import calibration, sign, structural, trend
from tutti.model.column_transforms import ColumnTransforms, Preprocessed, Transform
from tutti.model.ensembles import external_members, stacking, voting
from tutti.model.exposure import Proportional
from tutti.model.features import combinations, derived, ngrams, statistics
from tutti.model.learners import knn, naive_bayes, network, svm
from tutti.model.learners.layer import Layer
from tutti.model.learners.preprocessor import Preprocessor
from tutti.model.node import Node
from tutti.model.outputs import OutputScaler
from tutti.model.quantiles import Shifted
from tutti.model.training_profile import TrainingProfile
from tutti.model.trees import boosted, forest, isolation
from tutti.model.trees.arrays import Trees
from tutti.model.trees.leaf_values import MAX_DENSE_OUTPUTS, LeafValues
from tutti.model.trees.node_table import LEAF, NodeTable
from tutti.model.trees.predictor import MIN_SWEEP_ROWS

NODE_TYPES: dict[str, type[Node]] = {
    "constant": structural.Constant,
    "select": structural.SelectColumns,
    "chain": structural.Pipeline,
    "trend": trend.LinearTrend,
    "calibrated": calibration.Calibrated,
    "voted": calibration.HardVoted,
    "tilted": calibration.Thresholded,
    "sign_clipped": sign.SignClipped,
    "shifted": Shifted,
    "proportional": Proportional,
    "vote": voting.VotingEnsemble,
    "product": voting.ProductEnsemble,
    "stack": stacking.StackingEnsemble,
    "given_value": external_members.ExternalValue,
    "given_label": external_members.ExternalLabel,
    "given_probabilities": external_members.ExternalProbabilities,
    "with_features": derived.WithFeatures,
    "ngrams": ngrams.NgramModel,
    "target_statistics": statistics.TargetStatistics,
    "combinations": combinations.Combinations,
    "tree": forest.SingleTree,
    "forest": forest.Forest,
    "boosted": boosted.BoostedTrees,
    "isolation": isolation.IsolationTrees,
    "preparation": Preprocessor,
    "transforms": ColumnTransforms,
    "preprocessed": Preprocessed,
    "network": network.DenseNetwork,
    "naive_bayes": naive_bayes.NaiveBayesClassifier,
    "neighbours": knn.NearestNeighbours,
    "kernel_machine": svm.KernelSvm,
    "coupling": svm.PairwiseCoupling,
}
"""The only node classes that an artifact can hold. A released name must never change."""
NODE_NAMES = {node_type: name for name, node_type in NODE_TYPES.items()}


def compile_kernels() -> None:
    """Compile every serving kernel, or load it from the cache, so that no request waits for one."""
    TrainingProfile(np.zeros(1), np.zeros(1), np.zeros(0)).any_far(np.zeros((1, 1)))
    compile_tokenizer()
    for node, x in examples():
        node.validate(1)
        node.decide(x)
        if node.ensemble is not None:
            node.ensemble.predict_members(x)


def examples() -> Iterator[tuple[Node, Matrix]]:
    """Yield tiny nodes, with one-column inputs that together reach every serving kernel."""
    row = np.zeros((1, 1))
    classes, value = structural.Constant(np.full(2, 0.5)), structural.Constant(np.ones(1))
    yield voting.VotingEnsemble.of([classes]).with_rule("plurality"), row
    yield voting.VotingEnsemble.of([value]).with_rule("median"), row
    yield ColumnTransforms.of(["x"], [Transform(0)]), row
    for x in (row, np.zeros((MIN_SWEEP_ROWS, 1))):
        yield from ((node, x) for node in _tree_examples())
    yield from ((node, row) for node in learner_examples())
    table, zero = np.ones((1, 2), np.float32), np.zeros(1, np.int64)
    levels = statistics.TargetStatistics(zero, zero, np.zeros(1, np.uint64), table)
    yield derived.WithFeatures(classes, 1, (ngrams.NgramModel(0, 1, table), levels), ""), row
    yield combinations.Combinations(zero, zero, zero, np.ones(1)), row


def learner_examples() -> Iterator[Node]:
    """Yield a node for each code path of the learners that are not trees."""
    inputs, one, ones = Preprocessor.example(), np.ones((1, 1)), np.ones((1, 2))
    layer, zero = Layer(np.ones((inputs.width, 2)), np.zeros(2)), np.zeros(1, np.int64)
    for scaler in (None, OutputScaler()):
        yield network.DenseNetwork(inputs, (), layer, scaler)
    yield naive_bayes.NaiveBayesClassifier(inputs, layer, zero, ones, ones)
    counts = np.array([1, 0])
    yield svm.KernelSvm(inputs, 1.0, inputs.predict(one), counts, one, one[0], OutputScaler())
    margins = structural.SelectColumns(zero.repeat(3))
    yield svm.PairwiseCoupling(margins, np.arange(3), 1.0, 1.0, np.zeros(3))
    for each in (inputs, Preprocessor.example(levels=knn.MAX_KD_TREE_WIDTH)):
        yield knn.NearestNeighbours(each, each.predict(one), zero, one[0], one[0], 1, True, 1)


def _tree_examples() -> Iterator[Node]:
    feature, child = np.array([[0, LEAF, LEAF], [1, 0, 0]], np.int32)
    no_sets = np.zeros(1, np.int64), np.zeros(0, np.uint64)
    table = NodeTable(
        np.array([0, 3]), feature, np.zeros(3), child, np.zeros(3, np.uint8), *no_sets
    )
    stump, wide = (Trees.of(table, LeafValues.of(np.eye(1, n))) for n in (1, MAX_DENSE_OUTPUTS))
    yield from (forest.Forest(np.ones(1), "plurality", trees) for trees in (stump, wide))
    yield boosted.BoostedTrees(stump, 0.0, "logistic", np.arange(2), 2)
    # Both leaves of `stump` share a row of values, which only a traversal allows.
    halves = Trees.of(
        table._replace(child=np.array([1, 0, 1], np.int32)), LeafValues.of(np.ones((2, 1)))
    )
    yield voting.VotingEnsemble.of(
        [boosted.BoostedTrees(trees, 0.0, "logistic", np.arange(2), 2) for trees in (stump, halves)]
    )
    yield isolation.IsolationTrees(stump, 0.5)
