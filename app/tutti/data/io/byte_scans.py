"""Searches through a whole file's bytes that cost a small share of parsing it."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from tutti.arrays import Uint8s

_BLOCK_BYTES = 2**18
_OVERLAP = 64
_FRAME_MAGIC = re.compile(rb"\x04\x22\x4d\x18|[\x1e-\x28]\xb5\x2f\xfd")
"""How a frame of LZ4 starts, and one of any version of Zstandard."""
_MAGIC_MIDDLES = (b"\x22\x4d", b"\xb5\x2f")


def _blocks(data: bytes, start: int = 0, overlap: int = 0) -> Iterator[Uint8s]:
    """Yield views small enough that what is computed from one stays in the processor's cache."""
    whole = np.frombuffer(data, np.uint8)
    return (whole[at : at + _BLOCK_BYTES + overlap] for at in range(start, len(data), _BLOCK_BYTES))


def _matches(block: Uint8s, pattern: str) -> bool:
    # The regular expressions of polars are many times quicker than Python's.
    return bool(pl.Series([block.tobytes().decode("latin-1")]).str.contains(pattern).item())


def count_byte(data: bytes, character: str, start: int = 0) -> int:
    """Count an ASCII character from byte `start` on."""
    return sum(int(np.count_nonzero(block == ord(character))) for block in _blocks(data, start))


def has_lone_return(data: bytes) -> bool:
    """Return whether any carriage return is followed by something other than a line feed."""
    blocks = _blocks(data, overlap=1) if b"\r" in data else ()
    return any(((block[:-1] == ord("\r")) & (block[1:] != ord("\n"))).any() for block in blocks)


def has_spaced_quote(data: bytes, delimiter: str) -> bool:
    """Return whether any field starts with a space and then a quote."""
    return any(
        ((block[:-1] == ord(" ")) & (block[1:] == ord('"'))).any()
        and _matches(block, rf'[\n\x{ord(delimiter):02x}] +"')
        for block in _blocks(data, overlap=_OVERLAP)
    )


def has_padded_number(data: bytes, delimiter: str) -> bool:
    """Return whether any field is a whole number with a leading zero, such as 00501."""
    edge = rf'[\t\n\r "\x{ord(delimiter):02x}]'
    for block in _blocks(data, overlap=_OVERLAP):
        before, first, second = block[:-2], block[1:-1], block[2:]
        padded = before <= ord('"')
        padded |= before == ord(delimiter)
        padded &= first == ord("0")
        padded &= second >= ord("0")
        if padded.any() and _matches(block, rf"{edge}0[0-9]+(?:{edge}|$)"):
            return True
    return False


def has_compressed_frame(data: bytes) -> bool:
    """Return whether an LZ4 or Zstandard frame may start anywhere. False alarms are rare.

    pyarrow cannot say whether a file is compressed before it has decompressed it.
    """
    for block in _blocks(data, overlap=3):
        for first, second in _MAGIC_MIDDLES:
            at = np.flatnonzero((block[1:-2] == first) & (block[2:-1] == second))
            if len(at) and _FRAME_MAGIC.search(block[at[:, None] + np.arange(4)].tobytes()):
                return True
    return False
