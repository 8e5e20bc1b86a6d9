"""What a sheet shows beyond its stored values, and one answer from every format."""

import io
import json
import random
from datetime import date, datetime, timedelta

import openpyxl
import polars as pl
import pytest
import xlwt
from numpy.testing import assert_array_equal

from tests.support.tables import cells, fit, read, refusal, request, told, zipped
from tutti.data.infer.derive import derive_table
from tutti.errors import Code
from tutti.schemas.datasets import ReadOptions


def xlsx(rows, formats=None, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for letter, code in (formats or {}).items():
        for cell in book.active[letter]:
            cell.number_format = code
    for span in merged:
        book.active.merge_cells(span)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def xls(rows, formats=None, merged=()):
    styles = {letter: xlwt.easyxf(num_format_str=code) for letter, code in (formats or {}).items()}
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data", cell_overwrite_ok=True)
    for span in merged:
        sheet.merge(*span)
    for row, values in enumerate(rows):
        for column, value in enumerate(values):
            sheet.write(row, column, value, styles.get("ABCDEF"[column], xlwt.Style.default_style))
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def ods(rows):
    """Each cell is text, or else the XML of one."""
    text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    lines = ("".join(c if c.startswith("<") else text.format(c) for c in row) for row in rows)
    body = "".join(f"<table:table-row>{line}</table:table-row>" for line in lines)
    content = (
        "<office:document-content><office:body><office:spreadsheet>"
        f'<table:table table:name="Data">{body}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": content,
        }
    )


def ods_percent(fraction):
    return f'<table:table-cell office:value-type="percentage" office:value="{fraction}"/>'


def random_formats(seed):
    """One random table as text, and with the native types of each other format."""
    draw, rows = random.Random(seed), 40

    def column(make):
        return [make() if n < 20 or draw.random() < 0.9 else None for n in range(rows)]

    typed = {
        "rate": column(lambda: draw.randint(1, 1500) / 10),
        "span": column(lambda: timedelta(seconds=draw.randint(0, 200_000))),
        "tags": column(
            lambda: draw.sample(["lift", "pool", "big garden", "loft"], draw.randint(1, 3))
        ),
        "day": column(lambda: date(2020, 1, 1) + timedelta(draw.randint(0, 900))),
        "at": column(
            lambda: datetime.fromisoformat("2020-01-01") + timedelta(hours=draw.randint(0, 900))
        ),
        "y": list(range(rows)),
    }

    def spelled(**spell):
        return {n: [v and spell.get(n, lambda v: v)(v) for v in vs] for n, vs in typed.items()}

    mark, percent = draw.choice(["|", ";", ", "]), "{}%".format
    text = spelled(rate=percent, span=str, tags=mark.join, day=str, at=str)
    sheet = spelled(rate=lambda rate: rate / 100, tags=mark.join)
    plain = [list(text), *zip(*text.values(), strict=True)]
    frame = pl.DataFrame(typed | {"rate": text["rate"]})
    frame.write_parquet(parquet := io.BytesIO())
    frame.write_ipc(arrow := io.BytesIO())
    return {
        "csv": pl.DataFrame(text).write_csv(),
        "json": json.dumps({"columns": text | {"tags": typed["tags"]}}),
        "xlsx": xlsx([list(sheet), *zip(*sheet.values(), strict=True)], {"A": "0.0%"}),
        "xls": xls(
            [plain[0], *zip(sheet["rate"], *list(text.values())[1:], strict=True)], {"A": "0.0%"}
        ),
        "ods": ods(
            [plain[0]]
            + [
                [ods_percent(rate) if rate else "", *(str("" if c is None else c) for c in row[1:])]
                for rate, row in zip(sheet["rate"], plain[1:], strict=True)
            ]
        ),
        "parquet": parquet.getvalue(),
        "arrow": arrow.getvalue(),
    }


@pytest.mark.parametrize("seed", range(3))
def test_a_row_has_the_same_features_whichever_formats_train_and_ask(seed):
    files = random_formats(seed)
    expected = fit(files["csv"]).encode_table(read(files["csv"])).x
    for trained, content in files.items():
        encoder = fit(content)
        assert [c.type for c in encoder.columns] == ["number"] * 2 + ["tags"] + ["datetime"] * 2
        for asked, sent in files.items():
            for encoded in (request(encoder, sent), encoder.encode_table(read(sent))):
                assert_array_equal(encoded.x, expected, f"{trained}, then {asked}")
                assert encoded.warnings == []


