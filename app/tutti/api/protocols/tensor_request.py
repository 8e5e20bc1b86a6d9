"""One Open Inference Protocol request: its tensors as columns, and its result as tensors."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from tutti.api.compression import compress_response
from tutti.api.messages import RawResponse, dump_json
from tutti.api.protocols.common import names_by_position
from tutti.api.protocols.tensors import Tensor, TensorReader, invalid, pack, parameters_of
from tutti.arrays import AnyArray, Matrix
from tutti.data.encoding import Encoded, Encoder
from tutti.errors import Code, TuttiError, quoted
from tutti.inference import PredictionResult
from tutti.inference.chunked_json import parse_in_chunks
from tutti.inference.inputs import ColumnsInput
from tutti.schemas.card import ModelCard
from tutti.serving.dispatcher import Dispatcher
from tutti.serving.registry import ResolvedVersion
from tutti.spec.base import Task

HEADER_LENGTH = b"inference-header-content-length"
Output = Literal["predict", "predict_proba", "score", "quantiles"]
OUTPUTS: dict[Task, tuple[Output, ...]] = {
    "classification": ("predict", "predict_proba"),
    "regression": ("predict",),
    "anomaly": ("predict", "score"),
}
LABEL_DATATYPES = {bool: "BOOL", int: "INT64", float: "FP64", str: "BYTES"}
PYTHON_MISSING = ("None", "nan", "<NA>", "NaT")
"""What Triton's client makes of a missing string: it sends every element through `str`."""


class _Parsed(NamedTuple):
    id: str | None
    columns: dict[str, list[Any] | AnyArray]
    outputs: dict[str, bool]
    """Each output that was asked for, and whether in binary."""


@dataclass(slots=True)
class TensorRequest:
    """One request: `encode` turns its tensors into features, and `render` makes its response."""

    dispatcher: Dispatcher
    resolved: ResolvedVersion
    body: bytes
    headers: dict[bytes, bytes]
    _parsed: _Parsed | None = None

    def encode(self, encoder: Encoder) -> Encoded:
        """Return the inputs as features. Columns are named once, so a shadow reads the same."""
        parsed = self._parsed = self._parsed or self._parse()
        return encoder.encode_columns(parsed.columns)

    def rows(self) -> Iterable[dict[str, Any]]:
        """Return the inputs as rows for a log, once they have been encoded."""
        assert self._parsed is not None
        columns = self._parsed.columns
        return ColumnsInput(columns, max(map(len, columns.values()), default=0)).iter_rows()

    def render(self, result: PredictionResult) -> RawResponse:
        """Return the requested outputs, each as JSON or binary."""
        assert self._parsed is not None
        outputs, tail = [], []
        for name, binary in self._parsed.outputs.items():
            datatype, width, cells = TENSORS[name](result)
            rows = len(result.decision.outputs)
            tensor: dict[str, Any] = {"name": name, "shape": [rows, width], "datatype": datatype}
            # Binary text has no null, and the protocol lets any tensor come back as JSON.
            if binary and not (datatype == "BYTES" and None in cells):
                tail.append(pack(datatype, cells))
                tensor["parameters"] = {"binary_data_size": len(tail[-1])}
            else:
                tensor["data"] = cells
            outputs.append(tensor)
        document: dict[str, Any] = {
            "model_name": self.resolved.name,
            "model_version": str(self.resolved.version),
            "id": os.urandom(16).hex() if self._parsed.id is None else self._parsed.id,
            "outputs": outputs,
        }
        if result.warnings:
            document["parameters"] = {"warnings": " ".join(result.warnings)}
        head = dump_json(document)
        response = RawResponse(head)
        if tail:
            length = (HEADER_LENGTH, b"%d" % len(head))
            response = RawResponse(
                b"".join([head, *tail]), b"application/octet-stream", 200, [length]
            )
        accepted = self.headers.get(b"accept-encoding")
        return compress_response(response, accepted) if accepted else response

    def _parse(self) -> _Parsed:
        head, tail = _split(self.body, self.headers.get(HEADER_LENGTH))
        # One tensor may hold every column, flat.
        width = len(self.resolved.model.encoder.table_columns)
        request = parse_in_chunks(head, self.dispatcher.limits, width)
        inputs = request.get("inputs") if isinstance(request, dict) else None
        if not isinstance(inputs, list) or not inputs:
            raise invalid("The body must be an object whose 'inputs' is a list of tensors.")
        if not isinstance(request.get("id"), str | None):
            raise invalid(f"'id' is {quoted(request['id'])}. Send a string.")
        self._check_size(0, len(inputs))
        reader = TensorReader(tail, self._check_size)
        tensors = [reader.read(given) for given in inputs]
        if reader.tail:
            raise invalid(
                f"{len(reader.tail):,} bytes follow the last input. Check each binary_data_size."
            )
        outputs = _requested_outputs(request, self.resolved.model.card)
        return _Parsed(request.get("id"), self._columns(tensors), outputs)

    def _check_size(self, rows: int, width: int) -> None:
        self.dispatcher.check_rows(self.resolved.model.encoder, rows)
        if width > (most := self.dispatcher.limits.max_columns):
            raise TuttiError(
                Code.TOO_LARGE,
                f"The request has {width:,} columns, but at most {most:,} are read. "
                "Send fewer, or raise TUTTI_MAX_COLUMNS.",
            )

    def _columns(self, tensors: list[Tensor]) -> dict[str, list[Any] | AnyArray]:
        model, first = self.resolved.model, tensors[0]
        if len(tensors) == 1 and (first.width > 1 or first.name not in model.encoder.table_columns):
            names = names_by_position(model, first.width)
            columns = {name: first.cells[at :: first.width] for at, name in enumerate(names)}
            texts = names if first.datatype == "BYTES" else []
        else:
            columns = _one_column_each(tensors)
            texts = [tensor.name for tensor in tensors if tensor.datatype == "BYTES"]
        for name in texts:
            for marker in PYTHON_MISSING:
                if marker in columns[name] and marker not in model.encoder.levels(name):
                    columns[name] = [None if cell == marker else cell for cell in columns[name]]
        return columns


