"""The one prediction path: HTTP, other protocols, batches and portable models all go through it."""

from tutti.inference.prediction import DEFAULT_OPTIONS, PredictOptions, predict
from tutti.inference.result import PredictionResult

__all__ = ["DEFAULT_OPTIONS", "PredictOptions", "PredictionResult", "predict"]
