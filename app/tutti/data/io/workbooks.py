"""Workbooks: xlsx, xls and OpenDocument."""

import io
import zipfile
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import islice
from typing import Any
from xml.parsers.expat import ExpatError

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from tutti.data.cells.text import cell_text
from tutti.data.io.context import ZIP_ERRORS, RawTable, ReadContext, unreadable_error
from tutti.data.io.layout.footers import drop_non_data
from tutti.data.io.layout.head_rows import HEAD_ROWS, HeadRow
from tutti.data.io.layout.header import find_header
from tutti.data.io.sheet_columns import build_columns
from tutti.data.io.sheet_layout import SheetLayout, ods_layout, xls_layout, xlsx_layout
from tutti.errors import Code, TuttiError, did_you_mean, listed, quoted

_XML_BYTES_PER_CELL = 16
_READ_ERRORS = (CalamineError, ExpatError, LookupError, StopIteration, OverflowError, *ZIP_ERRORS)
_UNCALCULATED = "holds formulas with no stored value. Open the workbook and save it again"


def read_workbook(data: bytes, context: ReadContext) -> RawTable:
    """Read one sheet of a workbook."""
    try:
        sheet, layout = _open_sheet(data, context)
        header = find_header(_head_rows(sheet), context)
        top, left = sheet.start or (0, 0)
        rows, origin = islice(_rows(sheet), header.start, None), (top + header.start, left)
        frame = build_columns(rows, origin, header, layout, context)
    except _READ_ERRORS as error:
        why = str(error)[:200]
        if why.startswith("Cell limit exceeded"):  # The reader has no error class for this.
            raise TuttiError(
                Code.TOO_LARGE, f"{why}. Remove the cells that stand apart from the data."
            ) from None
        raise unreadable_error(f"The workbook is damaged ({why}). Save it again as xlsx.") from None
    del sheet, rows  # They take more memory than the columns.
    context.check_inflated(int(frame.estimated_size()))
    for position, cells in enumerate(frame, left):
        if position in layout.uncalculated and cells.has_nulls():
            _report_uncalculated(cells.name, context)
    fractions = frozenset(name for n, name in enumerate(frame.columns, left) if n in layout.percent)
    frame = drop_non_data(frame, header, context)
    return RawTable(frame, fractions=fractions, row_names=header.row_names)


def _open_sheet(data: bytes, context: ReadContext) -> tuple[CalamineSheet, SheetLayout]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    if not data.startswith(b"PK"):
        sheet = _choose_sheet(book, _XML_BYTES_PER_CELL * len(data), context, merged=True)
        layout = xls_layout(data, sheet.name)
        layout.merged = sheet.merged_cell_ranges
        return sheet, layout
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names, size = archive.namelist(), sum(part.file_size for part in archive.infolist())
        sheet = _choose_sheet(book, size, context, merged="content.xml" not in names)
        if "content.xml" in names:
            return sheet, ods_layout(archive, sheet.name, context)
        layout = xlsx_layout(archive, sheet.name)
    layout.merged = sheet.merged_cell_ranges
    return sheet, layout


def _report_uncalculated(name: str, context: ReadContext) -> None:
    """Note a column whose formulas have no stored value, and keep it from a model."""
    if context.expected is not None:
        context.skip_column(name, _UNCALCULATED)
    context.notes.about(name, f"it {_UNCALCULATED}. Until then, they are missing.")


def _rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """Iterate over the rows of the smallest rectangle that holds the sheet's cells."""
    if sheet.start is None:
        return
    number = sheet.start[0]
    try:
        for cells in islice(sheet.iter_rows(empty_as_none=True), number, None):
            number += 1
            yield cells
    except BaseException as error:
        # calamine panics on such a date, with a class that cannot be imported.
        if type(error).__name__ != "PanicException":
            raise
        raise _impossible_date_error(sheet, number) from None


def _impossible_date_error(sheet: CalamineSheet, row: int) -> TuttiError:
    """Name the row, and the columns that hold dates above it."""
    above = sheet.to_python(skip_empty_area=False, nrows=min(row, HEAD_ROWS))
    columns = (
        c for c in zip(*above, strict=True) if any(isinstance(v, date | timedelta) for v in c)
    )
    names = [
        next((cell for cell in reversed(cells) if cell and type(cell) is str), "")
        for cells in columns
    ]
    where = f", under {listed(names)}" if names else ""
    return TuttiError(
        Code.INVALID_VALUE,
        f"Row {row + 1} of the sheet holds a date far outside the calendar{where}. Correct it.",
    )


def _head_rows(sheet: CalamineSheet) -> list[HeadRow]:
    rows = (
        HeadRow(texts, line=position + 1, start=position, end=position + 1)
        for position, cells in enumerate(_rows(sheet))
        if any(texts := [cell_text(cell) for cell in cells])
    )
    return list(islice(rows, HEAD_ROWS))


def _choose_sheet(
    book: CalamineWorkbook, size: int, context: ReadContext, *, merged: bool
) -> CalamineSheet:
    """Return the sheet that the options name, or else the first visible one with a table."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if context.options.sheet is None:
        candidates = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    else:
        candidates = [_sheet_name(context.options.sheet, names)]
    chosen = None
    for name in candidates:
        sheet = book.get_sheet_by_name(name, load_merged_cells=merged)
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
