"""A version's stored rules, applied to requests of every shape."""

import io
import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from tests.support.tables import LIMITS, fit, read, refusal, request, workbook
from tutti.data.cells import Column
from tutti.data.encoding import Encoder
from tutti.data.encoding.coders import NumberCoder
from tutti.data.infer.extension import extend_table
from tutti.data.io.json import parse_json
from tutti.data.table import json_rows
from tutti.errors import Code
from tutti.inference.inputs import LONG_ROWS, RowsInput
from tutti.schemas.datasets import ReadOptions
from tutti.settings import Limits

NAN = float("nan")
TRAINING = """Report
z;a;c;flag;day;note;y
1,5;3;a;Yes;13/01/2024;first;1
-200;4;b;No;01/02/2024;;2
2,5;oops;a;No;;;3
4;6;c;Yes;03/02/2024;;4
5;7;a;Yes;03/02/2024;;5
Total;;;;;;15
"""
ROW = {"z": 1.5, "a": 3, "c": "b", "flag": True, "day": "2024-02-01"}


@pytest.fixture(scope="module")
def table():
    return read(TRAINING, missing="-200")


@pytest.fixture(scope="module")
def encoder(table):
    return Encoder.model_validate_json(Encoder.fit(table, list(ROW)).model_dump_json())


def by_column(rows):
    return {name: [row[name] for row in rows] for name in rows[0]}


def every_way(encoder, row):
    """Each path for one row: alone, and among few, some and many others, in each shape."""
    for count in (1, 20, 2100):
        rows = [row] * count
        yield lambda rows=rows: encoder.encode_rows(rows)
        yield lambda rows=rows: encoder.encode_columns(by_column(rows))
        yield lambda count=count: encoder.encode_frame(pl.DataFrame([row])[[0] * count])


def test_the_training_file_and_its_typed_rows_are_valid_requests(table, encoder):
    expected = encoder.encode_table(table).x
    assert expected.shape[0] == 5
    for encoded in (request(encoder, TRAINING), encoder.encode_rows(json_rows(table, 0, 9))):
        assert_array_equal(encoded.x, expected)
        assert encoded.warnings == []


@pytest.mark.parametrize(
    ("name", "cell", "value"),
    [
        *(("a", cell, 3) for cell in (3, 3.0, "3", " 3,0 ")),
        *(("a", cell, NAN) for cell in (None, NAN, "NaN", "oops", "", -200, "-200,0")),
        *(("c", cell, 1) for cell in ("b", " B ")),
        *(("c", cell, NAN) for cell in (None, "", "NA", NAN)),
        *(("flag", cell, 0) for cell in (False, "No", "NO", "false", 0)),
        ("flag", None, NAN),
        *(("day", cell, 19754) for cell in ("01/02/2024", "2024-02-01T00:00:00Z")),
        ("day", None, NAN),
    ],
)
def test_a_cell_has_one_value_on_every_path(encoder, name, cell, value):
    expected = encoder.encode_rows([ROW | {name: cell}]).x[0]
    assert_array_equal(expected[list(ROW).index(name)], value)
    for encode in every_way(encoder, ROW | {name: cell}):
        x, warnings, _ = encode()
        assert_array_equal(x, np.tile(expected, (len(x), 1)))
        assert (x.flags.c_contiguous, x.flags.writeable, x.dtype, warnings) == (
            True,
            True,
            "f8",
            [],
        )


@pytest.mark.parametrize("cell", ["forty", "1_0", "inf", "1e999", float("inf"), True, "1,234"])
@pytest.mark.parametrize("training", ["a,b,y\n2,3,1\n4,5,0\n", "a,b,y\n2,u,1\n4,v,0\n"])
def test_what_is_no_number_never_slips_through(training, cell):
    for encode in every_way(fit(training), {"a": cell, "b": 3}):
        assert "Column 'a' is a number, but row 1" in refusal(Code.INVALID_VALUE, encode).detail


@pytest.mark.parametrize("count", [2, 20, 2100])
@pytest.mark.parametrize("name", ["z", "flag", "day"])
def test_a_part_of_a_table_counts_rows_from_the_start_of_the_whole(encoder, count, name):
    texts = {column: str(cell) for column, cell in ROW.items()}
    frame = pl.DataFrame([texts] * (count - 1) + [texts | {name: "7 x"}])
    error = refusal(Code.INVALID_VALUE, encoder.encode_frame, frame, 5000)
    assert f"'{name}'" in error.detail
    assert f"row {5000 + count} " in error.detail


