"""Exported models, run in this process with no service and no fitting library.

An exported model behind the client's `predict`, over the service's own prediction path.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl
from pydantic import ValidationError

from tutti.client.bodies import FileSource, TableSource, file_body, table_body
from tutti.client.formats import format_of
from tutti.client.frames import as_polars
from tutti.client.options import PredictArgs, as_query
from tutti.cpus import available_cpus
from tutti.data.encoding import Encoder
from tutti.data.io.write import write_frame
from tutti.errors import Code, TuttiError, quoted
from tutti.inference import PredictionResult, PredictOptions, predict
from tutti.inference.inputs import FrameInput, RawInput, read_json
from tutti.model import artifact
from tutti.model.model import Model
from tutti.schemas.predictions import PredictionQuery, Predictions
from tutti.settings import Limits

__all__ = ["PortableModel", "load"]


def load(file: FileSource) -> "PortableModel":
    """Open what `tutti export` wrote, given its path or its bytes. Every array is checked."""
    if isinstance(file, bytes):
        return PortableModel(artifact.load(file), "model")
    return PortableModel(artifact.load(Path(file).read_bytes()), Path(file).stem)


class PortableModel:
    """Safe to share between threads. `card` has its columns, classes, spec and scores."""

    def __init__(self, model: Model, name: str) -> None:
        self.name = name
        self.card = model.card
        self._model = model
        # The limit on rows guards a shared service. Here the memory is the caller's own.
        self._limits = Limits(max_request_rows=sys.maxsize)
        self._threads = available_cpus()

    def predict(self, table: TableSource, **options: Unpack[PredictArgs]) -> Predictions:
        """The service's answer for the same rows. `version` is 0, since a file has no number."""
        answer, given, kept = self._score(table, options)
        fields = _arrays_to_lists(answer.to_document())
        if kept:
            fields["kept"] = {name: given.cells(name) for name in kept}
        return Predictions(model=self.name, version=0, **fields)

    def predict_frame(self, table: TableSource, **options: Unpack[PredictArgs]) -> pl.DataFrame:
        """A row for each input row: kept columns, `prediction`, `probability_<class>`."""
        return _frame(*self._score(table, options))

    def predict_to(
        self, table: TableSource, to: str | os.PathLike[str], **options: Unpack[PredictArgs]
    ) -> list[str]:
        """Score a table into a file of the format that its suffix names. Returns the warnings."""
        form = format_of(Path(to))
        if form == "json":
            predictions = self.predict(table, **options)
            Path(to).write_text(predictions.model_dump_json(exclude_unset=True), "utf-8")
            return predictions.warnings or []
        answer, given, kept = self._score(table, options)
        with Path(to).open("wb") as file:
            write_frame(_frame(answer, given, kept), form, file)
        return answer.warnings

    def _score(
        self, table: TableSource, options: PredictArgs
    ) -> tuple[PredictionResult, RawInput, list[str]]:
        query = _validate_options(options)
        encoder = self._model.encoder.with_options(query)
        given = self._read(table, encoder, query)
        kept = given.select_names(query.keep) if query.keep else []
        extras = PredictOptions.of(query)
        # The pool starts a thread only when it is given work, which a few rows never are.
        with ThreadPoolExecutor(self._threads) as pool:
            return predict(self._model, given.encode(encoder), extras, pool), given, kept

    def _read(self, table: TableSource, encoder: Encoder, query: PredictionQuery) -> RawInput:
        if isinstance(table, str | os.PathLike | bytes):
            return FrameInput(encoder.read_request(file_body(table).source, query, self._limits))
        if hasattr(table, "columns"):
            return FrameInput(as_polars(table))
        # Through JSON, so that NumPy's and pandas' cells mean what they do to the client.
        body = table_body(table).source
        assert isinstance(body, bytes)
        given = read_json(body, self._limits)
        assert given is not None
        return given


def _validate_options(options: PredictArgs) -> PredictionQuery:
    try:
        if "version" in options:
            raise TuttiError(Code.INVALID_REQUEST, "A file holds one version. Leave 'version' out.")
        return PredictionQuery.model_validate(as_query(options))
    except ValidationError as error:
        fault = error.errors()[0]
        raise TuttiError(
            Code.INVALID_REQUEST,
            f"The option {quoted(fault['loc'][0])} is {quoted(fault['input'])}. {fault['msg']}.",
        ) from None


def _frame(answer: PredictionResult, given: RawInput, kept: list[str]) -> pl.DataFrame:
    return answer.to_frame(pl.DataFrame([given.series(name) for name in kept]))


def _arrays_to_lists(document: dict[str, Any]) -> dict[str, Any]:
    return {name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in document.items()}