def label_datatype(card: ModelCard) -> str:
    """Return the tensor datatype of a model's predictions."""
    return LABEL_DATATYPES[type(card.classes[0])] if card.classes else "FP64"


def output_widths(card: ModelCard) -> dict[Output, int]:
    """Return the outputs that a version offers, each with its number of columns."""
    widths = {
        name: len(card.classes or ()) if name == "predict_proba" else 1
        for name in OUTPUTS[card.task]
    }
    return widths | ({"quantiles": len(card.quantiles)} if card.quantiles else {})


def _predict(result: PredictionResult) -> tuple[str, int, Any]:
    datatype, predictions = label_datatype(result.model.card), result.predictions
    if datatype != "BYTES" and None in predictions:
        # Clients would read an abstention among integers or booleans as 0 or false, or not at all.
        return "FP64", 1, np.array(predictions, np.float64)
    return datatype, 1, predictions


def _matrix(values: Matrix | None) -> tuple[str, int, Any]:
    assert values is not None
    return "FP64", values.shape[1], values.ravel()


TENSORS: dict[str, Callable[[PredictionResult], tuple[str, int, Any]]] = {
    "predict": _predict,
    "predict_proba": lambda result: _matrix(result.probabilities),
    "quantiles": lambda result: _matrix(result.quantiles),
    "score": lambda result: ("FP64", 1, result.scores),
}
"""Each output's datatype, width and flat values."""


def _split(body: bytes, header: bytes | None) -> tuple[bytes, memoryview]:
    """Split a body into its JSON and the binary tensors that follow it."""
    if header is None:
        return body, memoryview(b"")
    if not (header.isdigit() and len(header) < 20 and 0 < int(header) <= len(body)):
        raise invalid(
            f"Inference-Header-Content-Length is {quoted(header.decode('latin-1'))}. It must be "
            f"the length of the JSON that begins the body, which has {len(body):,} bytes in all."
        )
    return body[: int(header)], memoryview(body)[int(header) :]


def _one_column_each(tensors: list[Tensor]) -> dict[str, list[Any] | AnyArray]:
    columns, first = {}, tensors[0]
    for name, _, rows, width, cells in tensors:
        if width != 1 or rows != first.rows:
            raise invalid(
                f"Input {quoted(name)} has the shape [{rows}, {width}]. Where there are several "
                f"inputs, each is one column and all have the same rows: [{first.rows}, 1]."
            )
        if name in columns:
            raise invalid(f"Two inputs are named {quoted(name)}. Send each column once.")
        columns[name] = cells
    return columns


def _requested_outputs(request: dict[str, Any], card: ModelCard) -> dict[str, bool]:
    binary = parameters_of(request).get("binary_data_output") is True
    if not (asked := request.get("outputs")):
        return {"predict": binary, "quantiles": binary} if card.quantiles else {"predict": binary}
    offered = list(output_widths(card))
    if not isinstance(asked, list) or not all(isinstance(output, dict) for output in asked):
        raise invalid(f"'outputs' is {quoted(asked)}. Send a list of objects with a 'name'.")
    outputs = {}
    for output in asked:
        name, parameters = output.get("name"), parameters_of(output)
        if name not in offered:
            raise invalid(f"There is no output {quoted(name)}. Ask for {' or '.join(offered)}.")
        if parameters.get("classification") or "shared_memory_region" in parameters:
            raise invalid("Triton's classification and shared memory extensions are not offered.")
        outputs[name] = parameters.get("binary_data", binary) is True
    return outputs