@pytest.mark.parametrize("names", [["a", "b"], ["b", "a"]])
def test_a_frame_of_floats_matches_by_name_and_refuses_an_infinity(names):
    encoder = fit("a,b,y\n2,3,1\n4,5,0\n")
    frame = pl.DataFrame({"a": [0.5, None], "b": [1.5, 2.5]})[names]
    assert_array_equal(encoder.encode_frame(frame).x, [[0.5, 1.5], [NAN, 2.5]])
    error = refusal(Code.INVALID_VALUE, encoder.encode_frame, frame.fill_null(float("inf")))
    assert "Column 'a' is a number, but row 2" in error.detail


def test_many_number_columns_are_each_read_by_their_own_rules():
    names = [f"x{n}" for n in range(60)]
    rows = [names, *([f"{row},5" if n % 3 else f"{row}.5" for n in range(60)] for row in (1, 2))]
    encoder = Encoder.fit(read("\n".join(map(";".join, rows))), names)
    cells = [["1.234", None], ["1,234", "NA"], [1, 2], [0.5, NAN], ["2,5", " 3"], [1, 2]]
    frame = pl.DataFrame({name: cells[n % 6] for n, name in enumerate(names)})
    expected = [[1.234, 1.234, 1, 0.5, 2.5, 1] * 10, [NAN, NAN, 2, NAN, 3, 2] * 10]
    assert_array_equal(encoder.encode_frame(frame[names[::-1]]).x, expected)


@pytest.mark.parametrize("count", [2, 20, 2100])
@pytest.mark.parametrize(("name", "cell"), [("z", "forty"), ("c", [1]), ("flag", 7), ("day", "x")])
def test_an_error_names_the_row_and_points_at_the_cell(encoder, count, name, cell):
    rows = [ROW] * (count - 1) + [ROW | {name: cell}]
    error = refusal(Code.INVALID_VALUE, encoder.encode_rows, rows)
    assert (f"row {count} " in error.detail, error.pointer) == (True, f"/rows/{count - 1}/{name}")
    error = refusal(Code.INVALID_VALUE, encoder.encode_columns, by_column(rows))
    assert error.pointer == f"/columns/{name}/{count - 1}"
    if name != "c":
        detail = refusal(Code.INVALID_VALUE, request, encoder, json.dumps(rows)).detail
        assert f"row {count} " in detail


@pytest.mark.parametrize("token", ["Infinity", "-Infinity", "1e999"])
def test_an_infinity_in_a_body_is_refused_and_nan_is_missing(token):
    encoder = fit("a,y\n2,1\n4,0\n")
    rows = parse_json(f'[{{"a": NaN}}, {{"a": {token}}}]'.encode(), LIMITS)
    assert np.isnan(encoder.encode_rows(rows[:1]).x).all()
    assert refusal(Code.INVALID_VALUE, encoder.encode_rows, rows).pointer == "/rows/1/a"


def test_each_number_column_reads_a_percentage_by_its_own_magnitudes():
    names = [f"x{n}" for n in range(60)]
    encoder = fit(",".join([*names, "a,y\n"]) + "0.5," * 60 + "2,0\n" + "0.25," * 60 + "4,1\n")
    for encode in every_way(encoder, dict.fromkeys(names, "0") | {"a": "12%"}):
        assert encode().x[-1, -1] == 12


def test_a_bare_number_among_percentages_is_never_rescaled():
    encoder = fit("a,y\n5%,0\n40%,1\n")
    for encode in every_way(encoder, {"a": 0.17}):
        assert "0.17% or 17%" in refusal(Code.INVALID_VALUE, encode).detail
    rows = [{"a": n / 20} for n in range(1, 20)]
    encoded = fit("a,y\n0.1%,0\n20%,1\n40%,1\n").encode_rows(rows)
    assert encoded.x[:, 0].tolist() == [row["a"] for row in rows]


def test_a_column_that_was_stored_without_magnitudes_keeps_its_rules():
    coders = [NumberCoder(column=Column(name="a", type="number", unit=u)) for u in ("%", None)]
    percent, bare = (Encoder(coders=(coder,), table_columns=("a",)) for coder in coders)
    assert percent.encode_rows([{"a": 0.17}]).x.tolist() == [[0.17]]
    refusal(Code.INVALID_VALUE, bare.encode_rows, [{"a": "12%"}])


