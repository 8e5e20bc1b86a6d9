import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from tests.support.learners import sample_of
from tutti.training.postprocess.calibration import fit_logit_scale


def labelled_by(power, biases, rows):
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(rows, len(biases))) / power
    labels = rng.multinomial(1, softmax(2 * power * logits + biases, axis=1)).argmax(axis=1)
    return 2 * logits, sample_of(logits, labels, len(biases))


@pytest.mark.parametrize("power", [0.4, 3.0, 300.0])
@pytest.mark.parametrize("smoothing", [0.0, 0.02])
def test_the_power_is_the_one_that_a_line_search_finds(power, smoothing):
    logits, data = labelled_by(power, np.zeros(3), rows=400)

    def log_loss(log_power):
        logs = log_softmax(np.exp(log_power) * logits, axis=1)
        return -np.mean(
            (1 - smoothing) * logs[np.arange(400), data.labels] + smoothing * logs.mean(1)
        )

    expected = np.exp(minimize_scalar(log_loss, bounds=np.log([0.1, 900])).x)
    found, biases = fit_logit_scale(logits, data, (0.1, 900.0), smoothing=smoothing)
    assert found == pytest.approx(expected, rel=0.005)
    assert not biases.any()


def test_biases_are_recovered_when_they_are_fitted():
    logits, data = labelled_by(2.0, np.array([1.0, 0.0, -1.0]), rows=20_000)
    power, biases = fit_logit_scale(logits, data, (0.25, 4.0), biases=np.zeros(3))
    np.testing.assert_allclose([power, *biases], [2, 1, 0, -1], atol=0.06)
