"""JSON, workbooks, Parquet and Arrow; the limits; and writing."""

import csv
import gzip
import io
import json
import random
import zipfile
from contextlib import closing
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from uuid import UUID

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.tables import LIMITS, cells, read, refusal, told, workbook, zipped
from tutti.data.infer.schema import read_table, table_from_frame
from tutti.data.io.context import ExpectedColumns
from tutti.data.io.detect import may_inflate
from tutti.data.io.json import parse_json
from tutti.data.io.request_files import read_request
from tutti.data.io.write import write_frame
from tutti.data.table import open_parquet, write_parquet
from tutti.errors import Code, TuttiError
from tutti.processes.pool import ProcessPool
from tutti.schemas.datasets import ReadOptions
from tutti.settings import MIB, Limits

COLUMNS = {
    "n": [1, None, 3],
    "x": [1.234, 2.5, None],
    "code": ["01", "1", None],
    "flag": [True, None, False],
    "day": [date(2024, 1, 31), None, date(2024, 2, 1)],
}
EXPECTED = COLUMNS | {"day": ["2024-01-31", None, "2024-02-01"]}
ROWS = [dict(zip(EXPECTED, row, strict=True)) for row in zip(*EXPECTED.values(), strict=True)]
GRID = [list(COLUMNS), *zip(*COLUMNS.values(), strict=True)]


def parquet(columns, **options):
    pq.write_table(pa.table(columns), sink := io.BytesIO(), **options)
    return sink.getvalue()


def arrow(columns, new=pa.ipc.new_file, compression=None):
    table, options = pa.table(columns), pa.ipc.IpcWriteOptions(compression=compression)
    with new(sink := io.BytesIO(), table.schema, options=options) as writer:
        writer.write_table(table)
    return sink.getvalue()


FILES = {
    "json": json.dumps(ROWS),
    "json rows": json.dumps({"rows": ROWS}, indent=1),
    "json columns": json.dumps({"columns": EXPECTED}),
    "json with NaN": json.dumps(ROWS).replace("null", "NaN"),
    "json lines": "\n".join(map(json.dumps, ROWS)),
    "xlsx": workbook(Data=GRID),
    "xlsx in a report": workbook(Empty=[], Cover=[["Read me"]], Data=[["Sales"], [], *GRID, []]),
    "parquet": parquet(COLUMNS),
    "gzipped parquet": gzip.compress(parquet(COLUMNS)),
    "arrow": arrow(COLUMNS),
    "arrow stream": arrow(COLUMNS, pa.ipc.new_stream, "zstd"),
}


@pytest.mark.parametrize("form", FILES)
def test_every_format_gives_the_same_table(form):
    table = read(FILES[form])
    assert json.dumps(cells(table)) == json.dumps(EXPECTED)
    assert [(column.missing, column.distinct) for column in table.columns] == [(1, 2)] * 5


@pytest.mark.parametrize("form", ["xlsx", "parquet", "gzipped parquet", "arrow", "arrow stream"])
def test_a_file_that_is_cut_short_is_refused(form):
    refusal(Code.UNREADABLE_TABLE, read, FILES[form][:-30])


def test_arrow_types_become_the_few_that_a_table_has():
    columns = {
        "small": pa.array([1, 2], pa.uint8()),
        "single": pa.array([0.5, float("nan")], pa.float32()),
        "money": [Decimal("0.10"), Decimal("7.25")],
        "level": pa.array(["a", "b"]).dictionary_encode(),
        "zoned": pa.array([0, 90], pa.timestamp("s", "Asia/Tokyo")),
        "clock": [time(18, 30), None],
        "long": [2**62 + 1, 2**62 + 2],
        "nothing": pa.nulls(2),
    }
    assert list(cells(read(parquet(columns))).values()) == [
        *([1, 2], [0.5, None], [0.1, 7.25], ["a", "b"]),
        ["1970-01-01T09:00:00+09:00", "1970-01-01T09:01:30+09:00"],
        *(["18:30:00", None], [str(2**62 + 1), str(2**62 + 2)], [None, None]),
    ]


