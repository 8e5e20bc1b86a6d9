"""Refuses, at submission, a learner that cannot cope with the size of a table."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from tutti.errors import Code, TuttiError
from tutti.spec.kind import Kind
from tutti.spec.learners import Knn, Mlp, Svm

KERNEL_ROWS = 50_000
"""A kernel machine's time grows faster than the square of its rows: these take minutes."""
PAIRED_CLASSES = {"rbf": 300, "linear": 64}
"""An SVM has a margin for every pair of classes."""
STORED_CELLS = 100_000_000
NETWORK_WEIGHTS = 20_000_000


class _Need(NamedTuple):
    amount: int
    most: int
    unit: str
    fix: str


def check_capacity(spec: Kind, rows: int, features: int, classes: int, pointer: str) -> None:
    """`rows` and `features` are the most that one fit of `spec` is given."""
    for need in _needs(spec, rows, features, classes):
        if need.amount > need.most:
            raise TuttiError(
                Code.INVALID_SPEC,
                f"The learner '{spec.model_dump()['kind']}' copes with at most {need.most:,} "
                f"{need.unit}, but here it would have {need.amount:,}. {need.fix}",
                pointer,
            )


def _needs(spec: Kind, rows: int, features: int, classes: int) -> Iterator[_Need]:
    fewer = "Use 'random_forest' or 'gradient_boosting', or a bagging with a small 'max_samples'."
    match spec:
        case Svm():
            fix = "Use 'linear', 'mlp' or 'random_forest'."
            yield _Need(classes, PAIRED_CLASSES[spec.kernel], "classes", fix)
            if spec.kernel == "rbf":
                rows = min(rows, spec.max_samples or rows)
                fix = "Set its 'max_samples', or use the kernel 'linear' or the kind 'mlp'."
                yield _Need(rows, KERNEL_ROWS, "rows", fix)
                yield _Need(rows * features, STORED_CELLS, "cells to keep", fix)
        case Knn():
            yield _Need(rows * features, STORED_CELLS, "cells to keep", fewer)
        case Mlp():
            sizes = [features, *spec.hidden_layer_sizes, max(classes, 1)]
            weights = sum(inputs * outputs for inputs, outputs in pairwise(sizes))
            yield _Need(weights, NETWORK_WEIGHTS, "weights", "Make 'hidden_layer_sizes' smaller.")
