"""Other servers' protocols, each a thin translation over the one prediction path."""

from tutti.api.messages import ApiProtocol
from tutti.api.protocols import mlflow, open_inference
from tutti.serving.dispatcher import Dispatcher


def compatible_protocols(predictor: Dispatcher) -> list[ApiProtocol]:
    return [open_inference.create_protocol(predictor), mlflow.create_protocol(predictor)]