@pytest.mark.parametrize(("code", "value"), [("0%", 7), ("#,##0.00 %", 7), ('0.00"%"', 0.07)])
@pytest.mark.parametrize("workbook", [xlsx, xls])
def test_a_percentage_is_read_as_it_is_shown(workbook, code, value):
    content = workbook([["Title"], [], [None, "rate", "y"], [None, 0.07, 1]], {"B": code})
    assert cells(read(content))["rate"] == [value]


def test_a_fraction_that_is_stored_as_text_is_a_percentage_too():
    assert cells(read(xlsx([["rate"], ["0,07"], [0.5]], {"A": "0%"})))["rate"] == [7, 50]


@pytest.mark.parametrize(("trained", "value"), [((0.05, 0.5), 0.07), ((5, 50), 7)])
def test_a_percentage_is_given_on_the_scale_that_the_model_learned(trained, value):
    content = xlsx([["rate"], [0.07]], {"A": "0%"})
    encoder = fit("rate,y\n{},1\n{},2\n".format(*trained))
    assert request(encoder, content).x.tolist() == [[value]]
    assert encoder.encode_table(read(content)).x.tolist() == [[value]]


def test_a_workbook_keeps_its_percentages_when_a_dataset_is_derived():
    table = read(xlsx([["rate"], [0.07], [0.5], [-1]], {"A": "0%"}))
    assert cells(derive_table(table, ReadOptions(missing="-100")))["rate"] == [7, 50, None]


def test_merged_cells_are_filled():
    rows = [["Sales"], ["region", "a", "b"], ["North", 1, 2], [None, 3, None], ["South", 5, 6]]
    spanned = '<table:table-cell table:number-{}-spanned="2" office:value-type="string">'
    covered = "<table:covered-table-cell/>"
    north = spanned.format("rows") + "<text:p>North</text:p></table:table-cell>"
    three = spanned.format("columns") + "<text:p>3</text:p></table:table-cell>"
    for content in (
        xlsx([*rows, ["Source: the shop"]], merged=["A1:C1", "A3:A4", "B4:C4", "A6:C6"]),
        xls(rows, merged=[(2, 3, 0, 0), (3, 3, 1, 2)]),
        ods([rows[1], [north, "1", "2"], [covered, three, covered], ["South", "5", "6"]]),
    ):
        expected = {"region": ["North", "North", "South"], "a": [1, 3, 5], "b": [2, 3, 6]}
        assert cells(read(content)) == expected


def test_a_header_of_two_rows_binds_in_a_request():
    rows = [["Spring", None, "Autumn", None, "y"], ["height", "girth", "height", "girth"]]
    content = xlsx([*rows, [1, 2, 3, 4, 0], [5, 6, 7, 8, 1]], merged=["A1:B1", "C1:D1", "E1:E2"])
    encoder = fit(content)
    assert encoder.columns[2].name == "Autumn height"
    assert request(encoder, content).x.tolist() == [[1, 2, 3, 4], [5, 6, 7, 8]]


def test_formulas_with_no_stored_value_are_named():
    content = xlsx([["a", "twice", "y"], [1, "=2*A2", 0], [2, "=2*A3", 1]])
    assert "'twice': it holds formulas" in told(read(content))
    encoder = fit("a,twice,y\n1,2,0\n2,4,1\n")
    assert "'twice'" in refusal(Code.INVALID_VALUE, request, encoder, content).detail


def test_a_date_outside_the_calendar_is_refused_by_name():
    content = xlsx([["n", "day"], [1, 45_000], [2, -1e18]], {"B": "yyyy-mm-dd"})
    detail = refusal(Code.INVALID_VALUE, read, content).detail
    assert ("Row 3" in detail, "'day'" in detail) == (True, True)


def test_a_damaged_xls_is_refused():
    refusal(Code.UNREADABLE_TABLE, read, xls([["a"], [1]])[:1500])


def test_xlsb_is_refused_by_name():
    assert "xlsb" in refusal(Code.UNSUPPORTED_FORMAT, read, zipped({"xl/workbook.bin": ""})).detail
