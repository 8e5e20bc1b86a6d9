"""What a sheet says about its cells beyond their values, which is all that calamine returns."""

import io
import re
import zipfile
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from posixpath import dirname, join, normpath
from xml.parsers import expat

import xlrd

from tutti.data.io.context import ReadContext, unreadable_error

Position = tuple[int, int]
"""A row and a column, both from 0."""
Attributes = dict[str, str]

_BUILT_IN_PERCENT_FORMATS = ("9", "10")
_FORMAT_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_NO_STORED_VALUE = re.compile(rb"f>\s*(?:<(?:\w+:)?v ?/>|<(?:\w+:)?v></|</(?:\w+:)?c>)")
_ODS_LAYOUT = re.compile(rb'"percentage"|-spanned=|formula=')


@dataclass
class SheetLayout:
    """Merged ranges, cells that are shown as percentages, and formulas with no stored value."""

    merged: list[tuple[Position, Position]] = field(default_factory=list)
    percent: dict[int, list[range]] = field(default_factory=lambda: defaultdict(list))
    """For each column, its runs of such rows, in order."""
    uncalculated: set[int] = field(default_factory=set)
    """The columns that have such a formula."""

    def add_percent(self, column: int, rows: range) -> None:
        """Mark rows of a column as percentages."""
        runs = self.percent[column]
        if runs and runs[-1].stop == rows.start:
            rows = range(runs.pop().start, rows.stop)
        runs.append(rows)

    def percent_rows(self, column: int, among: range) -> Iterator[int]:
        """Yield those of some rows in which a column is a percentage."""
        runs = self.percent.get(column, [])
        first = bisect_right(runs, among.start, key=attrgetter("stop"))
        for run in runs[first : bisect_left(runs, among.stop, key=attrgetter("start"))]:
            yield from range(max(run.start, among.start), min(run.stop, among.stop))


def xlsx_layout(archive: zipfile.ZipFile, sheet: str) -> SheetLayout:
    """Find the percentages and uncalculated formulas of an xlsx sheet."""
    book = next(name for name in archive.namelist() if name.lower().endswith("workbook.xml"))
    folder, layout = dirname(book), SheetLayout()
    links = _elements(archive.read(join(folder, "_rels", "workbook.xml.rels")), "Relationship")
    parts = {link["Id"]: normpath(join(folder, link["Target"])).lstrip("/") for link in links}
    styles = [parts[link["Id"]] for link in links if link.get("Type", "").endswith("/styles")]
    styles = styles or [join(folder, "styles.xml")]
    percent = _percent_styles(archive.read(styles[0])) if styles[0] in archive.namelist() else set()
    entry = next(s for s in _elements(archive.read(book), "sheet") if s["name"] == sheet)
    xml = archive.read(parts[next(value for key, value in entry.items() if key.endswith(":id"))])
    formulas = _NO_STORED_VALUE.search(xml) is not None
    row, column, text_result = -1, -1, False

    def start(tag: str, attributes: Attributes) -> None:
        nonlocal row, column, text_result
        if tag == "row":
            row, column = int(attributes.get("r", row + 2)) - 1, -1
        elif tag == "c":
            column = _column_of(attributes["r"]) if "r" in attributes else column + 1
            text_result = attributes.get("t") == "str"
            if attributes.get("s", "0") in percent:
                layout.add_percent(column, range(row, row + 1))
        elif tag == "f" and formulas and not text_result:
            layout.uncalculated.add(column)

    if percent or formulas:
        _parse(xml, start)
    return layout


def xls_layout(data: bytes, sheet: str) -> SheetLayout:
    """Find the percentages of an xls sheet."""
    layout = SheetLayout()
    try:
        book = xlrd.open_workbook(
            file_contents=data,
            logfile=io.StringIO(),
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
            ignore_workbook_corruption=True,  # It objects to what several exporters write.
        )
        codes = {key for key, each in book.format_map.items() if _is_percent(each.format_str or "")}
        percent = {xf.xf_index for xf in book.xf_list if xf.format_key in codes and not xf.is_style}
        for row, cells in enumerate(book.sheet_by_name(sheet).get_rows() if percent else ()):
            for column, cell in enumerate(cells):
                if cell.xf_index in percent:
                    layout.add_percent(column, range(row, row + 1))
    except Exception as error:  # xlrd reports damage with assertions and errors of many classes.
        raise unreadable_error(
            f"The workbook's formats cannot be read ({str(error)[:200]}). Save it again as xlsx."
        ) from None
    return layout


def ods_layout(archive: zipfile.ZipFile, sheet: str, context: ReadContext) -> SheetLayout:
    """Find the merged ranges, percentages and uncalculated formulas of an OpenDocument sheet."""
    layout, xml = SheetLayout(), archive.read("content.xml")
    inside, rows, column = False, range(0), 0

    def start(tag: str, attributes: Attributes) -> None:
        nonlocal inside, rows, column

        def count(name: str) -> int:
            return int(attributes.get(f"table:number-{name}", 1))

        if tag == "table":
            inside = attributes.get("table:name") == sheet
        elif inside and tag == "table-row":
            rows, column = range(rows.stop, rows.stop + count("rows-repeated")), 0
        elif inside and tag in ("table-cell", "covered-table-cell"):
            columns = range(column, column := column + count("columns-repeated"))
            kind = attributes.get("office:value-type")
            if kind == "percentage":
                context.check_width(len(columns))
                for each in columns:
                    layout.add_percent(each, rows)
            elif kind is None and "table:formula" in attributes:
                layout.uncalculated.add(columns.start)
            last = (
                rows.start + count("rows-spanned") - 1,
                columns.start + count("columns-spanned") - 1,
            )
            if last != (first := (rows.start, columns.start)):
                layout.merged.append((first, last))

    if _ODS_LAYOUT.search(xml):
        _parse(xml, start)
    return layout


def _is_percent(format_code: str) -> bool:
    return "%" in _FORMAT_LITERALS.sub("", format_code)


def _percent_styles(xml: bytes) -> set[str]:
    """Return the numbers of the cell styles whose format multiplies by 100."""
    codes = {each["numFmtId"]: each.get("formatCode", "") for each in _elements(xml, "numFmt")}
    codes = dict.fromkeys(_BUILT_IN_PERCENT_FORMATS, "%") | codes
    percent = {key for key, code in codes.items() if _is_percent(code)}
    styles = enumerate(_elements(xml, "xf", within="cellXfs"))
    return {str(number) for number, style in styles if style.get("numFmtId") in percent}


def _elements(xml: bytes, wanted: str, within: str | None = None) -> list[Attributes]:
    """Return the attributes of each element of one name, from the last `within` element on."""
    found: list[Attributes] = []

    def start(tag: str, attributes: Attributes) -> None:
        if tag == within:
            found.clear()
        elif tag == wanted:
            found.append(attributes)

    _parse(xml, start)
    return found


def _parse(xml: bytes, start: Callable[[str, Attributes], None]) -> None:
    """Call `start` for each element, with its name less any prefix. No tree is built."""
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda tag, attributes: start(tag.rpartition(":")[2], attributes)
    parser.Parse(xml, True)


def _column_of(reference: str) -> int:
    column = 0
    for letter in reference.rstrip("0123456789").upper()[:3]:
        column = 26 * column + ord(letter) - ord("A") + 1
    return column - 1
