import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.support.stored_trees import values_at
from tests.support.trees import awkward, column, noisy, sample_of
from tutti.model.trees.node_table import CATEGORY, LEAF
from tutti.model.trees.predictor import leaf_indices
from tutti.spec.trees import Tree
from tutti.training.core.context import FitContext
from tutti.training.grower import Grower, compile_grower
from tutti.training.grower.kernel import grow_tree
from tutti.training.learners.tree import fit_tree

STUMP = Tree(max_depth=1)


def labels(node, x):
    return node.decide(x).labels.tolist()


@pytest.mark.parametrize("classes", [0, 2, 5])
@pytest.mark.parametrize(("rows", "depth"), [(20, 1), (800, 4)])
@pytest.mark.parametrize("least", [1, 6])
def test_a_weighted_tree_equals_scikit_learns(classes, rows, depth, least):
    x, y = noisy(rows, classes)
    weights = np.random.default_rng(1).uniform(0.2, 3, rows)
    settings = {"max_depth": depth, "min_samples_leaf": least, "min_samples_split": 20}
    ours = fit_tree(Tree(**settings), sample_of(x, y, classes, weights=weights), FitContext()).node
    theirs = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(**settings)
    theirs.fit(x, y, sample_weight=weights)
    expected = theirs.predict_proba(x) if classes else theirs.predict(x)[:, None]
    np.testing.assert_allclose(ours.predict(x), expected, atol=1e-9)


@pytest.mark.parametrize(("rows", "depth"), [(20, 1), (800, 4)])
def test_missing_values_are_placed_as_scikit_learn_places_them(rows, depth):
    x, y = noisy(rows)
    x[np.random.default_rng(1).random(x.shape) < 0.2] = np.nan
    settings = {"max_depth": depth, "min_samples_split": 20}
    expected = DecisionTreeRegressor(**settings).fit(x, y).predict(x)
    ours = fit_tree(Tree(**settings), sample_of(x, y), FitContext()).node
    np.testing.assert_allclose(ours.predict(x)[:, 0], expected, atol=1e-9)


@pytest.mark.parametrize("random_cuts", [False, True])
@pytest.mark.parametrize("classes", [0, 2, 7])
@pytest.mark.parametrize("least", [1, 5])
def test_each_leaf_holds_the_mean_of_the_rows_that_reach_it(random_cuts, classes, least):
    data = awkward(1200, classes)
    grower = Grower(Tree(min_samples_leaf=least), data, FitContext(), random_cuts=random_cuts)
    trees = grower.concatenate([grower.grow(data.weights, seed) for seed in range(2)])
    assert trees.validate(5) == (classes or 1)
    assert (trees.flags == CATEGORY).any()
    targets = np.eye(classes)[data.labels] if classes else data.y[:, None]
    reached = leaf_indices(trees, data.full_x)
    assert np.unique(reached).tolist() == np.flatnonzero(trees.feature == LEAF).tolist()
    for leaf in reached.T:
        assert np.bincount(leaf)[leaf].min() >= least
        sums = [np.bincount(leaf, data.weights * target)[leaf] for target in targets.T]
        means = np.array(sums) / np.bincount(leaf, data.weights)[leaf]
        np.testing.assert_allclose(values_at(trees, leaf), means.T, atol=1e-12)


@pytest.mark.parametrize(
    ("low", "high", "threshold"),
    [
        (1.8, 2.0, 1.9),
        (16777218, 16777220, 16777219),
        (1_700_000_000, 1_700_000_001, 1_700_000_000.5),
        (1.0, np.nextafter(1, 2), 1.0),
        (np.nextafter(1, 0), 1.0, np.nextafter(1, 0)),
        (-1.7e308, 1.7e308, 0.0),
    ],
)
def test_a_stump_cuts_midway_in_float64(low, high, threshold):
    node = fit_tree(STUMP, sample_of([low, high], [0, 1], 2), FitContext()).node
    asked = low, np.nextafter(threshold, -np.inf), threshold, np.nextafter(threshold, np.inf), high
    assert labels(node, column(*asked)) == [0, 0, 0, 1, 1]


def test_a_stump_finds_the_exact_second_among_thousands():
    times = 1_700_000_000.0 + np.arange(9000)
    node = fit_tree(STUMP, sample_of(times, times > times[3717], 2), FitContext()).node
    assert node.trees.threshold[0] == times[3717] + 0.5


def test_a_few_extreme_values_are_cut_off_from_ordinary_ones():
    random = np.random.default_rng(0)
    amounts = np.append(random.uniform(0, 100, 60_000), [5e3, 6e3, 1e15])
    node = fit_tree(STUMP, sample_of(amounts, amounts > 1000, 2), FitContext()).node
    assert node.predict(column(99.999, 2000, 4000))[:, 1].tolist() == [0, 0, 1]


@pytest.mark.parametrize(("offset", "scale"), [(1e8, 1), (0, 1e300), (0, 1e-300)])
def test_targets_are_recovered_at_any_offset_and_scale(offset, scale):
    x = np.random.default_rng(0).random((2000, 1))
    y = offset + scale * x[:, 0]
    assert (fit_tree(Tree(), sample_of(x, y), FitContext()).node.predict(x)[:, 0] == y).all()


@pytest.mark.parametrize("copies", [1, 100])
@pytest.mark.parametrize(("weights", "side"), [([5, 1, 1], 0), ([1, 1, 1], 1)])
@pytest.mark.parametrize("levels", [None, {0: 4}])
def test_what_training_never_saw_goes_to_the_heavier_side(copies, weights, side, levels):
    weights = np.array(weights * copies, np.float64)
    data = sample_of([0, 1, 2] * copies, [0, 1, 1] * copies, 2, levels, weights=weights)
    unseen = column(np.nan, 3) if levels else column(np.nan)
    assert set(labels(fit_tree(STUMP, data, FitContext()).node, unseen)) == {side}


