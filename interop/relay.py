"""An MLflow model that asks Tutti's own route, so that only MLflow's wire handling is compared."""

import json
import os

import httpx
import mlflow
import numpy as np
import pandas as pd

MODEL = f"{os.environ['TUTTI_URL']}/v1/models/mixed"


class Relay(mlflow.pyfunc.PythonModel):
    def predict(self, context, model_input, params=None):
        # Some forms arrive with each cell wrapped in an array of its own.
        frame = pd.DataFrame(model_input).map(lambda cell: np.asarray(cell).item())
        if isinstance(frame.columns[0], int):
            frame.columns = [c["name"] for c in httpx.get(f"{MODEL}/versions/1").json()["columns"]]
        rows = json.loads(frame.to_json(orient="records"))
        answer = httpx.post(f"{MODEL}/predict", json={"rows": rows})
        return answer.raise_for_status().json()["predictions"]


mlflow.models.set_model(Relay())
