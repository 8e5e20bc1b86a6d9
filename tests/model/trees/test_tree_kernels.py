from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher

from tests.support.stored_trees import edge_rows, plain_leaves, random_trees, values_at
from tutti.errors import Code, TuttiError
from tutti.model.ensembles import rules
from tutti.model.kinds import compile_kernels
from tutti.model.trees import (
    arrays,
    boosted,
    isolation,
    sweep,
    sweep_plan,
    traversal,
    traversal_layout,
)
from tutti.model.trees.arrays import Trees
from tutti.model.trees.boosted import BoostedTrees
from tutti.model.trees.forest import Forest, SingleTree
from tutti.model.trees.isolation import IsolationTrees
from tutti.model.trees.leaf_values import KernelValues
from tutti.model.trees.predictor import TreePredictor, leaf_indices

SHAPES = {
    "bare roots": (3, 1, 0),
    "stumps": (41, 2, 0),
    "more cuts in a column than a lane holds": (60, 31, 0),
    "the most leaves that are swept": (20, 256, 0),
    "too many leaves to sweep": (3, 257, 0),
    "few levels": (30, 12, 10),
    "sets of several words": (50, 12, 150),
    "deep with sets": (2, 600, 150),
    "more trees than walk at once": (530, 3, 0),
}


def shaped(name, outputs=1):
    count, size, levels = SHAPES[name]
    trees = random_trees(1, count, size, outputs=outputs, levels=levels)
    assert trees.validate(5) == outputs
    return trees, levels


@pytest.mark.parametrize("name", SHAPES)
def test_rows_take_the_stored_branch_at_every_edge(name):
    trees, levels = shaped(name)
    x = edge_rows(trees, 120, levels=levels)
    expected = plain_leaves(trees, x)
    np.testing.assert_array_equal(leaf_indices(trees, x), expected)
    np.testing.assert_array_equal(leaf_indices(trees, x[:20]), expected[:20])


@pytest.mark.parametrize("outputs", [1, 2, 5, 40])
@pytest.mark.parametrize("name", SHAPES)
def test_a_row_sums_to_the_same_bits_alone_and_in_any_batch(name, outputs):
    trees, levels = shaped(name, outputs)
    x = edge_rows(trees, 2049, levels=levels)
    weights = np.random.default_rng(0).random(len(trees))
    runner = TreePredictor(trees)
    whole = runner.sums(x, weights=weights)

    terms = weights[:, None] * values_at(trees, leaf_indices(trees, x))
    np.testing.assert_array_equal(whole, np.cumsum(terms, axis=1)[:, -1])
    everyone = np.ones((len(trees), len(x)), np.bool_)
    np.testing.assert_array_equal(runner.sums(x, weights=weights, present=everyone), whole)
    for rows in (0, 1, 7, 33):
        np.testing.assert_array_equal(runner.sums(x[:rows], weights=weights), whole[:rows])


@pytest.mark.parametrize("name", [name for name in SHAPES if SHAPES[name][1] <= 256])
def test_small_trees_are_swept_in_large_batches(name):
    assert TreePredictor(shaped(name)[0])._plan is not None


@pytest.mark.parametrize("rows", [1, 9, 100])
def test_trees_are_added_to_groups_in_turn(rows):
    trees = random_trees(2, 603, 4)
    x = edge_rows(trees, rows)
    terms = values_at(trees, leaf_indices(trees, x)).reshape(rows, -1, 3)
    np.testing.assert_array_equal(
        TreePredictor(trees).sums(x, groups=3), terms.cumsum(axis=1)[:, -1]
    )


@pytest.mark.parametrize("outputs", [15, 16, 17, 26, 64])
def test_a_sweep_of_full_leaves_gives_a_traversal_s_bits_at_any_width(outputs):
    trees, random = random_trees(4, 18, 9), np.random.default_rng(0)
    values = KernelValues(random.normal(size=(len(trees.values), outputs)))
    x, weights = edge_rows(trees, 1100), random.random(len(trees))
    sums = partial(TreePredictor(trees).sums, x, values, weights, 3.0, groups=2)
    np.testing.assert_array_equal(sums(), sums(present=np.ones((len(trees), len(x)), np.bool_)))


