import numpy as np
import pytest
from sklearn import metrics

from tutti.metrics.scores import loss, score
from tutti.model.node import ABSTAIN, Decision


def drawn(classes):
    random = np.random.default_rng(classes)
    y = random.integers(classes, size=400)
    votes = random.integers(1, 5, size=(400, classes)) + 2 * np.eye(classes)[y]
    return y, Decision.of(votes / votes.sum(axis=1, keepdims=True)), random.uniform(0.2, 3, 400)


@pytest.mark.parametrize("positive", [0, 1])
def test_two_class_scores_equal_scikit_learns(positive):
    y, decision, weights = drawn(2)
    chance, labels = decision.outputs[:, positive], decision.labels
    weighted, of_one = {"sample_weight": weights}, {"sample_weight": weights, "pos_label": positive}
    assert score("classification", y.astype(float), decision, weights, positive) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(y, labels, **weighted),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, labels, **weighted),
            "log_loss": metrics.log_loss(y, decision.outputs, **weighted),
            "roc_auc": metrics.roc_auc_score(y == positive, chance, **weighted),
            "average_precision": metrics.average_precision_score(y, chance, **of_one),
            "precision": metrics.precision_score(y, labels, **of_one),
            "recall": metrics.recall_score(y, labels, **of_one),
            "f1": metrics.f1_score(y, labels, **of_one),
            "brier": metrics.brier_score_loss(y, chance, **of_one),
        }
    )


def test_scores_of_many_classes_equal_scikit_learns_macro_averages():
    y, (outputs, labels), weights = drawn(4)
    weighted, macro = {"sample_weight": weights}, {"sample_weight": weights, "average": "macro"}
    found = score("classification", y.astype(float), Decision(outputs, labels), weights)
    assert found == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(y, labels, **weighted),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, labels, **weighted),
            "log_loss": metrics.log_loss(y, outputs, **weighted),
            "roc_auc": metrics.roc_auc_score(y, outputs, multi_class="ovr", **macro),
            "average_precision": metrics.average_precision_score(np.eye(4)[y], outputs, **macro),
            "precision": metrics.precision_score(y, labels, **macro),
            "recall": metrics.recall_score(y, labels, **macro),
            "f1": metrics.f1_score(y, labels, **macro),
            "brier": metrics.brier_score_loss(y, outputs, **weighted),
        }
    )


def test_regression_scores_equal_scikit_learns():
    y, noise, weights = np.random.default_rng(0).uniform(1, 2, size=(3, 100))
    guess = y + noise / 5
    assert score("regression", y, Decision.of(guess[:, None]), weights) == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(y, guess, sample_weight=weights),
            "mae": metrics.mean_absolute_error(y, guess, sample_weight=weights),
            "r2": metrics.r2_score(y, guess, sample_weight=weights),
        }
    )


def test_an_undefined_score_is_none_and_the_worst_loss():
    y, decision = np.zeros(3), Decision.of(np.tile([0.9, 0.1], (3, 1)))
    found = score("classification", y, decision, positive=1)
    assert [found[name] for name in ("roc_auc", "precision", "recall")] == [None] * 3
    assert found["accuracy"] == 1
    assert loss("roc_auc", y, decision) == np.inf


def test_an_abstention_is_an_error():
    decision = Decision(np.full((4, 2), 0.5), np.array([0, ABSTAIN, 1, ABSTAIN]))
    found = score("classification", np.array([0.0, 0, 1, 1]), decision, positive=1)
    assert (found["accuracy"], found["recall"], found["precision"]) == (0.5, 0.5, 1)
