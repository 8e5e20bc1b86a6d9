"""Receive a file that is sent as the body itself, or as the field `file` of a multipart form."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from tutti.api.messages import RawRequest
from tutti.errors import Code, TuttiError, quoted
from tutti.processes.pool import stop_when
from tutti.services.container import Services

WRITE_BYTES = 2**20
BINARY = {"schema": {"type": "string", "format": "binary"}}
FORM = {
    "schema": {"type": "object", "properties": {"file": BINARY["schema"]}, "required": ["file"]}
}


def file_body(**examples: str) -> dict[str, Any]:
    """Return the `openapi_extra` for an upload. Keywords give examples, such as `csv`."""
    content: dict[str, Any] = {
        f"text/{name}": {"schema": {"type": "string"}, "example": example}
        for name, example in examples.items()
    }
    content |= {"multipart/form-data": FORM, "application/octet-stream": BINARY}
    return {"requestBody": {"required": True, "content": content}}


class FilePart:
    """Extracts the file from a body, chunk by chunk.

    The form parsers of Starlette and python-multipart keep a field with no filename in memory,
    whole. This streams it like any other file.
    """

    def __init__(self, content_type: bytes) -> None:
        self.filename: str | None = None
        self._found: list[bytes] = []
        self._header = self._value = b""
        self._parts = 0
        self._named = self._ended = False
        self._parser = None
        if is_multipart(content_type):
            boundary = parse_options_header(content_type)[1].get(b"boundary")
            if not boundary or len(boundary) > 200:
                raise _malformed("its Content-Type names no usable boundary")
            self._parser = MultipartParser(
                boundary,
                {
                    "on_header_field": self._on_header,
                    "on_header_value": self._on_value,
                    "on_header_end": self._on_header_end,
                    "on_headers_finished": self._on_headers_finished,
                    "on_part_data": lambda data, start, end: self._found.append(data[start:end]),
                    "on_end": self._on_end,
                },
            )

    def feed(self, chunk: bytes, *, last: bool) -> bytes:
        """Return the bytes of `chunk` that belong to the file."""
        if self._parser is None:
            return chunk
        try:
            self._parser.write(chunk)
        except FormParserError:
            raise _malformed("it does not keep to its boundary") from None
        if last and not (self._ended and self._parts):
            raise _malformed("it has no field 'file'" if self._ended else "it is cut short")
        found, self._found = self._found, []
        return b"".join(found)

    def _on_header(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _on_value(self, data: bytes, start: int, end: int) -> None:
        self._value += data[start:end]

    def _on_header_end(self) -> None:
        if self._header.lower() == b"content-disposition":
            options = parse_options_header(self._value)[1]
            if (field := options.get(b"name", b"")) != b"file":
                raise TuttiError(
                    Code.INVALID_REQUEST,
                    f"The form has a field {quoted(field.decode(errors='replace'))}, but only "
                    "'file' is taken. Put options in the query string.",
                )
            self._named = True
            self.filename = options.get(b"filename", b"").decode(errors="replace") or None
        self._header = self._value = b""

    def _on_headers_finished(self) -> None:
        self._parts += 1
        if self._parts > 1 or not self._named:
            raise _malformed("it should have one part, named 'file'")

    def _on_end(self) -> None:
        self._ended = True


def is_multipart(content_type: bytes) -> bool:
    """Whether the Content-Type is that of a multipart form."""
    return content_type[:19].lower() == b"multipart/form-data"


@asynccontextmanager
async def spooled(
    request: RawRequest, services: Services
) -> AsyncIterator[tuple[Path, str | None]]:
    """Write an upload to a scratch file, wait for an upload slot, and yield its path and name.

    The file is deleted, and the slot freed, at the end of the block.
    """
    part = FilePart(request.headers.get(b"content-type", b""))
    with services.scratch() as path:
        with path.open("wb") as file:

            def write(chunks: list[bytes], last: bool) -> None:
                file.write(part.feed(b"".join(chunks), last=last))

            chunks, size = [], 0
            limit = services.settings.max_upload_bytes
            async for chunk in request.stream(limit, "TUTTI_MAX_UPLOAD_BYTES"):
                chunks.append(chunk)
                size += len(chunk)
                if size >= WRITE_BYTES:
                    await asyncio.to_thread(write, chunks, False)
                    chunks, size = [], 0
            await asyncio.to_thread(write, chunks, True)
        async with request.memory.uploads_of[request.client], request.memory.uploads:
            with stop_when(lambda: request.peer.gone):
                yield path, part.filename


def _malformed(reason: str) -> TuttiError:
    return TuttiError(
        Code.BAD_REQUEST,
        f"The multipart body cannot be read: {reason}. Send the file itself as the body, "
        "or as a form field named 'file'.",
    )
