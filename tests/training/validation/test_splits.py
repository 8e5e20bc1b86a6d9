import numpy as np
import pytest

from tutti.data.encoding import Feature
from tutti.training.core.data import TrainingSet, TrainingTable
from tutti.training.validation.splits import cross_fitting_folds, holdout, kfold, subsample_rows


def sample_of(labels, **structure):
    labels = np.asarray(labels, float)
    classes = tuple(range(int(labels.max()) + 1))
    x = np.zeros((len(labels), 1))
    return TrainingSet.whole(
        TrainingTable(x, labels, "classification", (Feature("a", "a"),), classes, **structure)
    )


def test_folds_partition_the_rows_and_share_each_class_evenly():
    sample = sample_of([0] * 83 + [1] * 12 + [2] * 5)
    folds = kfold(sample, 5, seed=0)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(100))
    counts = np.array([np.bincount(sample.labels[fold.test]) for fold in folds])
    assert np.ptp(counts, axis=0).max() <= 1
    assert all(len(fold.train) == 80 and not set(fold.train) & set(fold.test) for fold in folds)


def test_the_seed_alone_decides_the_folds():
    sample = sample_of([0, 1] * 30)
    first, again, other = (kfold(sample, 3, seed)[0].test for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


def test_a_holdout_has_a_class_on_both_sides_if_it_has_two_rows():
    sample = sample_of([0] * 97 + [1] * 2 + [2])
    fold = holdout(sample, 0.1, seed=0)
    assert np.bincount(sample.labels[fold.test]).tolist() == [10, 1]


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("structure", [["groups"], ["times"], ["groups", "times"]])
def test_no_split_parts_a_group_or_looks_ahead(seed, structure):
    random = np.random.default_rng(seed)
    ranks = {name: random.integers(random.integers(8, 40), size=150) for name in structure}
    sample = sample_of(random.integers(3, size=150), **ranks)
    folds = kfold(sample, 4, seed)
    again = cross_fitting_folds(sample, [fold.test for fold in folds], seed)
    assert len(folds) >= 3
    for fold in [*folds, holdout(sample, 0.25, seed), *again]:
        if "groups" in ranks:
            assert not set(ranks["groups"][fold.train]) & set(ranks["groups"][fold.test])
        if "times" in ranks:
            assert ranks["times"][fold.train].max() < ranks["times"][fold.test].min()


@pytest.mark.parametrize("structure", ["groups", "times"])
def test_one_group_or_time_cannot_be_split(structure):
    sample = sample_of([0, 1] * 5, **{structure: np.zeros(10, np.int64)})
    assert kfold(sample, 3, seed=0) == []
    assert holdout(sample, 0.3, seed=0) is None


def test_subsampling_keeps_class_shares_or_else_the_latest_rows():
    labels = np.array([0] * 900 + [1] * 100)
    assert np.bincount(labels[subsample_rows(sample_of(labels), 100, seed=0)]).tolist() == [90, 10]
    assert subsample_rows(sample_of(labels, times=np.arange(1000)[::-1]), 3, seed=0).tolist() == [
        0,
        1,
        2,
    ]
