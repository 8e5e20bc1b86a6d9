"""How large a Parquet file's pages are once inflated, from their own headers.

The footer states that too, but the reader goes by the headers. They are structures in Thrift's
compact protocol. A damaged one raises `ValueError` or `LookupError`.
"""

from collections.abc import Iterable

_TRUE, _FALSE, _I16, _I64, _BINARY, _STRUCT = 1, 2, 4, 6, 8, 12
_INFLATED, _STORED = 2, 3
"""The numbers of these two sizes in `PageHeader`."""
_DEEPEST = 4


def inflated_size(data: bytes, chunks: Iterable[range]) -> int:
    """Each of `chunks` is the stretch of the file that holds one column of one row group."""
    inflated = walked = 0
    for chunk in chunks:
        walked += len(chunk)
        if chunk.start < 0 or walked > len(data):
            raise ValueError("its columns overlap")
        at = chunk.start
        while at < chunk.stop:
            header, at = _structure(data, at)
            inflated += header[_INFLATED]
            at += header[_STORED]
    return inflated


def _structure(data: bytes, at: int, depth: int = 0) -> tuple[dict[int, int], int]:
    """The sizes of its integer fields by their numbers, and where it ends."""
    integers: dict[int, int] = {}
    field = 0
    while data[at]:
        step, kind = divmod(data[at], 16)
        field, at = (field + step, at + 1) if step else _integer(data, at + 1)
        if _I16 <= kind <= _I64:
            integers[field], at = _integer(data, at)
        elif kind == _BINARY:
            length, at = _unsigned(data, at)
            at += length
        elif kind == _STRUCT and depth < _DEEPEST:
            _, at = _structure(data, at, depth + 1)
        elif kind not in (_TRUE, _FALSE):
            raise ValueError("a page header is damaged")
    return integers, at + 1


def _integer(data: bytes, at: int) -> tuple[int, int]:
    """Without its sign, which is the lowest bit."""
    number, at = _unsigned(data, at)
    return number >> 1, at


def _unsigned(data: bytes, at: int) -> tuple[int, int]:
    number = 0
    for place in range(10):
        number |= (data[at + place] & 0x7F) << 7 * place
        if data[at + place] < 0x80:
            return number, at + place + 1
    raise ValueError("a page header is damaged")
