"""What users hold (files, frames, rows, specs) as request bodies."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import BaseModel

from tutti.client.frames import DataFrameLike, as_polars, pandas_columns
from tutti.errors import Code, TuttiError
from tutti.schemas.predictions import MEDIA_TYPES

CHUNK_BYTES = 2**20
ANY_FILE = "application/octet-stream"

FileSource: TypeAlias = str | os.PathLike[str] | bytes
RowDicts: TypeAlias = Sequence[Mapping[str, Any]]
ColumnDict: TypeAlias = Mapping[str, Any]
TableSource: TypeAlias = FileSource | DataFrameLike | RowDicts | ColumnDict


@dataclass(frozen=True)
class Body:
    """Request content that can be sent again. A file is streamed, not held in memory."""

    source: bytes | Path
    media_type: str = ANY_FILE

    @property
    def headers(self) -> dict[str, str]:
        """The content's type and length."""
        size = len(self.source) if isinstance(self.source, bytes) else self.source.stat().st_size
        return {"Content-Type": self.media_type, "Content-Length": str(size)}

    def content(self) -> bytes | Iterator[bytes]:
        """Return the content, from its start."""
        return self.source if isinstance(self.source, bytes) else _chunks(self.source)


def table_body(source: TableSource) -> Body:
    """Encode a table: a file as it is, rows and columns as JSON, and a frame as Arrow."""
    if isinstance(source, list | tuple):
        return json_body({"rows": source})
    if isinstance(source, Mapping):
        return json_body({"columns": source})
    if isinstance(source, str | os.PathLike | bytes):
        return file_body(source)
    if find_spec("polars") is None:  # The light client does not install it.
        return json_body({"columns": pandas_columns(source)})
    arrow = BytesIO()
    as_polars(source).write_ipc(arrow)
    return Body(arrow.getvalue(), MEDIA_TYPES["arrow"])


def file_body(file: FileSource) -> Body:
    """Return the body for a path, or for a file's bytes."""
    if isinstance(file, bytes):
        return Body(file)
    path = Path(file)
    # One line of JSON Lines is JSON too, so only its media type can tell the service which it is.
    media_type = "application/x-ndjson" if path.suffix in (".jsonl", ".ndjson") else ANY_FILE
    # A pipe has no size and cannot be read twice. Reading also raises the right error for a path
    # that is absent or a folder.
    return Body(path if path.is_file() else path.read_bytes(), media_type)


def model_body(model: object) -> Body:
    """Return the body for a model file, or for a fitted estimator, which is converted here."""
    if isinstance(model, str | os.PathLike | bytes | bytearray):
        return file_body(bytes(model) if isinstance(model, bytearray) else model)
    from tutti.client.estimators.document import estimator_document  # It loads NumPy.

    return Body(estimator_document(model))


def json_body(value: object) -> Body:
    """Encode a value as JSON, including specs and the scalars of NumPy, pandas and polars."""
    # This encoder keeps NaN and Infinity apart, where faster ones turn both into null.
    return Body(_ENCODER.encode(value).encode(), MEDIA_TYPES["json"])


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk


def json_default(value: Any) -> Any:
    """Convert a spec, or a cell from NumPy, pandas or polars, without importing any of them."""
    if isinstance(value, BaseModel):
        return {name: v for name, v in value if name in value.model_fields_set or name == "kind"}
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "to_list"):
        return value.to_list()
    if hasattr(value, "tolist"):
        # At nanosecond precision NumPy would give a date as a bare integer.
        return (value.astype("datetime64[us]") if value.dtype.kind == "M" else value).tolist()
    raise TuttiError(
        Code.INVALID_VALUE,
        f"A value of type {type(value).__name__} cannot be sent. "
        "Use a number, a string, a boolean, a date or None.",
    )


_ENCODER = json.JSONEncoder(separators=(",", ":"), default=json_default)
