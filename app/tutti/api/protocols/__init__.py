"""Other servers' protocols, each a thin translation over the one prediction path."""

from tutti.api.exchange import Dialect
from tutti.api.predictor import Predictor
from tutti.api.protocols import mlflow, open_inference


def dialects(predictor: Predictor) -> list[Dialect]:
    return [open_inference.dialect(predictor), mlflow.dialect(predictor)]
