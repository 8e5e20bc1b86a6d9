"""Excel workbooks."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from datetime import timedelta
from itertools import islice
from typing import Any

import polars as pl
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from tutti.columns.words import cell_text
from tutti.errors import Code, TuttiError, did_you_mean, listed, quoted
from tutti.tables.builder import SeriesBuilder, batched
from tutti.tables.header import HEAD_ROWS, Row, find_header
from tutti.tables.margins import trimmed
from tutti.tables.raw import Order, RawTable, unreadable

_XML_BYTES_PER_CELL = 16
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
    """Read one sheet of an xlsx workbook."""
    try:
        size = _stated_size(data)
        order.check_inflated(size)
        sheet = _chosen_sheet(CalamineWorkbook.from_filelike(io.BytesIO(data)), size, order)
        header = find_header(_head(sheet), order)
        columns = [SeriesBuilder() for _ in header.names[: sheet.width]]
        for batch in batched(islice(_rows(sheet), header.start, None)):
            for column, cells in zip(columns, zip(*batch, strict=True), strict=False):
                column.extend([_plain(cell) for cell in cells])
    except _DAMAGE as error:
        why = str(error)[:200]
        if why.startswith("Cell limit exceeded"):  # The reader has no error class for this.
            raise TuttiError(
                Code.TOO_LARGE, f"{why}. Remove the cells that stand apart from the data."
            ) from None
        raise unreadable(f"The workbook is damaged ({why}). Save it again as xlsx.") from None
    del sheet  # It takes more room than the columns.
    frame = pl.DataFrame([c.build(name) for c, name in zip(columns, header.names, strict=False)])
    order.check_inflated(int(frame.estimated_size()))
    return RawTable(trimmed(frame, header, order), row_names=header.row_names)


def _rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """The rows of the rectangle around the sheet's cells."""
    if sheet.start is None:
        return iter(())
    return islice(sheet.iter_rows(empty_as_none=True), sheet.start[0], None)


def _head(sheet: CalamineSheet) -> list[Row]:
    rows = (
        Row(texts, line=position + 1, start=position, end=position + 1)
        for position, cells in enumerate(_rows(sheet))
        if any(texts := [cell_text(_plain(cell)) for cell in cells])
    )
    return list(islice(rows, HEAD_ROWS))


def _plain(cell: Any) -> Any:
    return cell.total_seconds() if type(cell) is timedelta else cell


def _chosen_sheet(book: CalamineWorkbook, size: int, order: Order) -> CalamineSheet:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if order.options.sheet is None:
        candidates = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    else:
        candidates = [_named(order.options.sheet, names)]
    chosen = None
    for name in candidates:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        order.check_width(sheet.width)
        order.check_sparse(sheet.height, sheet.width, size // _XML_BYTES_PER_CELL)
        # A cover sheet with one column of remarks is taken only if there is nothing else.
        tabular = sheet.width > 1 and sheet.height > 1
        cells = (cell for row in _rows(sheet) for cell in row)
        if (tabular or chosen is None) and any(cell not in (None, "") for cell in cells):
            chosen = sheet
            if tabular:
                break
    if chosen is None:
        raise unreadable(f"There are no cells in {listed(candidates) or 'the workbook'}.")
    if others := [name for name in names if name != chosen.name]:
        read = quoted(chosen.name)
        order.notes.add(f"Sheet {read} is read. sheet= chooses another: {listed(others)}.")
    return chosen


def _named(wanted: str, names: list[str]) -> str:
    by_name = {str(n): name for n, name in enumerate(names, 1)} | {name: name for name in names}
    if wanted not in by_name:
        hint = did_you_mean(wanted, names) or f" It has {listed(names)}."
        raise TuttiError(Code.INVALID_REQUEST, f"The workbook has no sheet {quoted(wanted)}.{hint}")
    return by_name[wanted]


def _stated_size(data: bytes) -> int:
    """What the archive says that it inflates to. If that is untrue, the memory limit applies."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
    if not any(part.filename.lower().endswith("workbook.xml") for part in parts):
        raise TuttiError(
            Code.UNSUPPORTED_FORMAT,
            "The file is a zip archive, but no xlsx workbook. Unpack it and send the table.",
        )
    return sum(part.file_size for part in parts)
