"""An exported model behind the client's `predict`, over the service's own prediction path."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl
from pydantic import ValidationError

from tutti import tables
from tutti.client.bodies import File, Source, file_body, table_body
from tutti.client.formats import format_of
from tutti.client.frames import as_polars
from tutti.client.options import Predicting, as_query
from tutti.cpus import available_cpus
from tutti.encoding import Encoder
from tutti.errors import Code, TuttiError, quoted
from tutti.runtime import artifact
from tutti.runtime.model import Model
from tutti.scoring import Answer, Options, score
from tutti.scoring.given import Frame, Given, read_json
from tutti.settings import Limits
from tutti.spec.predictions import PredictionQuery, Predictions


def load(file: File) -> "PortableModel":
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

    def predict(self, table: Source, **options: Unpack[Predicting]) -> Predictions:
        """The service's answer for the same rows. `version` is 0, since a file has no number."""
        answer, given, kept = self._score(table, options)
        fields = _listed(answer.document())
        if kept:
            fields["kept"] = {name: given.cells(name) for name in kept}
        return Predictions(model=self.name, version=0, **fields)

    def predict_frame(self, table: Source, **options: Unpack[Predicting]) -> pl.DataFrame:
        """A row for each input row: kept columns, `prediction`, `probability_<class>`."""
        return _frame(*self._score(table, options))

    def predict_to(
        self, table: Source, to: str | os.PathLike[str], **options: Unpack[Predicting]
    ) -> list[str]:
        """Score a table into a file of the format that its suffix names. Returns the warnings."""
        form = format_of(Path(to))
        if form == "json":
            predictions = self.predict(table, **options)
            Path(to).write_text(predictions.model_dump_json(exclude_unset=True), "utf-8")
            return predictions.warnings or []
        answer, given, kept = self._score(table, options)
        with Path(to).open("wb") as file:
            tables.write(_frame(answer, given, kept), form, file)
        return answer.warnings

    def _score(self, table: Source, options: Predicting) -> tuple[Answer, Given, list[str]]:
        query = _checked(options)
        encoder = self._model.encoder.under(query)
        given = self._read(table, encoder, query)
        kept = given.choose(query.keep) if query.keep else []
        extras = Options.of(query)
        # The pool starts a thread only when it is given work, which a few rows never are.
        with ThreadPoolExecutor(self._threads) as pool:
            return score(self._model, given.encode(encoder), extras, pool), given, kept

    def _read(self, table: Source, encoder: Encoder, query: PredictionQuery) -> Given:
        if isinstance(table, str | os.PathLike | bytes):
            return Frame(encoder.read_request(file_body(table).source, query, self._limits))
        if hasattr(table, "columns"):
            return Frame(as_polars(table))
        # Through JSON, so that NumPy's and pandas' cells mean what they do to the client.
        body = table_body(table).source
        assert isinstance(body, bytes)
        given = read_json(body, self._limits)
        assert given is not None
        return given


def _checked(options: Predicting) -> PredictionQuery:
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


def _frame(answer: Answer, given: Given, kept: list[str]) -> pl.DataFrame:
    return answer.frame(pl.DataFrame([given.series(name) for name in kept]))


def _listed(document: dict[str, Any]) -> dict[str, Any]:
    return {name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in document.items()}
