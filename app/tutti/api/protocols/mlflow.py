"""MLflow's scoring server, one for each model, under /mlflow/{name}."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from fastapi import Response

from tutti.api.compression import GZIP_MAGIC, inflate_on_thread, is_gzipped_json
from tutti.api.messages import JSON, ApiProtocol, RawRequest, RawResponse, dump_json
from tutti.api.protocols import schemas
from tutti.api.protocols.common import (
    ANY_KEY,
    fast_route,
    names_by_position,
    protocol_router,
    status_of,
)
from tutti.api.protocols.tensors import invalid
from tutti.data.encoding import Encoded, Encoder
from tutti.data.encoding.input_columns import common_length
from tutti.errors import Code, TuttiError, quoted
from tutti.inference import PredictionResult
from tutti.inference.chunked_json import parse_in_chunks
from tutti.inference.inputs import ColumnsInput, RawInput, RowsInput, read_file
from tutti.schemas.datasets import ReadOptions
from tutti.serving.dispatcher import Dispatcher
from tutti.serving.registry import ResolvedVersion

CONTENT_TYPE = re.compile(
    rb"(application/json|text/csv|application/vnd\.apache\.parquet)\s*(;\s*charset=utf-8\s*)?"
)
MLFLOW_VERSION = "3.19.0"
"""The release of MLflow whose scoring server this is checked against."""
FORMS = ("dataframe_split", "dataframe_records", "instances", "inputs")
ERROR_CODES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "RESOURCE_DOES_NOT_EXIST",
    429: "REQUEST_LIMIT_EXCEEDED",
    500: "INTERNAL_ERROR",
    503: "TEMPORARILY_UNAVAILABLE",
}


def create_protocol(dispatcher: Dispatcher) -> ApiProtocol:
    """Return the routes under /mlflow."""
    router = protocol_router("MLflow", schemas.InvocationError, content={"text/plain": {}})

    @router.get("/mlflow/{name}/ping", response_class=Response, openapi_extra=ANY_KEY)
    @router.get("/mlflow/{name}/health", include_in_schema=False)
    async def ping(name: str) -> Response:
        """A single newline, once the model's live version can answer."""
        await dispatcher.resolve(name, None)
        return Response("\n", media_type="application/json")

    @router.get("/mlflow/{name}/version", response_class=Response, openapi_extra=ANY_KEY)
    async def mlflow_version(name: str) -> Response:
        """The release of MLflow whose protocol is spoken here, as bare text."""
        await dispatcher.resolve(name, None)
        return Response(MLFLOW_VERSION, media_type="text/plain")

    invocations = fast_route(
        router,
        "/mlflow/{name}/invocations",
        partial(invoke, dispatcher),
        schemas.InvocationRequest,
        name="invocations",
        description="The body may also be `text/csv` or `application/vnd.apache.parquet`.",
        response_model=schemas.InvocationResponse,
    )
    return ApiProtocol("/mlflow", error_response, [invocations], router)


async def invoke(dispatcher: Dispatcher, request: RawRequest, name: str) -> RawResponse:
    """Answer `POST /mlflow/{name}/invocations`."""
    content_type = request.headers.get(b"content-type", b"")
    if not (match := CONTENT_TYPE.fullmatch(content_type.lower())):
        raise TuttiError(
            Code.UNSUPPORTED_FORMAT,
            f"The Content-Type is {quoted(content_type.decode('latin-1'))}. "
            "Send application/json, text/csv or application/vnd.apache.parquet.",
        )
    body = await request.read(dispatcher.limits.max_request_bytes)
    resolved = await dispatcher.resolve(name, None)
    if body[:2] == GZIP_MAGIC and is_gzipped_json(body):
        body = await inflate_on_thread(dispatcher, request, name, body)
    # A file may inflate, and polars reads it, so it is never read on the event loop.
    is_json = match[1] == JSON
    call = Invocation(dispatcher, resolved, body, is_json)
    return await dispatcher.predict(
        request,
        resolved,
        call.encode,
        call.render,
        rows=call.rows,
        size=len(body),
        inline=is_json,
    )


def error_response(error: TuttiError) -> RawResponse:
    """Return an error as MLflow's server formats it."""
    status = status_of(error)
    if status == 415:
        return RawResponse(error.detail.encode(), b"text/plain; charset=utf-8", status)
    body = {"error_code": ERROR_CODES.get(status, "BAD_REQUEST"), "message": error.detail}
    return RawResponse(dump_json(body), status=status)


