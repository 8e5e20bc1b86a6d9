"""Deciding what each column holds."""

import json
from datetime import date, datetime, timedelta

import pytest

from tests.support.tables import cells, one_column, read, refusal, told
from tutti.errors import Code

MANY = [str(n * 7 % 45) for n in range(40)]


@pytest.mark.parametrize(
    ("written", "kind", "values"),
    [
        (["1,5", "1.234,5", "2.000"], "number", [1.5, 1234.5, 2000]),
        (["1,234.5", "2,000", "7"], "number", [1234.5, 2000, 7]),
        (["1.234", "0.5"], "number", [1.234, 0.5]),
        (["$1,200.50", "$3", "($4)"], "number", [1200.5, 3, -4]),
        (["12%", "7.5%"], "number", [12, 7.5]),
        (["12%", "7.5", "0.5"], "number", [12, 7.5, 0.5]),
        (["50%", "0.25", "75%"], "category", None),
        (["5K", "0", "7.5K"], "number", [5, 0, 7.5]),
        (["5K", "600", "7.5K"], "category", None),
        (["12 kg", "7.5 kg"], "number", [12, 7.5]),
        (["1", "NA", "None", "2.5", "-", " "], "number", [1, None, None, 2.5, None, None]),
        (["00501", "501", "10115"], "category", ["00501", "501", "10115"]),
        (["01", "1", "01"], "category", ["01", "1", "01"]),
        (["12345678901234567891", "12345678901234567892"], "category", None),
        (["1", "2", "3+", "3+", "1", "3+"], "category", None),
        (["10 mg", "20 mg", "10 mg", "20 mg"], "category", None),
        (["TRUE", "false", "NA"], "boolean", [True, False, None]),
        (["Yes", "no", "Yes"], "boolean", [True, False, True]),
        (["F", "F"], "category", None),
        (["Yes", "No", "None"], "category", None),
        (["NA", "DE", "FR"], "category", None),
        (["NA", "EMEA", "APAC"], "category", None),
        (["NA", "male", "female", "?"], "category", [None, "male", "female", None]),
        (["None", "Stone", "-", "Na"], "category", None),
        (["Köln", "köln ", "Ko\u0308ln", "Köln"], "category", ["Köln"] * 4),
        (["M", "m", "M", "F"], "category", ["M", "M", "M", "F"]),
        (["AA", "Aa", "aa"] * 6, "category", None),
        (["01/02/2024", "13/02/2024"], "datetime", ["2024-02-01", "2024-02-13"]),
        (["01/02/2024", "02/13/2024"], "datetime", ["2024-01-02", "2024-02-13"]),
        (["01.02.2024", "n/a"], "datetime", ["2024-02-01", None]),
        (["2024-01-31 10:00+02:00"], "datetime", ["2024-01-31T10:00:00+02:00"]),
        (["18.00.00", "09.30.00"], "datetime", ["18:00:00", "09:30:00"]),
        (["10:30", "12:15", "45:10"], "number", [630, 735, 2710]),
        (["12:30", "09:15"], "datetime", ["12:30:00", "09:15:00"]),
        (["12:00 EST", "9:15 pm PDT"], "datetime", ["12:00:00", "21:15:00"]),
        (["9am EST", "5 p.m. PDT"], "datetime", ["09:00:00", "17:00:00"]),
        (["2d", "1w", "1m", "6m"], "category", None),
        (["2d", "5h", "3m"], "number", [172_800, 18_000, 180]),
        (["5 PST", "7 PST", "5 PST", "7 PST"], "category", None),
        (["$20K", "$1.5M", "$900"], "number", [20_000, 1_500_000, 900]),
        (["<$20K", "$20K-$50K", ">$50K"], "category", None),
        (["1 lb 2 oz", "3 lbs 8 oz"], "number", [1.125, 3.5]),
        (["5 ft 6 in", "6 ft"], "number", [5.5, 6]),
        (["23:00", "24:00"], "datetime", ["23:00:00", "00:00:00"]),
        (["12B", "14A", "3K", "7B", "9M"], "category", None),
        (["0:27:41", "30:15:20"], "number", [1661, 108_920]),
        (["1 days 06:15:20", "0 days 00:27:41"], "number", [108_920, 1661]),
        (["2h 50m", "19h", "5m"], "number", [10_200, 68_400, 300]),
        (["45 min", "2 h", "30 min"], "number", [2700, 7200, 1800]),
        (["45 min", "7 min"], "number", [45, 7]),
        (["1h 30m", "2h 5m", "90"], "category", None),
        (["730 g", "1.16 kg", "360 g"], "number", [730, 1160, 360]),
        (["5K", "1.2M", "7K"], "number", [5, 1200, 7]),
        (["1.5", "<0.2", "0.7", "2.5"], "number", [1.5, 0.2, 0.7, 2.5]),
        (["<=50K", ">50K"], "category", None),
        (["1", "2", "3", ">3"], "category", None),
        (["3.1", "3.10", "3.2", "3.9"], "category", None),
        (["3.8", "3.9", "3.10", "3.11"], "category", None),
        (["3.00", "3.10", "3.20", "4"], "number", [3, 3.1, 3.2, 4]),
        (["3.1", "3.10", "3.99", "4.05"], "number", [3.1, 3.1, 3.99, 4.05]),
        (["a|b", "b", "c|a", "a|b|c", "c"], "tags", None),
        (["a, b", "b", "c, a", "a, b, c", "c"], "tags", None),
        (["['a', 'b']", "[]"], "tags", None),
        (["[0.5, 1.5]", "[1.5, 2.5]"], "category", None),
        (["Paris, France", "Lyon, France", "Bonn, Germany"], "category", None),
        ([f"{color};{size}" for color in ("red", "tan") for size in "SML"], "category", None),
    ],
)
def test_a_column_gets_the_type_and_values_that_were_meant(written, kind, values):
    table = one_column(written)
    assert (table.column("v").type, cells(table)["v"]) == (kind, values or written)


