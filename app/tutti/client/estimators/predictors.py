"""scikit-learn's trees, forests, gradient boosters and linear models, as plain arrays."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Any

import numpy as np

from tutti.client.estimators.classes import class_name, unsupported
from tutti.client.estimators.transformers import Feature, Tracer

Predictor = dict[str, Any]

_TREES = ("DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees")
_LINKS = {
    "IdentityLink": "identity",
    "LogLink": "exp",
    "LogitLink": "logistic",
    "HalfLogitLink": "logistic",
    "MultinomialLogit": "softmax",
}


def describe_predictor(
    estimator: Any, features: list[Feature], tracer: Tracer
) -> tuple[Predictor, list[Feature]]:
    """Return a pipeline's last step, and its features after what that step itself does to them."""
    name = class_name(estimator)
    family = name.removesuffix("Classifier").removesuffix("Regressor")
    if family in _TREES:
        predictor = _forest(estimator)
    elif family == "GradientBoosting":
        predictor = _gradient_boosting(estimator)
    elif family == "HistGradientBoosting":
        predictor = _histogram_boosting(estimator)
        if (inner := getattr(estimator, "_preprocessor", None)) is not None:
            # It encodes its categories, and moves them to the front.
            pairs = list(zip(features, estimator.is_categorical_, strict=True))
            encoder = inner.named_transformers_["encoder"]
            encoded = tracer.through([encoder], [each for each, category in pairs if category])
            features = encoded + [each for each, category in pairs if not category]
    elif name == "LinearSVR" or (
        ".linear_model." in type(estimator).__module__ and hasattr(estimator, "intercept_")
    ):
        predictor = _linear(estimator)
    else:
        raise unsupported(f"a {name}")
    if not _allows_missing(estimator):
        features = [each.then("require_present") for each in features]
    return predictor | {"class": name}, features


def _allows_missing(estimator: Any) -> bool:
    if hasattr(estimator, "__sklearn_tags__"):
        return bool(estimator.__sklearn_tags__().input_tags.allow_nan)
    return bool(estimator._get_tags()["allow_nan"])  # Before scikit-learn 1.6.


def _forest(estimator: Any) -> Predictor:
    if estimator.n_outputs_ != 1:
        raise unsupported("a model with several targets")
    trees = [each.tree_ for each in getattr(estimator, "estimators_", [estimator])]
    values = np.concatenate([tree.value[:, 0] for tree in trees])
    if hasattr(estimator, "classes_"):
        totals = values.sum(axis=1, keepdims=True)
        values = values / np.where(totals > 0, totals, 1)
    return _trees(trees, values)


def _gradient_boosting(estimator: Any) -> Predictor:
    if estimator.init not in (None, "zero"):
        raise unsupported("gradient boosting that starts from another estimator (init)")
    link = type(estimator._loss.link).__name__
    scale = 2 if link == "HalfLogitLink" else 1
    trees = [each.tree_ for each in estimator.estimators_.ravel()]
    values = np.concatenate([tree.value[:, 0] for tree in trees]) * estimator.learning_rate
    base = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_), np.float32))
    return _trees(trees, values * scale) | {"link": _LINKS[link], "base": _packed(base * scale)}


def _trees(trees: Sequence[Any], values: Any) -> Predictor:
    def joined(field: str) -> Any:
        return np.concatenate([getattr(tree, field) for tree in trees])

    return {
        "sizes": _packed([tree.node_count for tree in trees], "<i4"),
        "left": _packed(joined("children_left"), "<i4"),
        "right": _packed(joined("children_right"), "<i4"),
        "feature": _packed(joined("feature"), "<i4"),
        "missing_left": _packed(joined("missing_go_to_left"), "<i4"),
        "threshold": _packed(joined("threshold")),
        "float32": True,
        "values": _packed(values),
        "levels_left": [],
    }


def _histogram_boosting(estimator: Any) -> Predictor:
    trees = [tree for one_round in estimator._predictors for tree in one_round]
    nodes = np.concatenate([tree.nodes for tree in trees])
    owner = [tree for tree in trees for _ in range(len(tree.nodes))]
    levels_left = []
    for at in np.flatnonzero((nodes["is_categorical"] > 0) & (nodes["is_leaf"] == 0)):
        words = owner[at].raw_left_cat_bitsets[nodes["bitset_idx"][at]].astype("<u4")
        bits = np.unpackbits(words.view(np.uint8), bitorder="little")
        levels_left.append((at, np.flatnonzero(bits).tolist()))
    return {
        "sizes": _packed([len(tree.nodes) for tree in trees], "<i4"),
        "left": _packed(np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.int64)), "<i4"),
        "right": _packed(nodes["right"], "<i4"),
        "feature": _packed(nodes["feature_idx"], "<i4"),
        "missing_left": _packed(nodes["missing_go_to_left"], "<i4"),
        "threshold": _packed(nodes["num_threshold"]),
        "float32": False,
        "values": _packed(nodes["value"]),
        "levels_left": levels_left,
        "link": _LINKS[type(estimator._loss.link).__name__],
        "base": _packed(estimator._baseline_prediction),
    }


def _linear(estimator: Any) -> Predictor:
    name, coefficients = class_name(estimator), estimator.coef_
    weights = np.atleast_2d(
        coefficients.toarray() if hasattr(coefficients, "nnz") else coefficients
    )
    if not hasattr(estimator, "classes_"):
        if len(weights) > 1:
            raise unsupported("a model with several targets")
        loss = getattr(estimator, "_base_loss", None)
        link = "identity" if loss is None else _LINKS[type(loss.link).__name__]
    elif not name.startswith("LogisticRegression") and getattr(estimator, "loss", "") != "log_loss":
        raise unsupported(f"a {name} whose probabilities are not logistic, or that has none")
    elif len(weights) == 1:
        # Before 1.8, two classes could be fitted as multinomial: the softmax of -margin and margin.
        if getattr(estimator, "multi_class", None) == "multinomial":
            raise unsupported(f"a {name} of two classes with multi_class='multinomial'")
        link = "logistic"
    elif (
        getattr(estimator, "solver", "liblinear") == "liblinear"
        or getattr(estimator, "multi_class", None) == "ovr"
    ):
        raise unsupported(f"a one-versus-rest {name}")
    else:
        link = "softmax"
    base = np.broadcast_to(estimator.intercept_, len(weights))
    return {"link": link, "weights": _packed(weights.T), "base": _packed(base)}


def _packed(values: Any, dtype: str = "<f8") -> str:
    """Return an array's bytes, row by row, in Base64. That is exact, and quick for a forest."""
    return b64encode(np.asarray(values).astype(dtype).tobytes()).decode()
