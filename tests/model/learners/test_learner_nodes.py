"""The nodes' arithmetic, and their checks against arrays that would lead a kernel astray."""

from dataclasses import fields, is_dataclass, replace

import numpy as np
import pytest

from tutti.errors import TuttiError
from tutti.model.kinds import learner_examples
from tutti.model.learners.layer import Layer, LayerInput
from tutti.model.learners.preprocessor import Preprocessor
from tutti.model.learners.svm import PairwiseCoupling
from tutti.model.structural import SelectColumns


@pytest.mark.parametrize("rows", [1, 3, 4, 9])
@pytest.mark.parametrize("outputs", [1, 16, 35, 150])
def test_a_layer_is_a_matrix_product(rows, outputs):
    random = np.random.default_rng(0)
    layer = Layer(random.normal(size=(12, outputs)), random.normal(size=outputs))
    dense, values = random.normal(size=(rows, 5)), random.normal(size=(rows, 2))
    indices = np.column_stack([random.integers(5, 8, rows), random.integers(8, 12, rows)])
    full = np.hstack([dense, np.zeros((rows, 7))])
    np.put_along_axis(full, indices, values, axis=1)
    expected = np.maximum(full @ layer.weights + layer.bias, 0)
    batch = layer.apply(LayerInput(dense, indices, values), 0.0)
    np.testing.assert_allclose(batch[:, :outputs], expected)
    alone = layer.apply(LayerInput(dense[:1], indices[:1], values[:1]), 0.0)
    np.testing.assert_array_equal(alone, batch[:1])


def test_a_preprocessed_row_has_a_number_an_indicator_levels_and_a_spline_basis():
    prepared = Preprocessor.example().predict(np.array([[0.25], [7.0], [-1e308], [np.nan]]))
    expected = [
        [-0.6, 0, 1, 0, 0.75, 0.25],
        [6 / 37**0.5, 0, 0, 1, 0, 1],
        [-1, 0, 0, 0, 1, 0],
        [0, 1, 0, 0, 0, 0],
    ]
    np.testing.assert_allclose(prepared, expected)


def test_coupling_recovers_probabilities_on_which_the_pairs_agree():
    truth = np.array([0.5, 0.3, 0.2])
    first, second = np.triu_indices(3, 1)
    node = PairwiseCoupling(SelectColumns(np.arange(3)), np.arange(3), 2.0, 1.0, np.zeros(3))
    np.testing.assert_allclose(
        node.predict(np.log(truth[first] / truth[second])[None] / 2)[0], truth
    )


def damaged(part):
    """Copies in which one array is a row or a column short, or one index is far out of range."""
    for field in fields(part):
        value = getattr(part, field.name)
        if is_dataclass(value):
            variants = list(damaged(value))
        elif isinstance(value, np.ndarray):
            variants = [np.delete(value, 0, axis) for axis in range(value.ndim)]
            variants += [value + shift for shift in (-5, 2**62)] if value.dtype == np.int64 else []
        else:
            variants = [0, 2**62] if type(value) is int else []
        yield from (replace(part, **{field.name: variant}) for variant in variants)


@pytest.mark.parametrize("node", list(learner_examples()), ids=lambda node: type(node).__name__)
def test_damaged_arrays_are_refused(node):
    assert node.validate(1) == node.predict(np.zeros((1, 1))).shape[1]
    for broken in damaged(node):
        with pytest.raises(TuttiError, match="damaged"):
            broken.validate(1)
