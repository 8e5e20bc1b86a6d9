"""The Open Inference Protocol's tensors, as JSON and in its binary extension.

A binary tensor's bytes follow the JSON, in the order of the tensors: little-endian and row-major.
A BYTES element is its length, in four bytes, and then its content.
"""

import base64
import json
import struct
from collections.abc import Callable
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from tutti.arrays import AnyArray
from tutti.errors import Code, TuttiError, quoted

DTYPES = {
    "BOOL": np.dtype("?"),
    "FP16": np.dtype("<f2"),
    "FP32": np.dtype("<f4"),
    "FP64": np.dtype("<f8"),
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
}
DATATYPES = (*DTYPES, "BYTES")
LENGTH = struct.Struct("<I")
UNWRAPPERS: dict[str, Callable[[Any], Any]] = {
    "pd_json": json.loads,
    "base64": lambda cell: base64.b64decode(cell, validate=True).decode(),
}
"""MLServer's content types whose cells are wrapped in another encoding."""


class Tensor(NamedTuple):
    """An input of `rows` by `width` cells, flat and row-major."""

    name: str
    datatype: str
    rows: int
    width: int
    cells: list[Any] | AnyArray


class TensorReader:
    """Reads a request's inputs in order, taking the binary ones from `tail`."""

    def __init__(self, tail: memoryview, check_size: Callable[[int, int], None]) -> None:
        self.tail = tail
        self._check_size = check_size

    def read(self, given: Any) -> Tensor:
        """Validate one element of `inputs`, and return its cells."""
        if not isinstance(given, dict) or not isinstance(name := given.get("name"), str):
            raise invalid(f"An input is {quoted(given)}. Each must be an object with a 'name'.")
        datatype, parameters = given.get("datatype"), parameters_of(given)
        if datatype not in DATATYPES:
            raise invalid(
                f"Input {quoted(name)} has the datatype {quoted(datatype)}. "
                f"Use one of {', '.join(DATATYPES)}."
            )
        rows, width = _extent(name, given.get("shape"))
        self._check_size(rows, width)
        cells: list[Any] | AnyArray
        if "binary_data_size" in parameters:
            data = self._take(name, parameters["binary_data_size"])
            cells = _unpack(name, datatype, data, rows * width)
        else:
            cells = _flat(name, given.get("data"), width)
        if rows < 0:
            rows = len(cells) // width
            self._check_size(rows, width)
        if len(cells) != rows * width:
            raise invalid(
                f"Input {quoted(name)} has the shape {given['shape']}, but {len(cells):,} values."
            )
        if datatype == "BYTES" and (hint := str(parameters.get("content_type"))) in UNWRAPPERS:
            cells = _unwrapped(name, list(cells), hint)
        return Tensor(name, datatype, rows, width, cells)

    def _take(self, name: str, size: Any) -> memoryview:
        if type(size) is not int or not 0 <= size <= len(self.tail):
            raise invalid(
                f"Input {quoted(name)} has the binary_data_size {quoted(size)}, but "
                f"{len(self.tail):,} bytes are left. Check Inference-Header-Content-Length."
            )
        data, self.tail = self.tail[:size], self.tail[size:]
        return data


def pack(datatype: str, cells: list[Any] | AnyArray) -> bytes:
    """Return cells as a binary tensor."""
    if datatype != "BYTES":
        return np.asarray(cells, DTYPES[datatype]).tobytes()
    packed = {text: LENGTH.pack(len(text.encode())) + text.encode() for text in set(cells)}
    return b"".join([packed[text] for text in cells])


def parameters_of(holder: dict[str, Any]) -> dict[str, Any]:
    """Return the `parameters` object of a request or a tensor, which may be empty."""
    parameters = holder.get("parameters") or {}
    if not isinstance(parameters, dict):
        raise invalid(f"'parameters' is {quoted(parameters)}. Send an object.")
    return parameters


def invalid(detail: str) -> TuttiError:
    """Return the error for a malformed request."""
    return TuttiError(Code.INVALID_REQUEST, detail)


def _extent(name: str, shape: Any) -> tuple[int, int]:
    """Return (rows, width). Rows are -1 where the client has left them to be counted."""
    if type(shape) is list and 1 <= len(shape) <= 2:
        rows, width = (*shape, 1)[:2]
        if type(rows) is int and type(width) is int and rows >= -1 and width >= 1:
            return rows, width
    raise invalid(
        f"Input {quoted(name)} has the shape {quoted(shape)}. "
        "Use [N] or [N, 1] for one column, or [N, F] for all of them."
    )


def _flat(name: str, data: Any, width: int) -> list[Any]:
    if type(data) is not list:
        raise invalid(f"Input {quoted(name)} has the data {quoted(data)}. Send a list.")
    if not data or type(data[0]) is not list:
        return data
    for position, row in enumerate(data):
        if type(row) is not list or len(row) != width:
            raise invalid(
                f"Row {position} of input {quoted(name)} is {quoted(row)}, "
                f"but its shape asks for a list of {width}."
            )
    return list(chain.from_iterable(data))


def _unpack(name: str, datatype: str, data: memoryview, count: int) -> list[Any] | AnyArray:
    if count < 0:
        raise invalid(f"Input {quoted(name)} is binary, so its shape must give the rows, not -1.")
    if datatype == "BYTES":
        return _unpack_texts(name, bytes(data), count)
    dtype = DTYPES[datatype]
    if len(data) != count * dtype.itemsize:
        raise invalid(
            f"Input {quoted(name)} has {len(data):,} bytes, but {count:,} values of {datatype} "
            f"take {count * dtype.itemsize:,}."
        )
    if datatype == "BOOL":
        return np.frombuffer(data, np.uint8).astype(bool)
    return np.frombuffer(data, dtype)


def _unpack_texts(name: str, data: bytes, count: int) -> list[str]:
    texts, end = [], 0
    try:
        for _ in range(count):
            start = end + LENGTH.size
            end = start + LENGTH.unpack_from(data, end)[0]
            texts.append(data[start:end].decode())
    except UnicodeDecodeError as error:
        raise invalid(f"Value {len(texts)} of input {quoted(name)} is not UTF-8.") from error
    except struct.error:
        end = -1
    if end != len(data):
        raise invalid(
            f"The {len(data):,} bytes of input {quoted(name)} are not {count:,} values, "
            "each a 4-byte length and then its text."
        )
    return texts


def _unwrapped(name: str, cells: list[Any], hint: str) -> list[Any]:
    try:
        return [None if cell is None else UNWRAPPERS[hint](cell) for cell in cells]
    except (TypeError, ValueError, RecursionError) as error:
        raise invalid(
            f"Input {quoted(name)} has the content_type '{hint}', but holds a value that is not."
        ) from error