@pytest.mark.parametrize(
    "content", ['[{"a": 1, "b": [{"c": 1}]}]', parquet({"b": [[0.5]]})], ids=["json", "parquet"]
)
def test_nested_cells_are_refused(content):
    assert "'b'" in refusal(Code.INVALID_VALUE, read, content).detail


def test_json_numbers_and_text_in_one_column_are_numbers():
    rows = [{"v": value} for value in (1.234, "2", "NA", 7)] + [{}]
    assert cells(read(json.dumps(rows)))["v"] == [1.234, 2, None, 7, None]


def test_a_bad_json_line_is_named():
    assert "Line 2" in refusal(Code.BAD_REQUEST, read, '{"a": 1}\n{"a": }\n').detail


def test_a_sheet_is_chosen_by_name_or_number():
    content = workbook(One=[["a", "b"], [1, 2]], Two=[["a", "b"], [3, time(9, 5)]])
    assert "'Two'" in told(read(content))
    for sheet in ("Two", "2"):
        assert cells(read(content, sheet=sheet)) == {"a": [3], "b": ["09:05:00"]}
    assert "Did you mean" in refusal(Code.INVALID_REQUEST, read, content, sheet="two").detail


def test_a_sheet_keeps_its_numbers_beside_text_and_drops_its_totals():
    rows = [["k", "v"], ["a", 1.234], ["b", "n/a"], ["a", 2], ["Total", 3.234]]
    assert cells(read(workbook(Data=rows))) == {"k": ["a", "b", "a"], "v": [1.234, None, 2]}


def test_a_zip_is_read_if_it_holds_one_table():
    parts = {"data/a.csv": "a\n1\n", "README.txt": "Hello", "__MACOSX/data/._a.csv": "x"}
    assert cells(read(zipped(parts))) == {"a": [1]}
    assert cells(read(zipped({"a.xlsx": FILES["xlsx"]}))) == EXPECTED
    two = zipped(parts | {"b.csv": "b\n2\n"})
    assert "'b.csv'" in refusal(Code.UNSUPPORTED_FORMAT, read, two).detail


def test_rare_arrow_types_are_read_rightly():
    last, key = datetime.fromisoformat("9999-12-31"), UUID(int=2**127 + 5)
    columns = {
        "end": [last, None],
        "key": pa.array([key.bytes, None], pa.uuid()),
        "wide": pa.array([Decimal("0.10"), None], pa.decimal256(50, 2)),
        "depth": pa.array([1.5, -99.9], pa.float32()),
        "wait": [timedelta(hours=30), None],
    }
    table = read(parquet(columns, use_deprecated_int96_timestamps=True), missing="-99.9")
    first = ["9999-12-31", str(key), 0.1, 1.5, 108_000]
    assert list(cells(table).values()) == [[value, None] for value in first]


def test_a_column_of_periods_is_refused_by_name():
    months = pd.DataFrame({"month": pd.period_range("2024-01", periods=3, freq="M")})
    assert "'month'" in refusal(Code.INVALID_VALUE, read, months.to_parquet()).detail


def test_json_integers_past_64_bits_stay_apart():
    rows = [{"key": 2**70 + n, "x": 1e30, "text": str(2**70)} for n in range(2)]
    assert cells(read(json.dumps(rows))) == {
        "key": [str(2**70), str(2**70 + 1)],
        "x": [1e30] * 2,
        "text": [str(2**70)] * 2,
    }


