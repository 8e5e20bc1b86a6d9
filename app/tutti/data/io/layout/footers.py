"""Dropping the rows and columns of a sheet that are not data: blanks, totals and footnotes."""

import math
import re

import polars as pl

from tutti.data.cells.numbers import parse_number
from tutti.data.cells.text import cell_text, fold, is_missing_marker
from tutti.data.io.context import ReadContext
from tutti.data.io.layout.head_rows import is_value
from tutti.data.io.layout.header import Header
from tutti.errors import counted, quoted

_MAX_FOOTER_ROWS = 10
_TOTAL = re.compile(
    r"(?:grand |overall |sub)?(?:totals?|totale|totaal|sum|summe|suma|somme|gesamt(?:summe)?|"
    r"insgesamt|итого|合計|合计|总计|average|mean)(?: ?:| général| general| \(.*\))?"
)
_FOOTNOTE = re.compile(
    r"(?:sources?|notes?|quelle|generated|exported|created|printed)(?::| (?:on|by|at|from) )|"
    r"# |\* |©|```|\(?\d+ rows?\b|end of "
)


def drop_non_data(frame: pl.DataFrame, header: Header, context: ReadContext) -> pl.DataFrame:
    """Drop empty rows, repeated headers, footers and unnamed empty columns, and note each."""
    if context.may_drop_rows(header.names):
        frame = _drop_rows_equal_to(frame, [""] * frame.width, "empty row", context)
        if any(header.written):
            frame = _drop_rows_equal_to(frame, header.written, "repeated header row", context)
    for _ in range(_MAX_FOOTER_ROWS):
        if frame.height < 2 or (what := _describe_footer(frame)) is None:
            break
        context.notes.add(f"Dropped 1 row below the data: {what}.")
        frame = frame.head(-1)
    if frame.height > 2 and _total_label_position([label := cell_text(frame.item(-1, 0))]) == 0:
        kept = f"The last row starts with {quoted(label)}, but it is kept as data."
        context.notes.add(f"{kept} If it holds totals, remove it and any subtotals.")
    return frame if context.expected is not None else _drop_blank_columns(frame, header, context)


def _drop_rows_equal_to(
    frame: pl.DataFrame, cells: list[str], noun: str, context: ReadContext
) -> pl.DataFrame:
    """Drop the rows that equal `cells`. The first column usually shows that there are none."""
    same = None
    for series, cell in zip(frame.get_columns(), cells, strict=True):
        same = _equals(series, cell) if same is None else same & _equals(series, cell)
        if not same.any():
            return frame
    if same is None or (any(cells) and (frame.width == 1 or all(map(is_value, cells)))):
        return frame
    context.notes.add(f"Dropped {counted(int(same.sum()), noun)}.")
    return frame.filter(~same)


def _equals(series: pl.Series, cell: str) -> pl.Series:
    if series.dtype == pl.String:
        return (series.str.strip_chars() == cell).fill_null(not cell)
    return series.is_null() & (not cell)


def _drop_blank_columns(frame: pl.DataFrame, header: Header, context: ReadContext) -> pl.DataFrame:
    kept = []
    for series, written in zip(frame.get_columns(), header.written, strict=True):
        if written or not _equals(series, "").all():
            kept.append(series)
            if not written and any(header.written):
                context.notes.about(series.name, "the header has no name for it.")
    if len(kept) == frame.width or not kept:
        return frame
    context.notes.add(f"Dropped {counted(frame.width - len(kept), 'empty column')} without a name.")
    return pl.DataFrame(kept)


def _describe_footer(frame: pl.DataFrame) -> str | None:
    """Say what the last row is if it is a footnote or totals, and return None if it is data."""
    cells = [cell_text(cell) for cell in frame.row(-1)]
    position = next((i for i, cell in enumerate(cells) if cell), None)
    if position is None or frame.width == 1:
        return None
    label = cells[position]
    if position == 0 and not any(cells[1:]):
        among_values = " " in label and not is_value(label) and _holds_values(frame, 0)
        if among_values or _FOOTNOTE.match(fold(label)):
            return f"the footnote {quoted(label)}"
    labelled = _total_label_position(cells)
    if labelled is None and all(cells):
        return None
    return "the totals" if _is_totals(frame, cells, labelled) else None


def _total_label_position(cells: list[str]) -> int | None:
    return next((i for i, c in enumerate(cells[:4]) if _TOTAL.fullmatch(fold(c[:50]))), None)


def _holds_values(frame: pl.DataFrame, position: int) -> bool:
    above = map(cell_text, frame.to_series(position).head(min(10, frame.height - 1)))
    return all(is_value(cell) for cell in above if not is_missing_marker(cell))


def _is_totals(frame: pl.DataFrame, cells: list[str], labelled: int | None) -> bool:
    """Return whether the last row holds totals. The word is not enough: Total is also a brand."""
    others = [i for i, cell in enumerate(cells) if i != labelled and not is_missing_marker(cell)]
    if frame.height < 3 or not others or not all(parse_number(cells[i]) for i in others):
        return False
    if labelled is None:
        blank = [i for i, cell in enumerate(cells) if not cell]
        unlabelled = frame.height > 4 and any(_is_full(frame, i) for i in blank[:5])
        return unlabelled and len(others) > 1 and all(_is_sum(frame, i, cells[i]) for i in others)
    if _equals(frame.to_series(labelled), cells[labelled]).sum() > 1:
        return False
    unfilled = any(not cell and _is_full(frame, i) for i, cell in enumerate(cells[:20]))
    sums = (_is_sum(frame, i, cells[i]) for i in others[:20])
    return unfilled or _holds_values(frame, labelled) or any(sums)


def _is_full(frame: pl.DataFrame, position: int) -> bool:
    return not _equals(frame.to_series(position).head(-1), "").any()


def _is_sum(frame: pl.DataFrame, position: int, cell: str) -> bool:
    """Return whether the cell is the sum of those above it, under either decimal mark."""
    total, above = parse_number(cell), frame.to_series(position).head(-1).cast(pl.String)
    if total is None:
        return False
    for stated, mark in ((total.point, "."), (total.comma, ",")):
        digits = above.str.replace_all(f"[^0-9eE{mark}-]", "").str.replace(",", ".", literal=True)
        numbers = digits.cast(pl.Float64, strict=False).drop_nulls()
        if stated and len(numbers) > 1:
            rounding = 0.0 if stated.is_integer() else 0.0051
            if math.isclose(stated, numbers.sum(), rel_tol=1e-4, abs_tol=rounding):
                return True
    return False
