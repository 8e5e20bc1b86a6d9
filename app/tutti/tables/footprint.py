"""How large an Arrow file is once it is read, from its metadata alone.

Its readers inflate before they tell, so the few fields that say so are decoded here. A damaged file
raises `ValueError`, `LookupError` or `struct.error`.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple


class Footprint(NamedTuple):
    rows: int
    columns: int
    cells: int
    size: int


_SCHEMA, _DICTIONARY, _BATCH = 1, 2, 3


def arrow_footprint(data: bytes) -> Footprint:
    """Slot numbers are those of `Message`, `RecordBatch` and `Footer` in Arrow's .fbs files."""
    rows = columns = cells = size = 0
    if data.startswith(b"ARROW1"):
        (length,) = struct.unpack_from("<I", data, len(data) - 10)
        if not data.endswith(b"ARROW1") or length > len(data) - 18:
            raise ValueError("its end is missing")
        footer = _Flat.root(data, len(data) - 10 - length)
        columns = footer.table(1).length(1)
        blocks = [*footer.structs(2, "<QI4xQ"), *footer.structs(3, "<QI4xQ")]
        messages: Iterator[tuple[_Flat, int]] = (_message(data, start) for start, _, _ in blocks)
    else:
        messages = _stream(data)
    for message, body in messages:
        kind, header = message.number(1, "<B"), message.table(2)
        if kind == _SCHEMA:
            columns = header.length(1)
            continue
        batch = header.table(1) if kind == _DICTIONARY else header
        rows += batch.number(0, "<Q") * (kind == _BATCH)
        cells += sum(length for length, _ in batch.structs(1, "<QQ"))
        compressed, room = batch.has(3), len(data) - body
        for offset, length in batch.structs(2, "<QQ"):
            if offset + length > room:
                raise ValueError("a column lies past its end")
            # A compressed buffer starts with its inflated length.
            size += max(length, _at(data, body + offset, "<q")) if compressed and length else length
    return Footprint(rows, columns, cells, size)


def _stream(data: bytes) -> Iterator[tuple["_Flat", int]]:
    start = 0
    while start < len(data) and _at(data, start + 4, "<I"):
        message, body = _message(data, start)
        yield message, body
        start = body + message.number(3, "<Q")
        if start > len(data):
            raise ValueError("its end is missing")


def _message(data: bytes, start: int) -> tuple["_Flat", int]:
    """A message and where its body starts."""
    body = start + 8 + _at(data, start + 4, "<I")
    if body > len(data):
        raise ValueError("its end is missing")
    return _Flat.root(data, start + 8), body


def _at(data: bytes, position: int, layout: str) -> int:
    if not 0 <= position < len(data):
        raise ValueError("it points past its end")
    value: int = struct.unpack_from(layout, data, position)[0]
    return value


class _Flat(NamedTuple):
    """A FlatBuffers table."""

    data: bytes
    start: int

    @classmethod
    def root(cls, data: bytes, position: int) -> "_Flat":
        return cls(data, position + _at(data, position, "<I"))

    def has(self, slot: int) -> int:
        """Where the field stands within the table, or 0 if it is absent."""
        slots = self.start - _at(self.data, self.start, "<i")
        entry = 4 + 2 * slot
        return _at(self.data, slots + entry, "<H") if entry < _at(self.data, slots, "<H") else 0

    def number(self, slot: int, layout: str) -> int:
        return _at(self.data, self.start + self.has(slot), layout) if self.has(slot) else 0

    def table(self, slot: int) -> "_Flat":
        return _Flat.root(self.data, self.start + self.has(slot))

    def length(self, slot: int) -> int:
        return _at(self.data, self.table(slot).start, "<I") if self.has(slot) else 0

    def structs(self, slot: int, layout: str) -> list[tuple[int, ...]]:
        size = self.length(slot) * struct.calcsize(layout)
        first = self.table(slot).start + 4 if size else 0
        return list(struct.iter_unpack(layout, self.data[first : first + size]))