@dataclass(slots=True)
class Invocation:
    """One request: `encode` turns its body into features, and `render` makes its response."""

    dispatcher: Dispatcher
    resolved: ResolvedVersion
    body: bytes
    is_json: bool
    _inputs: RawInput | None = None
    _wants_probabilities: bool = False

    def encode(self, encoder: Encoder) -> Encoded:
        """Return the body's rows as features. A shadow calls this again with its own encoder."""
        if self._inputs is None:
            self._inputs = (self._read_json if self.is_json else self._read_file)(encoder)
        self.dispatcher.check_rows(encoder, len(self._inputs))
        return self._inputs.encode(encoder)

    def rows(self) -> Iterable[dict[str, Any]]:
        """Return the rows for a log, once they have been encoded."""
        assert self._inputs is not None
        return self._inputs.iter_rows()

    def render(self, result: PredictionResult) -> RawResponse:
        """Return the predictions with any quantiles, or the probabilities if `params` asked."""
        predictions: Any = result.predictions
        if self._wants_probabilities:
            predictions = np.ascontiguousarray(result.decision.outputs)
        document = {"predictions": predictions}
        if result.quantiles is not None:
            document["quantiles"] = result.quantiles_by_level
        return RawResponse(dump_json(document))

    def _read_json(self, encoder: Encoder) -> RawInput:
        """Read a body in any of MLflow's four JSON forms."""
        request = parse_in_chunks(self.body, self.dispatcher.limits)
        forms = [form for form in FORMS if isinstance(request, dict) and form in request]
        if len(forms) != 1:
            raise invalid(
                f"The body must be an object with exactly one of {', '.join(FORMS)}, "
                f"but it has {' and '.join(forms) or 'none'}."
            )
        self._read_params(request.get("params"))
        form = forms[0]
        data = request[form]
        if form == "dataframe_split":
            return self._split(encoder, data)
        if isinstance(data, dict):
            columns = {name: v if isinstance(v, list) else [v] for name, v in data.items()}
            return ColumnsInput(columns, common_length(list(columns), list(columns.values())))
        if not isinstance(data, list):
            raise invalid(f"'{form}' is {quoted(data)}. Send a list of rows.")
        if not data or isinstance(data[0], dict):
            return RowsInput(data)
        return self._lists(encoder, data if isinstance(data[0], list) else [[v] for v in data])

    def _read_file(self, encoder: Encoder) -> RawInput:
        """Read a CSV or Parquet body."""
        limits, pool = self.dispatcher.limits, self.dispatcher.services.pool
        return read_file(self.body, encoder, ReadOptions(), limits, pool)

    def _read_params(self, params: Any) -> None:
        if not isinstance(params, dict | None):
            raise invalid(f"'params' is {quoted(params)}. Send an object.")
        method = (params or {}).get("predict_method", "predict")
        classifies = self.resolved.model.card.task == "classification"
        methods = ("predict", "predict_proba") if classifies else ("predict",)
        if method not in methods:
            raise invalid(f"'predict_method' is {quoted(method)}. Use {' or '.join(methods)}.")
        self._wants_probabilities = method == "predict_proba"

    def _split(self, encoder: Encoder, split: Any) -> RawInput:
        if not (
            isinstance(split, dict)
            and isinstance(split.get("data"), list)
            and isinstance(split.get("columns"), list | None)
            and split.keys() <= {"columns", "index", "data"}
        ):
            raise invalid(
                "'dataframe_split' must be an object with 'data', a list of rows, and with nothing "
                "else but the lists 'columns' and 'index'."
            )
        given = split.get("columns")
        # A frame made from a bare array has its positions for names.
        if given is None or (given == list(range(len(given))) and "0" not in encoder.table_columns):
            return self._lists(encoder, split["data"])
        names = [str(name) for name in given]
        if len(set(names)) < len(names):
            raise invalid("'columns' names a column twice. Send each once.")
        return self._lists(encoder, split["data"], names)

    def _lists(self, encoder: Encoder, rows: list[Any], names: list[str] | None = None) -> RawInput:
        self.dispatcher.check_rows(encoder, len(rows))
        if not rows:
            return RowsInput([])
        if names is None:
            width = len(rows[0]) if isinstance(rows[0], list) else 1
            names = names_by_position(self.resolved.model, width)
        for position, row in enumerate(rows):
            if not isinstance(row, list) or len(row) != len(names):
                raise invalid(
                    f"Row {position + 1} is {quoted(row)}. Send a list of {len(names):,} values."
                )
        # `zip(*rows)` would hold the interpreter until every column was made.
        columns = {name: [row[at] for row in rows] for at, name in enumerate(names)}
        return ColumnsInput(columns, len(rows))
