"""Time batch prediction against YDF and oneDAL.

Each peer trains its own model, which is then converted, so both sides run the very same trees.
Peers get float32, which is their best, and Tutti gets the same numbers as float64. One thread.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable

import numpy as np
import sklearnex
import ydf
from sklearnex.ensemble import RandomForestClassifier

from benchmarks.serving.stage import LEAVES, ROUNDS, ydf_boosted
from benchmarks.support.harness import Result, Synthetic, best_of, print_results, synthetic
from tutti.arrays import AnyArray, Matrix
from tutti.convert.linked_trees import LinkedTrees, from_scikit_learn
from tutti.model.node import Node
from tutti.model.trees.arrays import Trees
from tutti.model.trees.boosted import BoostedTrees
from tutti.model.trees.forest import Forest

TRAINING_ROWS = 20_000
BATCH_ROWS = 100_000


def boosted_batch(train: Synthetic, x: Matrix) -> Result:
    """Time boosted trees on `x` against YDF, which trained them."""
    table = dict(zip(train.names, train.x.T, strict=True)) | {"y": train.y.astype(int)}
    model = ydf_boosted(table)
    names = [column.name for column in model.data_spec().columns]
    columns = [train.names.index(name) if name != "y" else -1 for name in names]
    trees = Trees.concatenate([_from_ydf(tree.root, columns) for tree in model.iter_trees()])
    assert len(trees.values) == ROUNDS * LEAVES
    node = BoostedTrees(trees, float(model.initial_predictions()[0]), "logistic", np.arange(2), 2)
    batch = dict(zip(train.names, x.T.astype(np.float32, order="C"), strict=True))
    work = f"Batch: {ROUNDS} boosted trees of {LEAVES} leaves"
    return _compare_with_peer(work, node, x, "YDF", lambda: model.predict(batch, num_threads=1))


def _from_ydf(root: ydf.tree.AbstractNode, columns: list[int]) -> Trees:
    splits: list[list[float]] = []
    values: list[list[float]] = []

    def link(node: ydf.tree.AbstractNode) -> int:
        if node.is_leaf:
            values.append([node.value.value])
            return -len(values)
        number, test = len(splits), node.condition
        splits.append([columns[test.attribute], np.nextafter(test.threshold, -np.inf)])
        splits[number] += [link(node.neg_child), link(node.pos_child)]
        return number

    link(root)
    table = np.array(splits)
    feature, left, right = table[:, [0, 2, 3]].T.astype(np.int64)
    flags, count = np.zeros_like(feature), np.array([len(splits)])
    return LinkedTrees(count, feature, table[:, 1], flags, left, right, np.array(values)).to_trees()


def forest_batch(train: Synthetic, x: Matrix) -> Result:
    """Time a forest on `x` against oneDAL, which trained it."""
    model = RandomForestClassifier(100, random_state=0, n_jobs=1)
    model.fit(train.x.astype(np.float32), train.y)
    columns = np.arange(x.shape[1])
    parts = []
    for tree in model.estimators_:
        counts = tree.tree_.value[:, 0]
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
        parts.append(from_scikit_learn(tree.tree_, columns, shares))
    node = Forest(np.ones(len(parts)), "average", Trees.concatenate(parts))
    batch = x.astype(np.float32)
    with sklearnex.config_context(assume_finite=True):
        work = "Batch: a forest of 100 deep trees"
        return _compare_with_peer(work, node, x, "oneDAL", lambda: model.predict_proba(batch)[:, 1])


def _compare_with_peer(
    work: str, node: Node, x: Matrix, peer: str, predict: Callable[[], AnyArray]
) -> Result:
    node.validate(x.shape[1])
    np.testing.assert_allclose(node.predict(x)[:, 1], predict(), atol=1e-4)
    ours, theirs = (1e6 * seconds / len(x) for seconds in best_of(lambda: node.predict(x), predict))
    return Result(work, "µs a row", ours, peer, theirs, 2.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", help="compile Tutti's kernels for this processor, say haswell")
    if cpu := parser.parse_args().cpu:
        # Numba reads its target at import. Empty features stop it from adding the host's.
        with tempfile.TemporaryDirectory() as cache:
            target = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": cache}
            command = [sys.executable, "-m", "benchmarks.serving.batch"]
            sys.exit(subprocess.call(command, env=os.environ | target))
    train, test = synthetic(TRAINING_ROWS + BATCH_ROWS).split(TRAINING_ROWS)
    x = test.x.astype(np.float32).astype(np.float64)
    print_results([boosted_batch(train, x), forest_batch(train, x)])


if __name__ == "__main__":
    main()