@pytest.mark.parametrize(
    ("written", "option", "first"),
    [
        (["1,234", "5,678"], {"decimal": ","}, 1.234),
        (["1,234", "5,678"], {"decimal": "."}, 1234),
        (["1,5", "2.5", "1,234"], None, None),
        (["01/02/2024", "03/04/2024"], {"dayfirst": True}, "2024-02-01"),
        (["01/02/2024", "03/04/2024"], {"dayfirst": False}, "2024-01-02"),
        (["13/02/2024", "02/13/2024"], None, None),
    ],
)
def test_an_ambiguous_column_is_refused_and_names_the_option_that_settles_it(
    written, option, first
):
    detail = refusal(Code.AMBIGUOUS_TABLE, one_column, written).detail
    assert "'v'" in detail
    for name in option or ():
        assert f"{name}=" in detail
        assert cells(one_column(written, **option))["v"][0] == first


def test_other_columns_settle_what_one_leaves_open():
    table = read("a;b;c;d\n1.234;2,5;01/02/2024;13/02/2024\n5.678;3;03/04/2024;14/02/2024\n")
    assert (cells(table)["a"], cells(table)["c"][0]) == ([1234, 5678], "2024-02-01")
    assert "'1.234' is read as 1234" in told(table)


def test_each_date_column_has_its_own_order():
    table = read("a,b\n01/02/2024,01/02/2024\n13/02/2024,02/13/2024\n")
    assert [values[0] for values in cells(table).values()] == ["2024-02-01", "2024-01-02"]


def test_an_order_that_the_dates_disprove_is_refused():
    refusal(Code.AMBIGUOUS_TABLE, one_column, ["12/31/2024"], dayfirst=True)


@pytest.mark.parametrize(
    ("late", "kind", "last"),
    [("007", "category", "007"), ("2.5", "number", 2.5), ("oops", "number", None)],
)
def test_a_cell_far_down_a_long_file_counts_like_any_other(late, kind, last):
    table = read("v,w\n" + "".join(f"{n % 50},1.5\n" for n in range(3000)) + f"{late},1.5\n")
    assert (table.column("v").type, cells(table)["v"][-1]) == (kind, last)