def test_joined_and_shortened_trees_keep_their_predictions():
    parts = [random_trees(seed, 4, 9, levels=100) for seed in range(3)]
    joined = Trees.concatenate([part.truncate(3) for part in parts])
    joined.validate(5)
    x = edge_rows(joined, 50, levels=100)
    expected = np.hstack([values_at(part, plain_leaves(part, x)[:, :3]) for part in parts])
    np.testing.assert_array_equal(values_at(joined, leaf_indices(joined, x)), expected)


def test_threads_may_race_to_the_first_prediction():
    trees = random_trees(3, 40, 20, outputs=2)
    x = edge_rows(trees, 200)
    forest, expected = (Forest(np.ones(40), "average", trees) for _ in range(2))
    with ThreadPoolExecutor(4) as pool:
        for answer in pool.map(forest.predict, [x, x[:5]] * 8):
            np.testing.assert_array_equal(answer, expected.predict(x)[: len(answer)])


def changed(trees, field, position, value):
    if field in ("counts", "columns", "entries"):
        return replace(trees, values=changed_array(trees.values, field, position, value))
    return changed_array(trees, field, position, value)


def changed_array(trees, field, position, value):
    array = getattr(trees, field)
    array = array.astype(np.promote_types(array.dtype, np.uint8 if field == "flags" else np.int32))
    array[position] = value
    return replace(trees, **{field: array})


@pytest.mark.parametrize(
    ("field", "position", "value"),
    [
        ("pair", 0, -1),
        ("pair", 0, 1),
        ("pair", 0, 2**31 - 1),
        ("leaf_rows", -1, -1),
        ("leaf_rows", -1, 24),
        ("feature", 0, 5),
        ("feature", 0, -2),
        ("feature", 0, -1),
        ("threshold", 0, np.nan),
        ("starts", 0, 1),
        ("starts", 1, 0),
        ("starts", 1, -(2**63)),
        ("starts", 1, 2**63 - 1),
        ("starts", -1, 46),
        ("set_starts", -1, 10**6),
        ("entries", 0, np.inf),
        ("counts", 0, 0),
        ("counts", 0, 2),
        ("columns", 0, -1),
        ("columns", 0, 1),
    ],
)
def test_damaged_trees_are_refused(field, position, value):
    with pytest.raises(TuttiError) as refusal:
        changed(random_trees(4, 3, 8, levels=70), field, position, value).validate(5)
    assert refusal.value.code is Code.INVALID_ARTIFACT


def test_whatever_damage_passes_validation_still_runs_as_stored():
    random = np.random.default_rng(5)
    sound = random_trees(5, 12, 6, levels=70)
    x = edge_rows(sound, 32, levels=70)
    passed = 0
    for _ in range(300):
        field = random.choice(
            ["starts", "feature", "threshold", "pair", "leaf_rows", "flags", "set_starts"]
        )
        value = random.choice(
            [0, 1, 2, 3, 5, 11, 255] if field == "flags" else [-2, -1, 0, 1, 3, 9]
        )
        trees = changed(sound, field, random.integers(len(getattr(sound, field))), value)
        try:
            trees.validate(5)
        except TuttiError:
            continue
        passed += 1
        expected = plain_leaves(trees, x[:4])
        np.testing.assert_array_equal(leaf_indices(trees, x)[:4], expected)
        np.testing.assert_array_equal(leaf_indices(trees, x[:4]), expected)
    assert 50 < passed < 250


def test_no_input_needs_a_kernel_that_the_examples_did_not_reach():
    modules = (arrays, boosted, isolation, rules, sweep, sweep_plan, traversal, traversal_layout)
    kernels = [k for module in modules for k in vars(module).values() if isinstance(k, Dispatcher)]
    compile_kernels()
    compiled = [len(kernel.signatures) for kernel in kernels]

    for name in ("bare roots", "few levels", "deep with sets"):
        (shares, levels), (values, _) = shaped(name, 3), shaped(name)
        forest = Forest(np.ones(len(shares)), "average", shares)
        nodes = [forest, forest.with_rule("majority"), SingleTree(shares.truncate(1))]
        many = Forest(forest.weights, "average", shaped(name, 40)[0])
        nodes += [many, many.with_rule("plurality")]
        nodes += [BoostedTrees(values, 1.0, "exp", np.arange(1), 1), IsolationTrees(values, 0.5)]
        for x in (edge_rows(shares, rows, levels=levels) for rows in (1, 2, 100)):
            forest.predict_members(x)
            for node in nodes:
                node.decide(x)
    assert [len(kernel.signatures) for kernel in kernels] == compiled
