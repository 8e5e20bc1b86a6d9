"""Detecting a file's format, compression and character set from its content alone."""

import codecs
import gzip
import io
import re
import zlib
from pathlib import Path

from tutti.data.io.byte_scans import has_compressed_frame
from tutti.data.io.context import RawTable, ReadContext, unreadable_error
from tutti.data.io.csv import read_csv
from tutti.data.io.json_tables import read_json_table
from tutti.errors import Code, TuttiError

_GZIP = b"\x1f\x8b"
_ZIP = b"PK\x03\x04"
_PARQUET = b"PAR1\x15"
_ARROW = (b"ARROW1\0\0", b"\xff\xff\xff\xff")
_DOS_END = b"\x1a"
_JSON = re.compile(rb'\s*(\[\s*[\[{\]]|\{\s*["}]|\[[^\]]*\]\s*\Z)')
# One code page for each script. With a second Latin one, such as cp1250, a tenth of the files that
# have a single accent would be misread.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1251", "cp1252", "cp1253", "cp1255", "cp1256", "cp932", "cp949", "gb18030"),
)
_CHUNK = 2**20


def may_inflate(data: bytes) -> bool:
    """Return whether reading a file can take far more memory than its size, unchecked."""
    if data.startswith(_ARROW):
        return has_compressed_frame(data)
    return data.startswith((_GZIP, _ZIP, _PARQUET))


def read_raw(source: Path | bytes, context: ReadContext) -> RawTable:
    """Read a file in any format into named columns."""
    data = source if isinstance(source, bytes) else source.read_bytes()
    if data.startswith(_GZIP):
        data = _gunzip(data, context)
    # Readers are imported on first use, to spare a serving process the memory of the others.
    if data.startswith(_ZIP):
        from tutti.data.io.excel import read_excel

        return read_excel(data, context)
    if data.startswith((_PARQUET, *_ARROW)):
        from tutti.data.io.arrow import read_columnar

        return read_columnar(data, context, parquet=data.startswith(_PARQUET))
    data = _as_utf8(data, context).removesuffix(_DOS_END)
    return read_json_table(data, context) if _JSON.match(data) else read_csv(data, context)


def _gunzip(data: bytes, context: ReadContext) -> bytes:
    """Decompress twice, first only to measure, so that a file past the limit takes no memory."""
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            while stream.read(_CHUNK):
                context.check_inflated(stream.tell())
            size = stream.tell()
            stream.seek(0)
            return stream.read(size)
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable_error(f"The gzip file is damaged ({error}). Compress it again.") from None


def _as_utf8(data: bytes, context: ReadContext) -> bytes:
    if encoding := context.options.encoding:
        return _transcode(data, encoding)
    if data.isascii() and b"\0" not in data:
        return data
    import chardet

    found = chardet.detect(
        data, max_bytes=len(data), include_encodings=_ENCODINGS, compat_names=False
    )
    if (encoding := found["encoding"]) is None:
        raise TuttiError(
            Code.UNSUPPORTED_FORMAT,
            "The file is not CSV, JSON, xlsx, Parquet or Arrow: it holds bytes that are not text. "
            "Save it in one of those formats or, if it is text, name its character set with "
            "encoding=.",
        )
    doubt = " If letters look wrong, send encoding=." * (not encoding.startswith("utf"))
    context.notes.add(f"The text is read as {encoding}.{doubt}")
    return _transcode(data, encoding)


def _transcode(data: bytes, encoding: str) -> bytes:
    """Convert to UTF-8 in chunks, since a Python string can take four times the memory."""
    decoder, text = codecs.getincrementaldecoder(encoding)(), io.BytesIO()
    try:
        for start in range(0, len(data), _CHUNK):
            chunk = decoder.decode(data[start : start + _CHUNK], start + _CHUNK >= len(data))
            text.write((chunk if start else chunk.removeprefix("\ufeff")).encode())
    except UnicodeError as error:
        line = data.count(b"\n", 0, start + getattr(error, "start", 0)) + 1
        raise unreadable_error(
            f"Line {line} is not valid {encoding}. Name the file's character set with encoding=, "
            "or save it as UTF-8."
        ) from None
    return text.getvalue()
