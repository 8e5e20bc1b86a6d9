import numpy as np
import pytest

from tutti.errors import Code, TuttiError
from tutti.planning.spec_checks import check_size_limits
from tutti.planning.target import Target
from tutti.spec.learners import Knn, Linear, Mlp, Svm


def check_capacity(spec, rows, features, classes, pointer):
    target = Target("classification", np.zeros(0), tuple(range(classes)))
    return check_size_limits(spec, rows, features, target, pointer)


@pytest.mark.parametrize(
    ("spec", "rows", "features", "classes", "said"),
    [
        (Svm(), 200_000, 10, 2, "50,000 rows.*200,000.*max_samples"),
        (Svm(kernel="linear"), 2000, 10, 300, "64 classes.*300"),
        (Knn(), 2_000_000, 100, 0, "cells to keep"),
        (Mlp(hidden_layer_sizes=[4096] * 3), 100, 10, 2, "hidden_layer_sizes"),
    ],
)
def test_a_learner_that_cannot_cope_says_why(spec, rows, features, classes, said):
    with pytest.raises(TuttiError, match=said) as refusal:
        check_capacity(spec, rows, features, classes, "/ensemble/base")
    assert (refusal.value.code, refusal.value.pointer) == (Code.INVALID_SPEC, "/ensemble/base")


@pytest.mark.parametrize("spec", [Linear(), Mlp(), Svm(kernel="linear"), Svm(max_samples=5000)])
def test_the_fixes_that_are_offered_are_accepted(spec):
    assert check_capacity(spec, 2_000_000, 100, 26, "/ensemble") is None