def test_one_late_cell_settles_the_decimal_mark():
    written = [f"{n % 900 + 1}.{n % 1000:03}" for n in range(3000)]
    assert cells(one_column([*written, "1.000,5"]))["v"][1] == 2001


def test_odd_words_among_numbers_are_named_and_missing():
    table = one_column([*MANY, "forty", "ask Bob"])
    assert (table.column("v").type, table.column("v").missing) == ("number", 2)
    assert "'forty', 'ask Bob'" in told(table)
    assert "row 41" in told(table)


def test_numbers_among_many_words_are_a_category_with_a_note():
    table = one_column([*MANY, *(f"A/{n}" for n in range(20))] * 2)
    assert table.column("v").type == "category"
    assert "types=v:number" in told(table)


def test_an_infinity_lies_beyond_the_other_values_unless_it_is_named_as_a_marker():
    assert cells(one_column(["1", "-Inf", "3", "inf"]))["v"] == [1, -1, 3, 5]
    assert cells(one_column(["1", "-Inf", "2"], missing="inf"))["v"] == [1, None, 2]


def test_a_sentinel_is_pointed_out_and_kept_until_it_is_named():
    written = [*MANY, "-200", "-200,0"]
    assert "missing=-200" in told(one_column(written))
    assert one_column(written).column("v").missing == 0
    assert one_column(written, missing="-200,x").column("v").missing == 2


def test_na_is_missing_where_r_left_it_unquoted_and_a_level_on_request():
    content = '"state","n"\n"NY",1\nNA,2\n"TX",3\n'
    assert cells(read(content))["state"] == ["NY", None, "TX"]
    assert cells(read(content, literal="NA"))["state"] == ["NY", "NA", "TX"]


def test_declared_types_are_followed():
    content = '"a, b",n,d,f,t\n1,x,20240131,1,p\n2,5,20240201,0,q\n'
    table = read(content, types="a, b:category,n:number,d:datetime,f:boolean,t:text")
    assert list(cells(table).values()) == [
        *(["1", "2"], [None, 5], ["2024-01-31", "2024-02-01"], [True, False], ["p", "q"])
    ]
    assert "Did you mean" in refusal(Code.UNKNOWN_COLUMN, read, content, types="a,b:text").detail
    refusal(Code.INVALID_VALUE, read, content, types="t:number")


@pytest.mark.parametrize(
    ("name", "written", "identifier"),
    [
        ("v", [f"{n * 37}-XK" for n in range(30)], True),
        ("PassengerId", [9, 3, 7], True),
        ("Row No.", [1, 2, 3, 4], True),
        ("v", [n * n for n in range(200)], False),
        ("x", range(1, 201), False),
        ("year", range(1990, 2020), False),
        ("humid", [9, 3, 7], False),
        ("store_id", [1, 2, 1, 2], False),
        ("v", ["ant", "bee", "cat"], False),
        ("v", [f"Smith{n}, Mr. John" for n in range(30)], False),
    ],
)
def test_identifiers_are_told_from_measurements(name, written, identifier):
    assert one_column(written, name=name).column(name).identifier is identifier


@pytest.mark.parametrize(
    "labels",
    [
        [10, 20, 30],
        [-1, 1],
        [True, False],
        ["cat", "dog"],
        ["01", "1"],
        ["1", "2"],
        ["1.50", "2.5"] * 2,
    ],
)
def test_json_labels_come_back_in_their_own_type(labels):
    table = read(json.dumps([{"y": label} for label in labels]))
    back = [table.column("y").label(value) for value in table.frame["y"]]
    assert json.dumps(back) == json.dumps(labels)


def test_minutes_and_seconds_are_not_feet_and_inches():
    heights, paces = ["5'10\"", "6'1\""], ["5'30\"", "6'45\""]
    table = read(json.dumps({"columns": {"height": heights, "pace": paces}}))
    assert cells(table) == {"height": pytest.approx([70 / 12, 73 / 12]), "pace": paces}


def test_quoted_digits_that_stay_text_are_pointed_out():
    assert "types=v:number" in told(read('[{"v": "12000"}, {"v": "15500"}]'))