LONG = "x" * 30_000
DELTAS = {"use_dictionary": False, "column_encoding": {"t": "DELTA_BYTE_ARRAY"}}
INFLATING = {
    "gzip": lambda: gzip.compress(b"a\n" + b"1\n" * 600_000),
    "zip": lambda: zipped({"a.csv": "a\n" + "1\n" * 600_000}),
    "parquet rows": lambda: parquet({"a": pa.repeat(0, 200_000)}),
    "parquet page": lambda: parquet({"a": [LONG * 40]}, compression="zstd"),
    "parquet dictionary": lambda: parquet({"a": [LONG] * 40}),
    "parquet deltas": lambda: parquet({"t": [LONG[:3000]] * 600}, **DELTAS),
    "parquet of fixed width": lambda: parquet({"a": pa.array([LONG] * 40, pa.binary(len(LONG)))}),
    "arrow": lambda: arrow({"a": [LONG * 40]}, compression="zstd"),
    "arrow stream": lambda: arrow({"a": [LONG * 40]}, pa.ipc.new_stream, "lz4"),
    "arrow of nulls": lambda: arrow({"a": pa.nulls(10**9)}),
    "xlsx": lambda: workbook(Data=[[f"{n}{LONG}"] for n in range(40)]),
    "xlsx shared text": lambda: workbook(Data=[[LONG]] * 40),
}


@pytest.mark.parametrize("form", INFLATING)
def test_a_small_file_that_inflates_past_the_limit_is_refused(form):
    content = INFLATING[form]()
    assert len(content) < 200_000
    error = refusal(Code.TOO_LARGE, read, content, Limits(max_inflated_bytes=10**6))
    assert "TUTTI_MAX_INFLATED_BYTES" in error.detail


@pytest.mark.parametrize("form", ["xlsx", "parquet", "arrow", "arrow stream"])
def test_a_damaged_file_gives_a_table_or_a_clear_refusal(form):
    draw, refused = random.Random(1), 0
    for _ in range(100):
        content = bytearray(FILES[form])
        content[draw.randrange(len(content))] = draw.choice([0, 127, 255])
        try:
            assert read(bytes(content)).columns
        except TuttiError:
            refused += 1
    assert refused > 10


def test_parquet_text_is_read_in_any_encoding():
    texts = ["ab", None, "ac"] * 100
    assert read(parquet({"t": texts}, **DELTAS)).frame["t"].to_list() == texts


def test_only_plain_text_and_uncompressed_arrow_cannot_inflate():
    files = FILES | {"lz4": arrow(COLUMNS, compression="lz4"), "csv": "a\n1\n"}
    inflating = {n for n, f in files.items() if may_inflate(f.encode() if type(f) is str else f)}
    assert files.keys() - inflating == {"csv", "arrow", *(n for n in FILES if "json" in n)}


@pytest.mark.parametrize("form", ["xlsx", "parquet", "gzipped parquet", "arrow stream"])
def test_a_request_is_read_alike_in_a_child(form, pool):
    given = FILES[form], ExpectedColumns(read(FILES[form]).columns, []), ReadOptions(), LIMITS
    assert read_request(*given, pool).equals(read_request(*given))


def test_a_sheet_that_starts_further_in_is_read_from_its_first_cell():
    grid = [[], [], *([None, None, *row] for row in GRID)]
    assert cells(read(workbook(Data=grid))) == EXPECTED


def test_plain_and_other_arrow_columns_keep_their_order_and_get_distinct_names():
    columns = [pa.array([1.5, 2.5]), pa.array([1, 2], pa.int8()), pa.array(["x", "y"])]
    table = read(arrow(pa.table(columns, names=["a", " b", "a"])))
    assert list(cells(table).items()) == [("a", [1.5, 2.5]), ("b", [1, 2]), ("a_2", ["x", "y"])]


def far_corner(cell=b"XFD1048576"):
    with (
        zipfile.ZipFile(io.BytesIO(workbook(Data=[["a"], [1]]))) as source,
        zipfile.ZipFile(sink := io.BytesIO(), "w") as moved,
    ):
        for name in source.namelist():
            moved.writestr(name, source.read(name).replace(b'r="A2"', b'r="%s"' % cell))
    return sink.getvalue()


@pytest.fixture(scope="module")
def pool():
    with closing(ProcessPool(["tutti.data.io.request_files"], 200 * MIB)) as opened:
        yield opened


def test_a_sheet_that_spans_a_huge_empty_table_ends_only_the_child(pool):
    task = partial(read_table, far_corner(b"CA1048576"), ReadOptions(), LIMITS)
    assert "TUTTI_READ_MEMORY_BYTES" in refusal(Code.TOO_LARGE, pool.run, task).detail


