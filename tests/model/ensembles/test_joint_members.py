from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from tests.support.problems import mixed_frame, model_of
from tutti.model.trees.symmetric import SymmetricTests

BOOSTING = {"kind": "gradient_boosting", "n_estimators": 20}
SYMMETRIC = BOOSTING | {"symmetric": True, "max_leaf_nodes": 16, "min_samples_leaf": 1}
MEMBERS = [SYMMETRIC, BOOSTING, {"kind": "linear"}, SYMMETRIC | {"extra_trees": True}, BOOSTING]
UNSCORED = {"validation": {"method": "none"}}


def with_missing_levels(classes):
    frame = mixed_frame(300, classes)
    return frame.with_columns(colour=pl.when(pl.col("a") > -1).then("colour"))


def awkward_rows(model):
    """Training rows, with some cells missing, infinite, on a threshold or of no known level."""
    random, x = np.random.default_rng(0), model.background[:200].copy()
    odd = [np.nan, np.inf, -np.inf, -0.5, -0.0, 1.5, 70, *model.root.members[0].trees.threshold[:9]]
    return np.where(random.random(x.shape) < 0.3, random.choice(odd, x.shape), x)


@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize("kind", ["voting", "blending", "stacking"])
def test_a_few_rows_get_the_same_bits_as_they_do_in_a_batch(kind, classes):
    spec = {"kind": kind, "members": MEMBERS} | ({} if kind == "voting" else {"folds": 2})
    if kind == "blending" and classes:
        spec["pooling"] = "product"
    if kind != "voting":
        spec["refit"] = True
    model = model_of(with_missing_levels(classes), spec, **UNSCORED)
    root, x = model.root, awkward_rows(model)
    if kind == "blending":
        root = replace(root, weights=np.array([0.3, 0.1, 0.2, 0.7, 0.0]))
    assert SymmetricTests.of(root.members[0].trees) is not None
    few = [root.predict(part) for part in np.split(x, [1, 2, *range(5, len(x), 7)])]
    np.testing.assert_array_equal(np.concatenate(few), root.predict(x))


def test_trees_are_symmetric_only_if_each_depth_has_one_test():
    trees = model_of(mixed_frame(300), SYMMETRIC, **UNSCORED).root.trees
    assert SymmetricTests.of(trees).depths.max() == 4
    flags = trees.flags.copy()
    flags[2] ^= 1
    assert SymmetricTests.of(replace(trees, flags=flags)) is None
    assert SymmetricTests.of(model_of(mixed_frame(300), BOOSTING, **UNSCORED).root.trees) is None


def test_asking_for_the_average_does_not_join_the_members_each_time():
    spec = {"kind": "blending", "members": MEMBERS[:2], "folds": 2, "pooling": "product"}
    root = model_of(mixed_frame(100), spec, **UNSCORED).root
    assert root.with_rule("average") is root.with_rule("average") is not root
