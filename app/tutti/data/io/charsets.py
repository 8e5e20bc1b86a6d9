"""Turning a text file's bytes into UTF-8."""

import codecs
import io
from itertools import filterfalse

from tutti.data.io.context import ReadContext, unreadable_error
from tutti.errors import Code, TuttiError

_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp932", "cp949", "gb18030"),
)
_CHUNK_BYTES = 2**20
_ENOUGH_WORDS = 2000
_WORD_BREAKS = bytes.maketrans(b',;"', b"   ")


def as_utf8(data: bytes, context: ReadContext) -> bytes:
    """Convert text from the character set that the options name, or else the one detected."""
    if encoding := context.options.encoding:
        return _transcode(data, encoding)
    if data.isascii() and b"\0" not in data:
        return data
    import chardet

    sample = data if b"\0" in data else _non_ascii_words(data)
    found = chardet.detect(
        sample, max_bytes=len(sample), include_encodings=_ENCODINGS, compat_names=False
    )
    if (encoding := found["encoding"]) is None:
        raise TuttiError(
            Code.UNSUPPORTED_FORMAT,
            "The file is not CSV, JSON, a workbook, Parquet or Arrow: it holds bytes that are not "
            "text. Save it in one of those formats or, if it is text, name its character set with "
            "encoding=.",
        )
    doubt = " If letters look wrong, send encoding=." * (not encoding.startswith("utf"))
    context.notes.add(f"The text is read as {encoding}.{doubt}")
    return _transcode(data, encoding)


def _non_ascii_words(data: bytes) -> bytes:
    """Return the distinct words that tell a character set. Numbers and repeats would drown them."""
    words: dict[bytes, None] = {}
    start = chunks = 0
    while start < len(data) and len(words) < _ENOUGH_WORDS and chunks < 4:
        end = data.find(b"\n", start + _CHUNK_BYTES) + 1 or len(data)
        if not (chunk := data[start:end]).isascii():
            split = chunk.translate(_WORD_BREAKS).split()
            words |= dict.fromkeys(filterfalse(bytes.isascii, split))
            chunks += 1
        start = end
    # A word or two is little evidence, so a plain one tips a close call towards Western text.
    return b"the " + b",".join(words)


def _transcode(data: bytes, encoding: str) -> bytes:
    """Convert to UTF-8 in chunks, since a Python string can take four times the memory."""
    decoder, text = codecs.getincrementaldecoder(encoding)(), io.BytesIO()
    try:
        for start in range(0, len(data), _CHUNK_BYTES):
            chunk = decoder.decode(
                data[start : start + _CHUNK_BYTES], start + _CHUNK_BYTES >= len(data)
            )
            text.write((chunk if start else chunk.removeprefix("\ufeff")).encode())
    except UnicodeError as error:
        line = data.count(b"\n", 0, start + getattr(error, "start", 0)) + 1
        raise unreadable_error(
            f"Line {line} is not valid {encoding}. Name the file's character set with encoding=, "
            "or save it as UTF-8."
        ) from None
    return text.getvalue()