@pytest.mark.parametrize(
    "make",
    [
        far_corner,
        lambda: json.dumps([{f"k{n}": 1} for n in range(4000)]),
        lambda: ",".join(f"c{n}" for n in range(4000)) + "\n" + "1\n" * 100_000,
    ],
)
def test_a_small_file_that_spans_a_huge_empty_table_is_refused(make):
    refusal(Code.TOO_LARGE, read, make())


@pytest.mark.parametrize("form", ["json", "json columns", "xlsx", "parquet", "arrow", "csv"])
def test_columns_past_the_limit_are_refused(form):
    content = FILES.get(form, "a,b,c,d,e\n1,2,3,4,5\n")
    assert (
        "TUTTI_MAX_COLUMNS" in refusal(Code.TOO_LARGE, read, content, Limits(max_columns=4)).detail
    )
    assert read(content, Limits(max_columns=5)).frame.width == 5


def test_five_thousand_columns_are_read():
    names = [f"c{n}" for n in range(5000)]
    table = read("\n".join([",".join(names), *[",".join([f"{n}.5"] * 5000) for n in range(3)]]))
    assert table.frame.columns == names
    assert table.frame.row(2) == (2.5,) * 5000


@pytest.mark.parametrize("depth", [65, 2000, 100_000])
def test_json_past_the_depth_limit_is_refused(depth):
    refusal(Code.TOO_LARGE, parse_json, b"[" * depth + b"]" * depth, LIMITS)


def test_depth_counts_neither_siblings_nor_brackets_in_text():
    document = [[{"a": "[" * 100}] * 200, json.loads("[" * 63 + "]" * 63)]
    assert parse_json(json.dumps(document).encode(), LIMITS) == document


@pytest.mark.parametrize(
    "content", [b"", b"{", b'["\\ud800"]', b'"\xff"', b"[NaN, " + b"9" * 5000 + b"]"], ids=range(5)
)
def test_broken_json_is_a_bad_request(content):
    refusal(Code.BAD_REQUEST, parse_json, content, LIMITS)


def test_a_stored_table_opens_whole_or_in_part(tmp_path):
    table = read("*,^a$,t\n1,x,18:30\n2,y,09:00\n")
    write_parquet(table, path := tmp_path / "a[0].parquet")
    assert cells(open_parquet(path, table.columns)) == cells(table)
    assert open_parquet(path, table.columns, ["^a$_"]).frame.rows() == [("x",), ("y",)]


def test_a_typed_frame_is_described_without_being_reread():
    frame = pl.DataFrame({"label": ["1", "NA"], "p": [1.0, float("nan")], "at": [datetime.min] * 2})  # noqa: DTZ901
    table = table_from_frame(frame)
    assert [column.type for column in table.columns] == ["category", "number", "datetime"]
    assert cells(table) == {"label": ["1", "NA"], "p": [1.0, None], "at": ["0001-01-01"] * 2}


def test_written_csv_holds_no_formula_and_keeps_its_numbers():
    frame = pl.DataFrame({"=name": ["=1+1", "@a", "-1", "-x", None], "n": [-1.5] * 5})
    write_frame(frame, "csv", sink := io.BytesIO())
    first, second = zip(*csv.reader(io.StringIO(sink.getvalue().decode())), strict=True)
    assert first == ("'=name", "'=1+1", "'@a", "-1", "'-x", "")
    assert set(second[1:]) == {"-1.5"}


def test_written_arrow_and_parquet_are_read_by_pyarrow():
    write_frame(pl.DataFrame(COLUMNS), "arrow", first := io.BytesIO())
    write_frame(pl.DataFrame(COLUMNS), "parquet", second := io.BytesIO())
    assert pa.ipc.open_file(first.getvalue()).read_all().to_pydict() == COLUMNS
    assert pq.read_table(io.BytesIO(second.getvalue())).to_pydict() == COLUMNS
