"""Predictions, as an object or as a file."""

import json
import os
from pathlib import Path
from typing import Unpack

from tutti.client.bodies import TableSource, table_body
from tutti.client.formats import format_of, media_type_of
from tutti.client.options import PredictArgs
from tutti.client.transport import Routes, api_path, save_to
from tutti.schemas.predictions import WARNINGS_HEADER, Predictions


class PredictionMethods(Routes):
    """The methods of `Client` that predict."""

    def predict(
        self,
        model: str,
        table: TableSource,
        *,
        version: int | str | None = None,
        **options: Unpack[PredictArgs],
    ) -> Predictions:
        """Predict for a table with the live version, or with the given number or alias."""
        return self._transport.fetch(
            Predictions,
            "POST",
            api_path("models", model, "predict"),
            query={"version": version, **options},
            body=table_body(table),
            idempotent=True,
        )

    def predict_to(
        self,
        model: str,
        table: TableSource,
        to: str | os.PathLike[str],
        *,
        version: int | str | None = None,
        **options: Unpack[PredictArgs],
    ) -> list[str]:
        """Predict into a file of the format that its suffix names, and return the warnings."""
        response = self._transport.send(
            "POST",
            api_path("models", model, "predict"),
            query={"version": version, **options},
            body=table_body(table),
            headers={"Accept": media_type_of(Path(to))},
            idempotent=True,
            receive=save_to(Path(to)),
        )
        if format_of(Path(to)) == "json":
            return Predictions.model_validate_json(Path(to).read_bytes()).warnings or []
        return list(json.loads(response.headers.get(WARNINGS_HEADER, "[]")))
