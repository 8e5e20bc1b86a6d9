"""`POST /v1/models/{name}/predict`. Small JSON meets no database, data frame or thread here."""

import io
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

import orjson
import polars as pl
from pydantic import ValidationError
from starlette.datastructures import QueryParams

from tutti.api.compression import GZIP_MAGIC, inflate, is_gzipped_json
from tutti.api.messages import FastRoute, RawRequest, RawResponse, dump_json
from tutti.api.negotiation import negotiate
from tutti.api.routing import check_query, takes_many
from tutti.api.uploads import FilePart, is_multipart
from tutti.api.validation_errors import invalid_parameters
from tutti.data.encoding import Encoded, Encoder
from tutti.data.io.write import write_frame
from tutti.inference import PredictionResult, PredictOptions
from tutti.inference.chunked_json import LONG_BYTES
from tutti.inference.inputs import (
    LOOKS_LIKE_JSON,
    RawInput,
    RowsInput,
    encode_in_chunks,
    read_file,
    read_json,
)
from tutti.schemas.datasets import ReadOptions
from tutti.schemas.predictions import (
    MEDIA_TYPES,
    MODEL_HEADER,
    VERSION_HEADER,
    WARNINGS_HEADER,
    OutputFormat,
    PredictionQuery,
)
from tutti.serving.dispatcher import Dispatcher
from tutti.serving.memory import SMALL_BODY_BYTES
from tutti.serving.registry import ResolvedVersion

ROUTE = "/v1/models/{name}/predict"
JSON_LINES = re.compile(rb"ndjson|jsonl|json-?lines", re.IGNORECASE)
WARNING_HEADER_CHARACTERS = 3_000
NO_ROWS = RowsInput([])


class ParsedQuery(NamedTuple):
    version: str | None
    options: PredictOptions
    keep: list[str]
    overrides: ReadOptions
    overridden: bool


def shortcut(predictor: Dispatcher) -> FastRoute:
    return FastRoute(ROUTE, re.compile("/v1/models/([^/]+)/predict"), partial(predict, predictor))


async def predict(predictor: Dispatcher, call: RawRequest, name: str) -> RawResponse:
    headers = call.headers
    query = _parse_query(call.query)
    form = negotiate(headers.get(b"accept", b""))
    body = await call.read(predictor.limits.max_request_bytes)
    served = await predictor.resolve(name, query.version)
    if body[:2] == GZIP_MAGIC and is_gzipped_json(body):
        body = await predictor.inflate(call, served, body, b"gzip")
    content_type = headers.get(b"content-type", b"")
    is_json = LOOKS_LIKE_JSON.match(body) is not None and _may_be_json(content_type)
    prediction = NativeRequest(predictor, served, query, form, body, content_type, is_json)
    # Any file may inflate, and any table is made by polars, so neither is for the event loop.
    light = is_json and form == "json" and not query.overridden
    size = len(body) if light else len(body) + SMALL_BODY_BYTES + 1
    return await predictor.answer(
        call, served, prediction.encode, prediction.render, size=size, options=query.options
    )


@dataclass(slots=True)
class NativeRequest:
    predictor: Dispatcher
    served: ResolvedVersion
    query: ParsedQuery
    form: OutputFormat
    body: bytes
    content_type: bytes
    is_json: bool
    given: RawInput | None = None

    def encode(self, encoder: Encoder) -> Encoded:
        if self.query.overridden:
            encoder = encoder.with_options(self.query.overrides)
        given = self.given
        if given is None:
            if len(self.body) > LONG_BYTES and self.is_json and not self.query.keep:
                check_rows = partial(self.predictor.check_rows, encoder)
                if encoded := encode_in_chunks(
                    self.body, encoder, self.predictor.limits, check_rows
                ):
                    return encoded
            given = self.given = self._read(encoder)
        self.predictor.check_rows(encoder, len(given))
        return given.encode(encoder)

    def render(self, answer: PredictionResult) -> RawResponse:
        served, keep = self.served, self.query.keep
        given = NO_ROWS if self.given is None else self.given
        kept: Sequence[str] = ()
        if keep:
            kept = given.select_names(keep)
            self.predictor.check_cells(len(given), len(kept))
        if self.form == "json":
            document = {"model": served.name, "version": served.version, **answer.to_document()}
            if keep:
                document["kept"] = {name: _echoed(given.cells(name)) for name in kept}
            return RawResponse(dump_json(document))
        sink = io.BytesIO()
        frame = answer.to_frame(pl.DataFrame([given.series(name) for name in kept]))
        write_frame(frame, self.form, sink)
        media_type = MEDIA_TYPES[self.form] + ("; charset=utf-8" if self.form == "csv" else "")
        return RawResponse(
            sink.getvalue(), media_type.encode(), 200, _headers(served, answer.warnings)
        )

    def _read(self, encoder: Encoder) -> RawInput:
        body, limits, is_json = self.body, self.predictor.limits, self.is_json
        if not is_json and is_multipart(self.content_type):
            body = FilePart(self.content_type).feed(body, last=True)
            if is_gzipped_json(body):
                body = inflate(body, b"gzip", limits.max_request_bytes)
            is_json = LOOKS_LIKE_JSON.match(body) is not None
        given = read_json(body, limits) if is_json else None
        if given is not None:
            return given
        return read_file(body, encoder, self.query.overrides, limits, self.predictor.services.pool)


@lru_cache(64)
def _may_be_json(content_type: bytes) -> bool:
    """One line of JSON Lines is JSON too, and only its Content-Type tells them apart."""
    return JSON_LINES.search(content_type) is None


@lru_cache(256)
def _parse_query(text: bytes) -> ParsedQuery:
    given, fields = QueryParams(text), PredictionQuery.model_fields
    check_query(given, fields)
    values = {n: given.getlist(n) if takes_many(fields[n]) else given[n] for n in given}
    try:
        query = PredictionQuery.model_validate(values)
    except ValidationError as error:
        errors = [{**each, "loc": ("query", *each["loc"])} for each in error.errors()]
        raise invalid_parameters(errors) from None
    overridden = not ReadOptions.model_fields.keys().isdisjoint(values)
    return ParsedQuery(query.version, PredictOptions.of(query), query.keep, query, overridden)


def _echoed(cells: list[Any]) -> orjson.Fragment:
    """A file's cells can be of types that JSON lacks, and a body's integers of any size."""
    try:
        return orjson.Fragment(orjson.dumps(cells, default=str))
    except orjson.JSONEncodeError:
        texts = [None if cell is None else str(cell) for cell in cells]
        return orjson.Fragment(json.dumps(texts))


def _headers(served: ResolvedVersion, warnings: list[str]) -> list[tuple[bytes, bytes]]:
    headers = {MODEL_HEADER: served.name, VERSION_HEADER: str(served.version)}
    if warnings:
        # Clients refuse long headers. As ASCII JSON, no cell's text can break out of this one.
        shown = list(warnings)
        while len(shown) > 1 and len(json.dumps(shown)) > WARNING_HEADER_CHARACTERS:
            shown.pop()
        if len(shown) < len(warnings):
            shown.append(f"Ask for JSON to see {len(warnings) - len(shown)} more warnings.")
        headers[WARNINGS_HEADER] = json.dumps(shown)
    return [(name.encode(), value.encode()) for name, value in headers.items()]
