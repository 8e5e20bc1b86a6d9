"""Excel workbooks."""

import copy
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from tutti.columns.words import cell_text
from tutti.errors import Code, TuttiError, did_you_mean, listed, quoted
from tutti.tables.header import HEAD_ROWS, Row, find_header
from tutti.tables.margins import trimmed
from tutti.tables.raw import Order, RawTable, unreadable
from tutti.tables.records import series_of

_CHUNK = 2**20
_FILLED_CELL = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,7})(\d{1,10})["'][^<>]{0,500}(?<!/)>""")
_SHARED_CELL = re.compile(rb"""\st\s*=\s*["']s["'][^<>]{0,500}>\s*<(?:\w+:)?v>(\d{1,10})""")
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si[ >/]")
_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)


def read_workbook(data: bytes, order: Order) -> RawTable:
    try:
        _check_size(data, order)
        grid = _chosen_grid(CalamineWorkbook.from_filelike(io.BytesIO(data)), order)
    except _DAMAGE as error:
        why = str(error)[:200]
        raise unreadable(f"The workbook is damaged ({why}). Save it again as xlsx.") from None
    head: list[Row] = []
    for position, cells in enumerate(grid):
        if len(head) == HEAD_ROWS:
            break
        if any(texts := [cell_text(_plain(cell)) for cell in cells]):
            head.append(Row(texts, line=position + 1, start=position, end=position + 1))
    header = find_header(head, order)
    body = zip(*grid[header.start :], strict=True) if grid[header.start :] else [()] * len(grid[0])
    series = [
        series_of(name, [_plain(cell) for cell in cells])
        for name, cells in zip(header.names, body, strict=False)
    ]
    return RawTable(trimmed(pl.DataFrame(series), header, order), row_names=header.row_names)


def _plain(cell: Any) -> Any:
    return cell.total_seconds() if type(cell) is timedelta else cell


def _chosen_grid(book: CalamineWorkbook, order: Order) -> list[list[Any]]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if order.options.sheet is None:
        candidates = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    else:
        candidates = [_named(order.options.sheet, names)]
    chosen: tuple[str, list[list[Any]]] | None = None
    for name in candidates:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        order.check_width(sheet.width)
        # A cover sheet with one column of remarks is taken only if there is nothing else.
        tabular = sheet.width > 1 and sheet.height > 1
        if tabular or chosen is None:
            grid = sheet.to_python(empty_as_none=True)
            if any(cell not in (None, "") for row in grid for cell in row):
                chosen = name, grid
                if tabular:
                    break
    if chosen is None:
        raise unreadable(f"There are no cells in {listed(candidates) or 'the workbook'}.")
    if others := [name for name in names if name != chosen[0]]:
        read = quoted(chosen[0])
        order.notes.add(f"Sheet {read} is read. sheet= chooses another: {listed(others)}.")
    return chosen[1]


def _named(wanted: str, names: list[str]) -> str:
    by_name = {str(n): name for n, name in enumerate(names, 1)} | {name: name for name in names}
    if wanted not in by_name:
        hint = did_you_mean(wanted, names) or f" It has {listed(names)}."
        raise TuttiError(Code.INVALID_REQUEST, f"The workbook has no sheet {quoted(wanted)}.{hint}")
    return by_name[wanted]


def _check_size(data: bytes, order: Order) -> None:
    """The reader fills the rectangle around a sheet's cells, and copies shared text into each."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
        if not any(part.filename.lower().endswith("workbook.xml") for part in parts):
            raise TuttiError(
                Code.UNSUPPORTED_FORMAT,
                "The file is a zip archive, but no xlsx workbook. Unpack it and send the table.",
            )
        order.check_inflated(sum(part.file_size for part in parts))
        size = 0
        for part in parts:  # A part may be larger than it claims.
            for chunk in _chunks(archive, part):
                order.check_inflated(size := size + len(chunk))
        shared = [
            len(text)
            for part in parts
            if part.filename.lower().endswith("sharedstrings.xml")
            for text in _SHARED_TEXT.split(b"".join(_chunks(archive, part)))[1:]
        ]
        for part in parts:
            rows = columns = 0
            for chunk in _chunks(archive, part):
                places = _FILLED_CELL.findall(chunk)
                rows = max([rows, *(int(row) for letters, row in places if letters)])
                columns = max([columns, *map(_column_number, {letters for letters, _ in places})])
                size += sum(
                    shared[i] for i in map(int, _SHARED_CELL.findall(chunk)) if i < len(shared)
                )
            order.check_sparse(rows, columns, part.file_size // 16)
            order.check_inflated(size)


def _chunks(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    """All that a part inflates to, cut where a row starts so that no cell is split."""
    unbounded = copy.copy(part)
    unbounded.file_size = 2**63
    rest = b""
    with archive.open(unbounded) as stream:
        while chunk := stream.read(_CHUNK):
            cut = max(0, chunk.rfind(b"row "))
            yield rest + chunk[:cut]
            rest = chunk[cut:]
    yield rest


def _column_number(letters: bytes) -> int:
    return sum((code - 64) * 26**place for place, code in enumerate(letters.upper()[::-1]))