def test_an_unseen_level_is_named_and_changes_no_other_row(encoder):
    alone = encoder.encode_rows([ROW])
    both = encoder.encode_rows([ROW | {"c": "aa"}, ROW])
    assert_array_equal(both.x[1], alone.x[0])
    assert np.isnan(both.x[0, 2])
    for encode in every_way(encoder, ROW | {"c": "aa", "flag": "Maybe"}):
        x, warnings, unseen = encode()
        assert unseen == {"c": len(x), "flag": len(x)}
        assert "'aa'" in " ".join(warnings)


def test_a_new_stray_word_is_missing_where_training_had_one(encoder):
    for encode in every_way(encoder, ROW | {"a": "98l15"}):
        x, warnings, unseen = encode()
        assert (np.isnan(x[:, 1]).all(), unseen) == (True, {"a": len(x)})
        assert "'98l15'" in warnings[0]
    for encode in every_way(encoder, ROW | {"a": "1.234"}):
        refusal(Code.INVALID_VALUE, encode)


def test_an_infinity_is_read_where_training_had_one():
    for encode in every_way(fit("a,b,y\n1,1,0\n3,2,1\ninf,3,1\n"), {"a": float("inf"), "b": 2}):
        assert encode().x[-1].tolist() == [5, 2]


def test_a_name_binds_in_any_case_if_only_one_column_fits():
    encoder = fit("city,signup_date,n,N,y\nu,2,3,4,0\nv,3,4,5,1\n")
    row = {"CITY": "v", "Signup Date": 7, "n": 1, "N": 2}
    for encode in every_way(encoder, row):
        assert encode().x[-1].tolist() == [1, 7, 1, 2]
    assert request(encoder, "Title\nN;n;signupDate;City\n2;1;7;v\n").x.tolist() == [[1, 7, 1, 2]]
    plain = {"city": "v", "signup_date": 7, "n": 1, "N": 2}
    assert encoder.encode_rows([row, plain]).x.tolist() == [[1, 7, 1, 2]] * 2
    refusal(Code.MISSING_COLUMN, encoder.encode_rows, [row | {"City": "u"}])
    refusal(Code.MISSING_COLUMN, fit("x,X\n1,2\n3,4\n").encode_rows, [{"X": 1}])


@pytest.mark.parametrize("cell", ["b|a", "A, b", " a;b;a", ["b", "a"], "['a', 'b']", "{a,b}"])
def test_tags_are_one_set_in_any_spelling(cell):
    encoder = fit("t,y\na|b,1\nb,2\nc|a,3\na|b|c,4\nc,5\na,6\n")
    for encode in every_way(encoder, {"t": cell}):
        assert encode().x[-1].tolist() == [2, 1, 1, 0]
    encoded = encoder.encode_columns({"t": [None, [], "", "c|new"]})
    assert (encoded.x.tolist(), encoded.unseen) == ([[0] * 4] * 3 + [[2, 0, 0, 1]], {"t": 1})


def test_a_dataset_in_another_unit_or_as_dates_is_read_by_the_models_rules():
    encoder = fit("w,time,y\n730 g,5,0\n20 g,6,1\n")
    other = read("w,time\n1.16 kg,1689102000\n2 kg,1689102001\n")
    assert encoder.encode_table(other).x.tolist() == [[1160, 1689102000], [2000, 1689102001]]


def test_a_long_code_that_json_has_rounded_is_refused():
    encoder = fit(f"k,y\n{2**70},0\n{2**70 + 1},1\n")
    assert "as text" in refusal(Code.INVALID_VALUE, encoder.encode_rows, [{"k": 2.0**70}]).detail


@pytest.mark.parametrize(
    "days",
    [
        ["01/02/2024", "13/02/2024"],
        ["2/1/24", "2/13/24"],
        ["01.02.2024", "13.02.2024"],
        ["2024-02-01", "02.13.2024"],
        [45323, 45335],
    ],
)
def test_a_request_settles_the_date_order_that_training_left_open(days):
    encoder = fit("day,y\n2024-01-31,0\n2024-03-05,1\n")
    expected = encoder.encode_columns({"day": ["2024-02-01", "2024-02-13"]}).x
    assert_array_equal(encoder.encode_columns({"Day": days}).x, expected)
    assert_array_equal(encoder.encode_rows([{"day": day} for day in days]).x, expected)
    assert_array_equal(request(encoder, "day\n{}\n{}\n".format(*days)).x, expected)
    refusal(Code.INVALID_VALUE, encoder.encode_rows, [{"day": "01/02/2024"}])


