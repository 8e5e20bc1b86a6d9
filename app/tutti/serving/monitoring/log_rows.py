"""Turn answered requests into rows of a prediction log. `metrics/live/files.py` has the layout."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import orjson
import polars as pl

from tutti.arrays import Indices, Matrix
from tutti.data.cells import CellError, Column
from tutti.data.cells.text import cell_text
from tutti.data.encoding import Encoded
from tutti.errors import TuttiError
from tutti.inference import PredictionResult, predict
from tutti.inference.chunked_json import pause
from tutti.metrics.live.files import TIMESTAMP, as_ids
from tutti.model.model import Model
from tutti.model.node import Decision
from tutti.serving.monitoring.traffic import Encode

Row = dict[str, Any]
ReadRows = Callable[[], Iterable[Row]]
Serialized = tuple[tuple[str, str], ...]
"""Each row's id, which may be empty, and its JSON."""
Answered = tuple[float, Serialized | ReadRows, Encode | None, Matrix, Indices, Matrix | None]
"""A request's time, rows, encoding for a shadow, outputs, labels and quantiles.

These are plain tuples because the garbage collector stops tracking those, and thousands wait.
"""

ROWS_BETWEEN_PAUSES = 256


def serialize(rows: Iterable[Row], id_column: str) -> Serialized:
    """Return each row's id and JSON, letting other threads run now and then."""
    serialized = []
    for row in rows:
        try:
            text = orjson.dumps(row, str, orjson.OPT_SERIALIZE_NUMPY).decode()
        except orjson.JSONEncodeError:  # An integer of more than 64 bits.
            text = json.dumps(row, default=str)
        try:
            serialized.append((cell_text(row.get(id_column)), text))
        except CellError:
            serialized.append(("", text))
        if not len(serialized) % ROWS_BETWEEN_PAUSES:
            pause()
    return tuple(serialized)


def parsed_by(columns: Sequence[Column], rows: Iterable[Row]) -> Iterator[Row]:
    """Yield rows with these columns' numbers, dates and missing values parsed."""
    rules = {column.name: column.with_changes(utc_offset=None) for column in columns}

    def read(column: Column, cell: Any) -> Any:
        with suppress(CellError):
            value = column.read(cell)
            if column.doubts_fractions and isinstance(value, float) and abs(value) < 1:
                return f"{value}%".replace(".", column.decimal)  # Bare, it may be a fraction.
            if value is None or column.type == "number" or column.dayfirst is not None:
                return value
        return cell

    for row in rows:
        yield row | {name: read(rules[name], row[name]) for name in row.keys() & rules}


def served_rows(
    model: Model,
    version: int,
    requests: Sequence[Answered],
    id_column: str,
    overridden: bool = False,
) -> pl.DataFrame:
    """Return the rows of requests that one version answered."""
    times, sent, _, outputs, labels, quantiles = zip(*requests, strict=True)
    parts = (serialize(rows(), id_column) if callable(rows) else rows for rows in sent)
    rows = list(chain.from_iterable(parts))
    ids, texts = (pl.Series([row[field] for row in rows], dtype=pl.String) for field in (0, 1))
    at = np.repeat((np.array(times) * 1e6).astype(np.int64), row_counts(requests))
    result = PredictionResult(model, Decision(np.concatenate(outputs), np.concatenate(labels)), [])
    if model.quantiles is not None:
        result.quantiles = np.concatenate(quantiles)
    keys = pl.DataFrame([as_ids(ids), pl.Series("at", at, TIMESTAMP)])
    keys = keys.with_columns(version=version, shadow=False, overridden=overridden, row=texts)
    return result.to_frame(keys)


def shadow_rows(
    model: Model, version: int, requests: Sequence[Answered], served: pl.DataFrame
) -> pl.DataFrame:
    """Predict, as one batch, those of the `served` requests that a shadow accepts."""
    encoded: dict[int, Matrix] = {}
    for position, (_, _, encode, *_) in enumerate(requests):
        if encode is not None:
            with suppress(TuttiError):
                encoded[position] = encode(model.encoder).x
    try:
        result = _predict_together(model, encoded.values())
    except TuttiError:  # An imported model may refuse a value only as it predicts.
        encoded = {position: x for position, x in encoded.items() if _accepts(model, x)}
        result = _predict_together(model, encoded.values())
    accepted = [position in encoded for position in range(len(requests))]
    keys = served.select("id", "at").filter(np.repeat(accepted, row_counts(requests)))
    keys = keys.with_columns(
        version=version, shadow=True, overridden=False, row=pl.lit(None, pl.String)
    )
    return result.to_frame(keys)


def _predict_together(model: Model, parts: Iterable[Matrix]) -> PredictionResult:
    no_rows = np.empty((0, len(model.encoder.features)))
    return predict(model, Encoded(np.concatenate([no_rows, *parts]), [], {}))


def _accepts(model: Model, x: Matrix) -> bool:
    try:
        model.decide(x)
    except TuttiError:
        return False
    return True


def row_counts(requests: Sequence[Answered]) -> list[int]:
    """Return each request's number of rows."""
    return [len(request[3]) for request in requests]