@pytest.mark.parametrize("copies", [1, 100])
def test_being_missing_can_be_the_signal(copies):
    node = fit_tree(
        STUMP, sample_of([3, 3, np.nan] * copies, [0, 0, 1] * copies, 2), FitContext()
    ).node
    assert labels(node, column(-1e300, 3, 1e300, np.nan)) == [0, 0, 0, 1]


@pytest.mark.parametrize("levels", [9, 3000])
def test_one_split_parts_any_two_sets_of_levels(levels):
    codes = np.tile(np.arange(levels), 3)
    y = codes % 3 == 1
    node = fit_tree(Tree(), sample_of(codes, y, 2, {0: levels}), FitContext()).node
    assert len(node.trees.feature) == 3
    assert labels(node, column(*codes)) == y.tolist()


def test_xor_of_categories_is_learned():
    x = np.array([[a, b] for a in range(4) for b in range(4)] * 5, np.float64)
    y = x.sum(axis=1) % 2
    assert (
        labels(fit_tree(Tree(), sample_of(x, y, 2, {0: 4, 1: 4}), FitContext()).node, x)
        == y.tolist()
    )


@pytest.mark.parametrize("levels", [30, 200, 600])
def test_a_category_of_noise_loses_to_a_weak_number(levels):
    random = np.random.default_rng(0)
    x = np.column_stack([random.permutation(600) % levels, random.normal(size=600)])
    y = x[:, 1] + random.normal(0, 3, 600) > 0
    assert fit_tree(STUMP, sample_of(x, y, 2, {0: levels}), FitContext()).node.trees.feature[0] == 1


@pytest.mark.parametrize("rows", [4, 300])
def test_constant_features_do_not_end_the_search(rows):
    x = np.zeros((rows, 70))
    x[:, :20], x[:, 66] = np.nan, np.arange(rows)
    y = np.arange(rows) % 2
    assert (
        labels(fit_tree(Tree(max_features=1), sample_of(x, y, 2), FitContext()).node, x)
        == y.tolist()
    )


def test_with_nothing_to_split_on_the_root_is_a_leaf():
    node = fit_tree(Tree(), sample_of([[1, np.nan]] * 4, [0, 2, 2, 2], 4), FitContext()).node
    assert node.predict(np.zeros((1, 2))).tolist() == [[0.25, 0, 0.75, 0]]


def test_only_the_given_rows_and_columns_are_learned_from():
    x, y = noisy(200)
    part = sample_of(x, y, columns=np.array([2, 4])).take(np.arange(0, 200, 2))
    ours = fit_tree(Tree(max_depth=3), part, FitContext()).node
    alone = fit_tree(Tree(max_depth=3), sample_of(x[::2, [2, 4]], y[::2]), FitContext()).node
    assert (ours.predict(x) == alone.predict(x[:, [2, 4]].copy())).all()


def test_the_warm_up_compiles_the_only_kernel_that_fits_need():
    compile_grower()
    fit_tree(Tree(), awkward(50, 3), FitContext())
    assert len(grow_tree.signatures) == 1


def test_any_small_awkward_table_grows_a_sound_tree_with_no_empty_leaf():
    random = np.random.default_rng(0)
    extremes = [0.0, -0.0, 5e-324, 1e-323, 1.0, np.nextafter(1, 2), 1.7e308, -1.7e308]
    for seed in range(300):
        rows, width = random.choice([2, 3, 17, 140, 700]), random.choice([1, 3, 33])
        x = random.standard_cauchy((rows, width)) ** 3
        levels = {at: int(random.choice([2, 5, 40, 900])) for at in range(seed % 2, width, 3)}
        x[:, -1] = np.where(
            random.random(rows) < random.random(), random.choice(extremes, rows), x[:, -1]
        )
        for at, count in levels.items():
            x[:, at] = random.integers(count, size=rows)
        x[random.random(x.shape) < random.choice([0, 0, 0.2, 1], width)] = np.nan
        classes = int(random.choice([0, 2, 3, 40]))
        y = np.nan_to_num(x[:, 0]).clip(-1e9, 1e9) // 1 + (random.random(rows) < 0.2)
        weights = 10.0 ** random.uniform(random.choice([0, -3, -80]), 0, rows)
        data = sample_of(x, y % classes if classes else y, classes, levels)
        spec = Tree(
            min_samples_leaf=int(random.choice([1, 1, 4])), max_features=[None, 1][seed % 5 > 2]
        )
        grower = Grower(spec, data, FitContext(), random_cuts=seed % 3 == 0)
        trees = grower.concatenate([grower.grow(weights, seed)])
        trees.validate(width)
        counts = np.bincount(leaf_indices(trees, x)[:, 0], minlength=len(trees.feature))
        assert counts[trees.feature == LEAF].min() >= min(rows, spec.min_samples_leaf)


@pytest.mark.parametrize("share", [{"min_samples_leaf": 0.061}, {"min_samples_split": 0.201}])
def test_a_share_gives_the_tree_that_scikit_learn_grows(share):
    random = np.random.default_rng(0)
    x, y = random.permutation(100)[:, None].astype(float), random.normal(size=100)
    data = sample_of(x, y)
    ours = fit_tree(Tree().model_copy(update=share), data, FitContext()).node.predict(x)[:, 0]
    np.testing.assert_allclose(ours, DecisionTreeRegressor(**share).fit(x, y).predict(x))
