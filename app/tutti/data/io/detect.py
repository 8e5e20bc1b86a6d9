"""Detecting a file's format and compression from its content alone."""

import gzip
import io
import re
import zipfile
import zlib
from pathlib import Path

from tutti.data.io.byte_scans import has_compressed_frame
from tutti.data.io.charsets import as_utf8
from tutti.data.io.context import ZIP_ERRORS, RawTable, ReadContext, unreadable_error
from tutti.data.io.csv import read_csv
from tutti.data.io.json_tables import read_json_table
from tutti.errors import Code, TuttiError, listed, quoted

_GZIP = b"\x1f\x8b"
_ZIP = b"PK\x03\x04"
_XLS = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_PARQUET = b"PAR1\x15"
_ARROW = (b"ARROW1\0\0", b"\xff\xff\xff\xff")
_DOS_END = b"\x1a"
_JSON = re.compile(rb'\s*(\[\s*[\[{\]]|\{\s*["}]|\[[^\]]*\]\s*\Z)')
_WORKBOOK_PART = re.compile(r"(?i)workbook\.xml$|^content\.xml$")
_NO_TABLE = re.compile(r"(?i)/$|(^|/)(\.|__MACOSX/|readme|licen[cs]e)")
_UNSUPPORTED = {
    "ARFF": re.compile(rb"(?i)(?:\s*+%[^\r\n]*+)*+\s*+@relation\s"),
    "libsvm": re.compile(
        rb"(?:#.*\n)*+(?:[-+]?[\d.,]++(?: qid:\d+)?(?:[ \t]++\d++:[-+]?[\d.][-+\d.eE]*+)++\s*+){2}"
    ),
}
_WRAPPED_JSON = re.compile(rb'(?:\s*+(?:```|//)[^\n]*+)++\s*+(?:\[\s*+)?\{\s*+"')
_CHUNK = 2**20


def may_inflate(data: bytes) -> bool:
    """Return whether reading a file can take far more memory than its size, unchecked."""
    if data.startswith(_ARROW):
        return has_compressed_frame(data)
    return data.startswith((_GZIP, _ZIP, _XLS, _PARQUET))


def read_raw(source: Path | bytes, context: ReadContext) -> RawTable:
    """Read a file in any format into named columns."""
    data = source if isinstance(source, bytes) else source.read_bytes()
    if data.startswith(_GZIP):
        data = _gunzip(data, context)
    if data.startswith(_ZIP) and (table := _open_zip(data, context)) is not data:
        data = _open_zip(table, context) if table.startswith(_ZIP) else table
    # Readers are imported on first use, to spare a serving process the memory of the others.
    if data.startswith((_ZIP, _XLS)):
        from tutti.data.io.workbooks import read_workbook

        return read_workbook(data, context)
    if data.startswith((_PARQUET, *_ARROW)):
        from tutti.data.io.arrow import read_columnar

        return read_columnar(data, context, parquet=data.startswith(_PARQUET))
    data = as_utf8(data, context).removesuffix(_DOS_END)
    for name, start in _UNSUPPORTED.items():
        if start.match(data):
            raise TuttiError(
                Code.UNSUPPORTED_FORMAT, f"The file is in {name} format. Save it as CSV."
            )
    if _WRAPPED_JSON.match(data):
        raise unreadable_error("The JSON starts with a comment or a code fence. Remove that.")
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


def _open_zip(data: bytes, context: ReadContext) -> bytes:
    """Return the one table in a zip archive, or the archive itself if it is a workbook."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            # The memory limit catches an archive that understates its size.
            context.check_inflated(sum(part.file_size for part in archive.infolist()))
            names = archive.namelist()
            if any(map(_WORKBOOK_PART.search, names)):
                return data
            if any(name.endswith("workbook.bin") for name in names):
                # No reader gives its number formats, so a percentage would be 100 times too small.
                raise TuttiError(Code.UNSUPPORTED_FORMAT, "The workbook is xlsb. Save it as xlsx.")
            tables = [name for name in names if not _NO_TABLE.search(name)]
            if len(tables) != 1:
                raise TuttiError(
                    Code.UNSUPPORTED_FORMAT,
                    f"The zip archive holds {listed(tables) or 'no table'}. Send one table.",
                )
            context.notes.add(f"{quoted(tables[0])} is read from the zip archive.")
            return archive.read(tables[0])
    except ZIP_ERRORS as error:
        why = str(error)[:200]
        raise unreadable_error(f"The zip file cannot be read ({why}). Save it again.") from None