@pytest.mark.parametrize("content", ['```json\n[{"v": 1}]\n```', '// export\n{"rows": [{"v": 1}]}'])
def test_json_behind_a_fence_or_a_comment_is_not_read_as_csv(content):
    assert "code fence" in refusal(Code.UNREADABLE_TABLE, read, content).detail


@pytest.mark.parametrize("written", [["1", "2", "3"], ["0.5", "1.5"] * 2])
def test_numbers_that_json_quotes_are_numbers_as_in_csv(written):
    assert cells(read(json.dumps({"columns": {"v": written}})))["v"] == list(map(float, written))


@pytest.mark.parametrize(
    ("written", "options", "labels"),
    [
        (["Yes", "No"], {}, ["Yes", "No"]),
        (["true", "false"], {}, [True, False]),
        (["10", "20"], {}, [10, 20]),
        (["10", "20"], {"types": "v:category"}, [10, 20]),
        (["0.5", "2"], {}, [0.5, 2.0]),
    ],
)
def test_csv_labels_come_back_as_they_were_written(written, options, labels):
    table = one_column(written, **options)
    back = [table.column("v").label(value) for value in table.frame["v"]]
    assert json.dumps(back) == json.dumps(labels)


@pytest.mark.parametrize(
    "form", ["%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M:%S", "%m/%d/%y %I:%M:%S %p", "%d-%b-%Y %X+00:00"]
)
def test_thousands_of_timestamps_are_read_exactly(form):
    start = datetime.fromisoformat("2023-12-20")
    moments = [start + timedelta(seconds=997 * n) for n in range(5200)]
    table = one_column([*(moment.strftime(form) for moment in moments), "soon"])
    assert table.frame["v"].to_list() == [*moments, None]


@pytest.mark.parametrize("odd", ["2023-02-30", "soon", "+2024-1-31"])
def test_thousands_of_days_are_read_exactly(odd):
    days = [str(date(2019, 12, 20) + timedelta(n % 900)) for n in range(5200)]
    assert cells(one_column([*days, odd]))["v"] == [*days, None]


@pytest.mark.parametrize(
    ("name", "written", "first"),
    [
        ("timestamp", [1689102000, 1690329600], "2023-07-11T19:00:00"),
        ("createdAt", [1689102000500, 1690329600000], "2023-07-11T19:00:00.500000"),
        ("order_date", [20210131, 20210201], "2021-01-31"),
        ("ship_date", [45322, 45323], "2024-01-31"),
        ("time", [45322, 45323], 45322),
        ("sales_per_day", [45322, 45323], 45322),
        ("price", [20210131, 20210201], 20210131),
        ("revenue", [1689102000, 1690329600], 1689102000),
        ("elapsed_time", [1689102000, 1690329600], 1689102000),
        ("time", [515, 1230], 515),
        ("date", [20210131, 20211399], 20210131),
        ("call duration", ["12:30", "03:05"], 750),
        ("duration (hh:mm)", ["12:30", "03:05"], 45_000),
        ("app_version", ["3.10", "3.9"], "3.10"),
        ("date_of_birth", ["06-Mar-68", "15-Jan-41", "01-May-02"], "1968-03-06"),
        ("born", ["06-Mar-25", "15-Jan-41", "01-May-35"], "1925-03-06"),
        ("joined", [f"06-Mar-{year % 100:02}" for year in range(1955, 2020, 4)], "1955-03-06"),
        ("expires", ["06-Mar-31", "15-Jan-24"], "2031-03-06"),
    ],
)
def test_the_name_and_the_range_settle_what_reads_two_ways(name, written, first):
    assert cells(one_column(written, name=name))[name][0] == first


def test_versions_far_down_a_long_file_stay_apart():
    rows = "".join(f"3.{n // 300 + 1},{n}\n" for n in range(3000))
    assert read("release,n\n" + rows).column("release").distinct == 10


def test_notes_stay_short_however_wide_the_table_is():
    names = [f"c{n}" for n in range(300)]
    rows = [",".join(names), *[",".join([str(n)] * 300) for n in range(12)], ",".join(names)]
    rows[-1] = rows[-1].replace("c", "odd")
    assert len(read("\n".join(rows)).notes) == 201
