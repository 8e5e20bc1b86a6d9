"""Turn answered requests into rows of a prediction log. `metrics/live/files.py` has the layout."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import orjson
import polars as pl

from tutti.arrays import Matrix
from tutti.data.cells import CellError
from tutti.data.cells.text import cell_text
from tutti.data.encoding import Encoded
from tutti.errors import TuttiError
from tutti.inference import PredictionResult, predict
from tutti.inference.chunked_json import pause
from tutti.inference.inputs import RawInput
from tutti.metrics.live.files import TIMESTAMP, as_ids
from tutti.model.model import Model
from tutti.model.node import Decision
from tutti.serving.monitoring.traffic import Encode

Inputs = Callable[[], RawInput]
Answered = tuple[float, Inputs, Encode, Decision, Matrix | None]
"""When a request was answered, how to read and encode it again, its decision and its quantiles.

A plain tuple, as one is made for every request.
"""

ROWS_BETWEEN_PAUSES = 256


def served_rows(
    model: Model, version: int, requests: Sequence[Answered], id_column: str
) -> pl.DataFrame:
    """Return the rows of requests that one version answered."""
    ids, texts = [], []
    for _, inputs, *_ in requests:
        for row in inputs().iter_rows():
            ids.append(_id_text(row.get(id_column)))
            texts.append(_as_json(row))
            if not len(ids) % ROWS_BETWEEN_PAUSES:
                pause()
    times, _, _, decisions, quantiles = zip(*requests, strict=True)
    at = np.repeat((np.array(times) * 1e6).astype(np.int64), row_counts(requests))
    keys = pl.DataFrame([as_ids(pl.Series(ids, dtype=pl.String)), pl.Series("at", at, TIMESTAMP)])
    result = PredictionResult(model, Decision.concatenate(decisions), [])
    if model.quantiles is not None:
        result.quantiles = np.concatenate(quantiles)
    return _with_answers(keys, version, texts, result)


def shadow_rows(
    model: Model, version: int, requests: Sequence[Answered], served: pl.DataFrame
) -> pl.DataFrame:
    """Predict, as one batch, those of the `served` requests that a shadow can read."""
    parts, readable = [np.empty((0, len(model.encoder.features)))], np.zeros(len(requests), bool)
    for position, (_, _, encode, *_) in enumerate(requests):
        with suppress(TuttiError):
            parts.append(encode(model.encoder).x)
            readable[position] = True
    keys = served.select("id", "at").filter(np.repeat(readable, row_counts(requests)))
    return _with_answers(
        keys, version, None, predict(model, Encoded(np.concatenate(parts), [], {}))
    )


def _with_answers(
    keys: pl.DataFrame, version: int, texts: list[str] | None, result: PredictionResult
) -> pl.DataFrame:
    row = pl.lit(None, pl.String) if texts is None else pl.Series(texts, dtype=pl.String)
    kept = keys.with_columns(version=version, shadow=texts is None, row=row)
    return result.to_frame(kept)


def row_counts(requests: Sequence[Answered]) -> list[int]:
    """Return each request's number of rows."""
    return [len(request[3].labels) for request in requests]


def _id_text(cell: object) -> str | None:
    try:
        return cell_text(cell)
    except CellError:
        return None


def _as_json(row: dict[str, Any]) -> str:
    try:
        return orjson.dumps(row, str, orjson.OPT_SERIALIZE_NUMPY).decode()
    except orjson.JSONEncodeError:  # An integer of more than 64 bits.
        return json.dumps(row, default=str)
