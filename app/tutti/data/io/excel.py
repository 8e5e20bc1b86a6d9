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

from tutti.data.cells.text import cell_text
from tutti.data.io.context import RawTable, ReadContext, unreadable_error
from tutti.data.io.footers import drop_non_data
from tutti.data.io.header import HEAD_ROWS, HeadRow, find_header
from tutti.data.io.series_builder import SeriesBuilder, batched
from tutti.errors import Code, TuttiError, did_you_mean, listed, quoted

_XML_BYTES_PER_CELL = 16
_READ_ERRORS = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)


def read_excel(data: bytes, context: ReadContext) -> RawTable:
    """Read one sheet of an xlsx workbook."""
    try:
        size = _stated_size(data)
        context.check_inflated(size)
        sheet = _choose_sheet(CalamineWorkbook.from_filelike(io.BytesIO(data)), size, context)
        header = find_header(_head_rows(sheet), context)
        columns = [SeriesBuilder() for _ in header.names[: sheet.width]]
        for batch in batched(islice(_rows(sheet), header.start, None)):
            for column, cells in zip(columns, zip(*batch, strict=True), strict=False):
                column.extend([_cell_value(cell) for cell in cells])
    except _READ_ERRORS as error:
        why = str(error)[:200]
        if why.startswith("Cell limit exceeded"):  # The reader has no error class for this.
            raise TuttiError(
                Code.TOO_LARGE, f"{why}. Remove the cells that stand apart from the data."
            ) from None
        raise unreadable_error(f"The workbook is damaged ({why}). Save it again as xlsx.") from None
    del sheet  # It takes more memory than the columns.
    frame = pl.DataFrame([c.build(name) for c, name in zip(columns, header.names, strict=False)])
    context.check_inflated(int(frame.estimated_size()))
    return RawTable(drop_non_data(frame, header, context), row_names=header.row_names)


def _rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """Iterate over the rows of the smallest rectangle that holds the sheet's cells."""
    if sheet.start is None:
        return iter(())
    return islice(sheet.iter_rows(empty_as_none=True), sheet.start[0], None)


def _head_rows(sheet: CalamineSheet) -> list[HeadRow]:
    rows = (
        HeadRow(texts, line=position + 1, start=position, end=position + 1)
        for position, cells in enumerate(_rows(sheet))
        if any(texts := [cell_text(_cell_value(cell)) for cell in cells])
    )
    return list(islice(rows, HEAD_ROWS))


def _cell_value(cell: Any) -> Any:
    return cell.total_seconds() if type(cell) is timedelta else cell


def _choose_sheet(book: CalamineWorkbook, size: int, context: ReadContext) -> CalamineSheet:
    """Return the sheet that the options name, or else the first visible one with a table."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if context.options.sheet is None:
        candidates = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    else:
        candidates = [_sheet_name(context.options.sheet, names)]
    chosen = None
    for name in candidates:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        context.check_width(sheet.width)
        context.check_sparse(sheet.height, sheet.width, size // _XML_BYTES_PER_CELL)
        # A cover sheet with one column of remarks is taken only if there is nothing else.
        tabular = sheet.width > 1 and sheet.height > 1
        cells = (cell for row in _rows(sheet) for cell in row)
        if (tabular or chosen is None) and any(cell not in (None, "") for cell in cells):
            chosen = sheet
            if tabular:
                break
    if chosen is None:
        raise unreadable_error(f"There are no cells in {listed(candidates) or 'the workbook'}.")
    if others := [name for name in names if name != chosen.name]:
        read = quoted(chosen.name)
        context.notes.add(f"Sheet {read} is read. sheet= chooses another: {listed(others)}.")
    return chosen


def _sheet_name(wanted: str, names: list[str]) -> str:
    by_name = {str(n): name for n, name in enumerate(names, 1)} | {name: name for name in names}
    if wanted not in by_name:
        hint = did_you_mean(wanted, names) or f" It has {listed(names)}."
        raise TuttiError(Code.INVALID_REQUEST, f"The workbook has no sheet {quoted(wanted)}.{hint}")
    return by_name[wanted]


def _stated_size(data: bytes) -> int:
    """Return the inflated size that the archive states. The memory limit catches a false one."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
    if not any(part.filename.lower().endswith("workbook.xml") for part in parts):
        raise TuttiError(
            Code.UNSUPPORTED_FORMAT,
            "The file is a zip archive, but not an xlsx workbook. Unpack it and send the table.",
        )
    return sum(part.file_size for part in parts)