def test_one_column_settles_the_date_order_for_another_in_a_request_and_in_added_rows():
    training = "start,end,y\n2024-01-31,2024-02-20,0\n2024-03-05,2024-04-01,1\n"
    sent, iso = "start,end,y\n01/02/2024,13/02/2024,0\n", "start,end\n2024-02-01,2024-02-13\n"
    assert_array_equal(request(fit(training), sent).x, request(fit(training), iso).x)
    extended = extend_table(read(training), sent.encode(), ReadOptions(), LIMITS)
    assert json_rows(extended, 2, 1)[0]["start"] == "2024-02-01"


@pytest.mark.parametrize(
    ("trained", "days"),
    [
        ("2024-01-31", ["01/02/2024", "03/04/2024"]),
        ("2024-01-31", ["01/02/2024", "13/02/2024", "02/13/2024"]),
        ("2024-01-31", ["01.02.2024", "02.13.2024"]),
        ("01/31/2024", ["01/02/2024", "13/02/2024"]),
    ],
)
def test_dates_that_stay_ambiguous_or_contradict_are_refused(trained, days):
    encoder = fit(f"day,y\n{trained},0\n2024-03-05,1\n")
    assert "dayfirst=" in refusal(Code.INVALID_VALUE, encoder.encode_columns, {"day": days}).detail


def test_a_long_request_settles_its_date_order_once():
    encoder = fit("day,y\n2024-01-31,0\n2024-03-05,1\n")
    rows = [{"day": "13/02/2024"}, *[{"day": "01/02/2024"}] * LONG_ROWS]
    expected = encoder.encode_rows([{"day": "2024-02-01"}]).x[0]
    assert_array_equal(RowsInput(rows).encode(encoder).x[-1], expected)
    refusal(Code.INVALID_VALUE, RowsInput([*rows, {"day": "02/13/2024"}]).encode, encoder)


def test_warnings_stay_short(encoder):
    (warning,) = encoder.encode_rows([ROW | {"c": f"{n}" * 99} for n in range(500)]).warnings
    assert len(warning) < 500


def test_a_level_matches_by_exact_text_and_then_by_number():
    encoder = fit("c,y\n00501,1\n501,1\n2,0\n")
    code = {level: float(n) for n, level in enumerate(encoder.levels("c"))}
    sent = ["00501", "501", 501, 2, 2.0, "2", "2.0", "0501"]
    expected = [code["00501"], code["501"], code["501"], *[code["2"]] * 4, NAN]
    assert_array_equal(encoder.encode_columns({"c": sent}).x[:, 0], expected)


def test_a_declared_category_takes_numbers_and_text_as_one_value():
    encoder = fit("c,y\n1,1\n2,1\n3,0\n", types="c:category")
    assert encoder.encode_rows([{"c": 2}, {"c": 2.0}, {"c": "2"}]).x.tolist() == [[1.0]] * 3


def test_columns_match_by_name_in_every_format(encoder):
    sent = dict(reversed(ROW.items())) | {"extra": "x"}
    frame = pl.DataFrame([sent]).cast({"a": pl.Int8, "c": pl.Categorical})
    frame = frame.with_columns(pl.col("day").str.to_date())
    frame.write_parquet(parquet := io.BytesIO())
    for content in (
        frame.write_csv(),
        " day ;flag;c;a;z\r\n01/02/2024;Yes;b;3;1,5\r\n",
        json.dumps([sent | {"nested": [1]}]),
        parquet.getvalue(),
        frame.write_ipc(None).getvalue(),
        workbook(Data=[frame.columns, frame.row(0)]),
    ):
        assert_array_equal(request(encoder, content).x, encoder.encode_rows([ROW]).x)


def test_names_that_were_normalized_at_upload_match_as_they_were_written():
    rows = [{" a ": 1, "^b$": "u", "distance, km": 2, "y": 0}]
    encoder = fit(json.dumps(rows))
    for encoded in (encoder.encode_rows(rows), request(encoder, pl.DataFrame(rows).write_csv())):
        assert encoded.x.tolist() == [[1, 0, 2]]


