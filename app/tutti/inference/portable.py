"""Exported models, run in this process with no service and no fitting library.

They have the client's `predict` methods, over the service's own prediction path.
"""

import os
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl
from pydantic import ValidationError

from tutti.arrays import Matrix
from tutti.client.bodies import FileSource, TableSource, file_body, json_default
from tutti.client.formats import format_of
from tutti.client.frames import as_polars
from tutti.client.options import PredictArgs, as_query
from tutti.cpus import available_cpus
from tutti.data.encoding import Encoder
from tutti.data.io.request_files import read_request
from tutti.data.io.write import write_frame
from tutti.errors import Code, TuttiError, quoted
from tutti.inference import PredictionResult, PredictOptions, predict
from tutti.inference.inputs import FrameInput, RawInput, from_document
from tutti.model import artifact
from tutti.model.model import Model
from tutti.schemas.predictions import PredictionQuery, Predictions
from tutti.settings import Limits


def load(file: FileSource) -> "PortableModel":
    """Open a model that `tutti export` wrote, given its path or bytes. Every array is validated."""
    if isinstance(file, bytes):
        return PortableModel(artifact.load(file), "model")
    return PortableModel(artifact.load(Path(file).read_bytes()), Path(file).stem)


class PortableModel:
    """An exported model, safe to share between threads. `card` has its columns, spec and scores."""

    def __init__(self, model: Model, name: str) -> None:
        self.name = name
        self.card = model.card
        self._model = model
        # The limit on rows guards a shared service. Here the memory is the caller's own.
        self._limits = Limits(max_request_rows=sys.maxsize)
        self._threads = available_cpus()

    def predict(self, table: TableSource, **options: Unpack[PredictArgs]) -> Predictions:
        """Return what the service would for these rows. `version` is 0: a file has no number."""
        result, inputs, kept = self._predict(table, options)
        document = result.to_document().items()
        fields = {name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in document}
        if result.quantiles is not None:
            fields["quantiles"] = {at: v.tolist() for at, v in result.quantiles_by_level.items()}
        if kept:
            fields["kept"] = {name: inputs.cells(name) for name in kept}
        return Predictions(model=self.name, version=0, **fields)

    def predict_proba(self, table: TableSource) -> Matrix:
        """Return probabilities shaped (rows, classes), in the order of `card.classes`."""
        if self.card.classes is None:
            raise TuttiError(
                Code.INVALID_REQUEST, "Only a classifier has probabilities. Call predict instead."
            )
        return np.asarray(self._predict(table, {})[0].to_document()["probabilities"])

    def predict_frame(self, table: TableSource, **options: Unpack[PredictArgs]) -> pl.DataFrame:
        """Return a row for each input row: kept columns, `prediction`, `probability_<class>`."""
        return _frame(*self._predict(table, options))

    def predict_to(
        self, table: TableSource, to: str | os.PathLike[str], **options: Unpack[PredictArgs]
    ) -> list[str]:
        """Write predictions to a file in the format that its suffix names. Return the warnings."""
        file_format = format_of(Path(to))
        if file_format == "json":
            predictions = self.predict(table, **options)
            Path(to).write_text(predictions.model_dump_json(exclude_unset=True), "utf-8")
            return predictions.warnings or []
        result, inputs, kept = self._predict(table, options)
        with Path(to).open("wb") as file:
            write_frame(_frame(result, inputs, kept), file_format, file)
        return result.warnings

    def _predict(
        self, table: TableSource, options: PredictArgs
    ) -> tuple[PredictionResult, RawInput, list[str]]:
        query = _validate_options(options)
        encoder = self._model.encoder.with_options(query)
        inputs = self._read(table, encoder, query)
        kept = inputs.select_names(query.keep) if query.keep else []
        extras = PredictOptions.of(query)
        # The pool starts a thread only when it is given work, which a few rows never are.
        with ThreadPoolExecutor(self._threads) as pool:
            return predict(self._model, inputs.encode(encoder), extras, pool), inputs, kept

    def _read(self, table: TableSource, encoder: Encoder, query: PredictionQuery) -> RawInput:
        if isinstance(table, str | os.PathLike | bytes):
            source = file_body(table).source
            return FrameInput(read_request(source, encoder.expected_columns, query, self._limits))
        if isinstance(table, list | tuple | Mapping):
            shape = "columns" if isinstance(table, Mapping) else "rows"
            return from_document({shape: _as_parsed_json(table)})
        return FrameInput(as_polars(table))


def _validate_options(options: PredictArgs) -> PredictionQuery:
    try:
        if "version" in options:
            raise TuttiError(Code.INVALID_REQUEST, "A file holds one version. Leave 'version' out.")
        return PredictionQuery.model_validate(as_query(options))
    except ValidationError as error:
        first = error.errors()[0]
        raise TuttiError(
            Code.INVALID_REQUEST,
            f"The option {quoted(first['loc'][0])} is {quoted(first['input'])}. {first['msg']}.",
        ) from None


def _frame(result: PredictionResult, inputs: RawInput, kept: list[str]) -> pl.DataFrame:
    return result.to_frame(pl.DataFrame([inputs.series(name) for name in kept]))


def _as_parsed_json(value: Any) -> Any:
    """Return `value` as the service would get it from the client, with no NumPy or pandas types."""
    if isinstance(value, float):
        return float(value) if value == value else None
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, dict):
        return {str(name): _as_parsed_json(cell) for name, cell in value.items()}
    if isinstance(value, (list, tuple)):
        return list(map(_as_parsed_json, value))
    return _as_parsed_json(json_default(value))
