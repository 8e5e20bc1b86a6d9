"""Tutti's own prediction route. Small JSON needs no query, data frame or thread."""

import io
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from typing import Any, NamedTuple

import orjson
import polars as pl
from pydantic import ValidationError
from starlette.datastructures import QueryParams

from tutti.api.compression import GZIP_MAGIC, inflate, inflate_on_thread, is_gzipped_json
from tutti.api.errors import problem_response
from tutti.api.messages import ApiProtocol, FastRoute, RawRequest, RawResponse, dump_json
from tutti.api.negotiation import negotiate
from tutti.api.routing import check_query, takes_many
from tutti.api.uploads import FilePart, is_multipart
from tutti.api.validation_errors import invalid_parameters
from tutti.data.encoding import Encoded, Encoder
from tutti.data.io.write import write_frame
from tutti.inference import PredictionResult, PredictOptions
from tutti.inference.chunked_json import LONG_BYTES, row_chunks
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
from tutti.serving.monitoring.log_rows import Row, parsed_by
from tutti.serving.registry import ResolvedVersion

ROUTE = "/v1/models/{name}/predict"
JSON_LINES = re.compile(rb"ndjson|jsonl|json-?lines", re.IGNORECASE)
WARNING_HEADER_CHARACTERS = 3_000
NO_ROWS = RowsInput([])


class ParsedQuery(NamedTuple):
    """A validated query string. `overridden` says whether it sets any of the read `overrides`."""

    version: str | None
    options: PredictOptions
    keep: list[str]
    overrides: ReadOptions
    overridden: bool


def create_protocol(dispatcher: Dispatcher) -> ApiProtocol:
    """Return Tutti's own protocol. Its other routes are in `api.routes`."""
    route = FastRoute.at(ROUTE, partial(predict, dispatcher))
    return ApiProtocol("/v1", problem_response, [route], health=re.compile("/healthz|/readyz"))


async def predict(dispatcher: Dispatcher, request: RawRequest, name: str) -> RawResponse:
    """Answer `POST /v1/models/{name}/predict`."""
    headers = request.headers
    query = _parse_query(request.query)
    output_format = negotiate(headers.get(b"accept", b""))
    body = await request.read(dispatcher.limits.max_request_bytes)
    resolved = await dispatcher.resolve(name, query.version)
    if body[:2] == GZIP_MAGIC and is_gzipped_json(body):
        body = await inflate_on_thread(dispatcher, request, name, body)
    content_type = headers.get(b"content-type", b"")
    is_json = LOOKS_LIKE_JSON.match(body) is not None and _may_be_json(content_type)
    native = NativeRequest(dispatcher, resolved, query, output_format, body, content_type, is_json)
    # Decompressing a file or building a polars table can be slow, so those run on a thread.
    inline = is_json and output_format == "json" and not query.overridden
    return await dispatcher.predict(
        request,
        resolved,
        native.encode,
        native.render,
        rows=native.rows,
        size=len(body),
        inline=inline,
        options=query.options,
    )


@dataclass(slots=True)
class NativeRequest:
    """One request: `encode` turns its body into features, and `render` makes its response."""

    dispatcher: Dispatcher
    resolved: ResolvedVersion
    query: ParsedQuery
    output_format: OutputFormat
    body: bytes
    content_type: bytes
    is_json: bool
    inputs: RawInput | None = None

    def encode(self, encoder: Encoder) -> Encoded:
        """Return the body's rows as features. A shadow calls this again with its own encoder."""
        if self.query.overridden:
            encoder = encoder.with_options(self.query.overrides)
        inputs = self.inputs
        if inputs is None:
            if len(self.body) > LONG_BYTES and self.is_json and not self.query.keep:
                check_rows = partial(self.dispatcher.check_rows, encoder)
                encoded = encode_in_chunks(self.body, encoder, self.dispatcher.limits, check_rows)
                if encoded:
                    return encoded
            inputs = self.inputs = self._read(encoder)
        self.dispatcher.check_rows(encoder, len(inputs))
        return inputs.encode(encoder)

    def rows(self) -> Iterable[Row]:
        """Return the rows for a log, with what the query or the other rows decide parsed."""
        rows: Iterable[Row]
        if self.inputs is None:
            rows = chain.from_iterable(row_chunks(self.body, self.dispatcher.limits))
        else:
            rows = self.inputs.iter_rows()
        encoder = stored = self.resolved.model.encoder
        if self.query.overridden:
            encoder = encoder.with_options(self.query.overrides)
        if self.inputs is not None and len(self.inputs) > 1:
            encoder = encoder.with_date_orders(self.inputs.names(), self.inputs.cells)
        return rows if encoder is stored else parsed_by(encoder.columns, rows)

    def render(self, result: PredictionResult) -> RawResponse:
        """Return the predictions and the kept columns in the negotiated format."""
        resolved, keep = self.resolved, self.query.keep
        inputs = NO_ROWS if self.inputs is None else self.inputs
        kept: Sequence[str] = ()
        if keep:
            kept = inputs.select_names(keep)
            self.dispatcher.check_cells(len(inputs), len(kept))
        if self.output_format == "json":
            document = {"model": resolved.name, "version": resolved.version, **result.to_document()}
            if keep:
                document["kept"] = {name: _cells_to_json(inputs.cells(name)) for name in kept}
            return RawResponse(dump_json(document))
        sink = io.BytesIO()
        frame = result.to_frame(pl.DataFrame([inputs.series(name) for name in kept]))
        write_frame(frame, self.output_format, sink)
        charset = "; charset=utf-8" if self.output_format == "csv" else ""
        media_type = (MEDIA_TYPES[self.output_format] + charset).encode()
        return RawResponse(sink.getvalue(), media_type, 200, _headers(resolved, result.warnings))

    def _read(self, encoder: Encoder) -> RawInput:
        body, limits, is_json = self.body, self.dispatcher.limits, self.is_json
        if not is_json and is_multipart(self.content_type):
            body = FilePart(self.content_type).feed(body, last=True)
            if is_gzipped_json(body):
                body = inflate(body, b"gzip", limits.max_request_bytes)
            is_json = LOOKS_LIKE_JSON.match(body) is not None
        inputs = read_json(body, limits) if is_json else None
        if inputs is not None:
            return inputs
        return read_file(body, encoder, self.query.overrides, limits, self.dispatcher.services.pool)


@lru_cache(64)
def _may_be_json(content_type: bytes) -> bool:
    """Whether the Content-Type allows JSON. Nothing else tells it from one line of JSON Lines."""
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


def _cells_to_json(cells: list[Any]) -> orjson.Fragment:
    """Serialise kept cells, as text where JSON lacks their type or an integer is too large."""
    try:
        return orjson.Fragment(orjson.dumps(cells, default=str))
    except orjson.JSONEncodeError:
        texts = [None if cell is None else str(cell) for cell in cells]
        return orjson.Fragment(json.dumps(texts))


def _headers(resolved: ResolvedVersion, warnings: list[str]) -> list[tuple[bytes, bytes]]:
    headers = {MODEL_HEADER: resolved.name, VERSION_HEADER: str(resolved.version)}
    if warnings:
        # Clients refuse long headers. As ASCII JSON, no cell's text can break out of this one.
        shown = list(warnings)
        while len(shown) > 1 and len(json.dumps(shown)) > WARNING_HEADER_CHARACTERS:
            shown.pop()
        if len(shown) < len(warnings):
            shown.append(f"Ask for JSON to see {len(warnings) - len(shown)} more warnings.")
        headers[WARNINGS_HEADER] = json.dumps(shown)
    return [(name.encode(), value.encode()) for name, value in headers.items()]
