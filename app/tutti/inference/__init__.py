"""The one prediction path, which every protocol, batch jobs and exported models all take.

`inputs` reads a request's body, the model's encoder turns it into a matrix, `predict` runs the
model, and `PredictionResult` renders the outcome as JSON or as a frame.
"""

from tutti.inference.prediction import DEFAULT_OPTIONS, PredictOptions, predict
from tutti.inference.result import PredictionResult

__all__ = ["DEFAULT_OPTIONS", "PredictOptions", "PredictionResult", "predict"]
