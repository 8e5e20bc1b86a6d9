"""The document for a fitted estimator of scikit-learn, XGBoost, LightGBM or CatBoost."""

import json
import math
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from tutti.client.estimators.classes import class_name, library_of, unsupported
from tutti.client.estimators.predictors import describe_predictor
from tutti.client.estimators.transformers import Tracer
from tutti.errors import Code, TuttiError

FORMAT = 1


def estimator_document(estimator: Any) -> bytes:
    """Return the document, or raise `UNSUPPORTED_MODEL` with the name of what is in the way."""
    *transformers, final = _steps(estimator)
    library = library_of(final)
    if library not in ("sklearn", *_BOOSTERS):
        raise unsupported(f"a {type(final).__name__}")
    if hasattr(final, "fit") and not _is_fitted(final):
        detail = f"This {type(final).__name__} is not fitted. Call its fit method first."
        raise TuttiError(Code.INVALID_REQUEST, detail)
    labels = getattr(final, "classes_", None)
    document: dict[str, Any] = {
        "tutti_estimator": FORMAT,
        "library_version": sys.modules[library].__version__,
        "classes": None if labels is None else np.asarray(labels, object).tolist(),
    }
    if library != "sklearn":
        document["predictor"] = _BOOSTERS[library](final)
    if library == "sklearn" or transformers:
        tracer = Tracer([*transformers, final][0])
        features = tracer.through(transformers, tracer.inputs)
        if library == "sklearn":
            document["predictor"], features = describe_predictor(final, features, tracer)
        elif library == "xgboost" and tracer.sparse:
            # XGBoost takes the cells that a sparse matrix leaves out as missing.
            features = [each.then("replace", keys=[0.0], values=[math.nan]) for each in features]
        document |= {
            "columns": tracer.columns(features),
            "features": [f._asdict() for f in features],
        }
    return json.dumps(document, default=lambda scalar: scalar.item()).encode()


def _steps(estimator: Any) -> list[Any]:
    """Return the steps of a pipeline, and of those nested in it, or else the estimator alone."""
    if class_name(estimator).endswith("SearchCV") and hasattr(estimator, "best_estimator_"):
        return _steps(estimator.best_estimator_)
    if class_name(estimator) != "Pipeline":
        return [estimator]
    steps = [step for _, step in estimator.steps if step not in (None, "passthrough")]
    return [inner for step in steps for inner in _steps(step)]


def _is_fitted(estimator: Any) -> bool:
    for method in ("__sklearn_is_fitted__", "is_fitted"):
        if hasattr(estimator, method):
            return bool(getattr(estimator, method)())
    return hasattr(estimator, "n_features_in_")


def _xgboost(estimator: Any) -> dict[str, Any]:
    booster = estimator.get_booster() if hasattr(estimator, "get_booster") else estimator
    missing = getattr(estimator, "missing", None)
    missing = None if missing is None or math.isnan(missing) else float(missing)
    return {"file": booster.save_raw("json").decode(), "missing": missing}


def _lightgbm(estimator: Any) -> dict[str, Any]:
    return {"file": getattr(estimator, "booster_", estimator).model_to_string()}


def _catboost(estimator: Any) -> dict[str, Any]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        estimator.save_model(str(path), format="json")
        return {"file": path.read_text(encoding="utf-8")}


_BOOSTERS = {"xgboost": _xgboost, "lightgbm": _lightgbm, "catboost": _catboost}