def test_numpy_columns_are_read_like_lists(encoder):
    for count in (1, 20):
        columns = {name: np.array([cell] * count) for name, cell in ROW.items()}
        columns |= {"c": columns["c"].astype(bytes), "day": columns["day"].astype("M8[ns]")}
        assert_array_equal(encoder.encode_columns(columns).x, encoder.encode_rows([ROW] * count).x)


def test_a_column_absent_from_every_row_is_refused_and_from_some_is_missing(encoder):
    without = {name: cell for name, cell in ROW.items() if name != "flag"}
    assert np.isnan(encoder.encode_rows([without, ROW]).x[0, 3])
    for encode in every_way(encoder, without | {"flags": True}):
        assert "Did you mean 'flag'" in refusal(Code.MISSING_COLUMN, encode).detail


def test_malformed_rows_and_columns_are_refused(encoder):
    assert refusal(Code.INVALID_REQUEST, encoder.encode_rows, [ROW, [1]]).pointer == "/rows/1"
    for cells in ([1, 2], "1", None):
        refusal(Code.INVALID_REQUEST, encoder.encode_columns, by_column([ROW]) | {"a": cells})


def test_a_request_can_state_its_own_rules(encoder):
    content = "z,a,c,flag,day\n1.234,-1,b,Yes,02/01/2024\n"
    assert "decimal=" in refusal(Code.INVALID_VALUE, request, encoder, content).detail
    options = {"decimal": ".", "dayfirst": False, "missing": "-1"}
    expected = encoder.encode_rows([ROW | {"z": 1.234, "a": None}]).x
    assert_array_equal(request(encoder, content, **options).x, expected)
    row = ROW | {"z": "1.234", "a": -1, "day": "02/01/2024"}
    assert_array_equal(encoder.with_options(ReadOptions(**options)).encode_rows([row]).x, expected)


def test_a_request_s_own_rules_change_no_other_column(encoder):
    content = "z,a,c,flag,day\n-1,3,b,Maybe,2024-02-01\n"
    encoded = request(encoder, content, missing="-1")
    assert_array_equal(encoded.x, encoder.encode_rows([ROW | {"z": None, "flag": None}]).x)
    assert encoded.unseen == {"flag": 1}


def test_thousands_in_a_request_with_another_decimal_mark_are_not_misread():
    encoder = fit("a,b,y\n1.5,12000,0\n2.5,3,1\n")
    refusal(Code.AMBIGUOUS_TABLE, request, encoder, "a;b\n1,5;12.000\n")
    assert request(encoder, "a;b\n1,5;12.000\n", decimal=",").x.tolist() == [[1.5, 12000]]


def test_a_request_row_of_empty_cells_still_gets_its_answer():
    assert request(fit("a,b,y\n1,2,0\n"), "a,b\n,\n1,2\n\n,\n").x.shape == (3, 2)
    assert request(fit("a,y\n1,0\n"), "a\n1\n\n2\n\n").x.shape == (3, 1)


def test_a_model_trained_without_a_header_takes_columns_by_position():
    table = read("1,5,a\n0,7,b\n1,9,a\n")
    encoder = Encoder.fit(table, ["column_2", "column_3"])
    for content in ("0,7,b", "7,b", "column_3,column_2\nb,7"):
        assert request(encoder, content).x.tolist() == [[7, 1]]
    for content in ("7", "4,0,7,b"):
        refusal(Code.MISSING_COLUMN, request, encoder, content)


def test_rows_past_the_limit_are_refused():
    encoder = fit("a,y\n1,0\n")
    refusal(Code.TOO_LARGE, request, encoder, "a\n1\n2\n3\n", Limits(max_request_rows=2))


def test_a_dataset_that_was_typed_differently_is_read_by_the_models_rules():
    encoder = fit("c,d,n,y\nYes,007,1,0\nNo,8,2,1\nMaybe,8,3,1\n")
    other = read("n,d,c\n02,8,No\n01,7,Yes\n")
    rows = [{"c": "No", "d": "8", "n": 2}, {"c": "Yes", "d": "007", "n": 1}]
    assert_array_equal(encoder.encode_table(other).x, encoder.encode_rows(rows).x)
