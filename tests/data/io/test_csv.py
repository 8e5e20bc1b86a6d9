"""Finding the table in delimited text."""

import gzip

import pytest

from tests.support.tables import cells, read, refusal, told
from tutti.errors import Code

CLEAN = "city,n,price\nKöln,1,2.5\nOslo,20,3.25\nKöln,7,10.5\nRome,4,0.5\n"
BODY = CLEAN.partition("\n")[2]
EXPECTED = {
    "city": ["Köln", "Oslo", "Köln", "Rome"],
    "n": [1, 20, 7, 4],
    "price": [2.5, 3.25, 10.5, 0.5],
}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (EUROPEAN, "semicolons"),
        (CLEAN.replace(",", "\t"), "tabs"),
        (CLEAN.replace(",", "|"), "bars"),
        (CLEAN.replace(",", ", "), ""),
        (CLEAN.replace("\n", "\r"), ""),
        (CLEAN.replace("\n", "\r\n", 2).rstrip(), ""),
        (CLEAN.encode("utf-8-sig"), "utf-8"),
        (CLEAN.encode("utf-16"), "utf-16"),
        (CLEAN.encode("cp1252"), "encoding="),
        (gzip.compress(CLEAN.encode(), mtime=0), ""),
        ("sep=;\n" + EUROPEAN, "sep= line"),
        ("Sales\n\n" + CLEAN, "1 row above"),
        ("Sales, by city\n\n" + EUROPEAN, "1 row above"),
        ("Sales,,\nExported:,2024-01-31,\n,,\n" + CLEAN, "2 rows above"),
        ("# made by a script, v2\n" + CLEAN, "1 row above"),
        ("# made on Monday, by a script, v2\n# do not edit\n" + CLEAN, "2 rows above"),
        ("city,n,price\n:---,---:,---\n" + BODY, "dashes"),
        (CLEAN + "\x1a", ""),
        ("Place,Figures,Figures\n" + CLEAN, "group names"),
        ("city,n,price\n,pcs,EUR\n" + BODY, "units"),
        ("city,n,price\n,-,$\n" + BODY, "units"),
        (CLEAN.replace(",", "   "), "spaces"),
        (CLEAN.replace(",", " ").replace("Oslo", '  "Oslo"'), "spaces"),
        (CLEAN.replace("\n", ",,\n"), "2 empty columns"),
        (CLEAN.replace("Oslo", ",,\n\nOslo") + " , ,\n", "2 empty rows"),
        (CLEAN.replace("Oslo", "city,n,price\nOslo"), "1 repeated header row"),
        (CLEAN + "Total,32,16.75\n", "totals"),
        (EUROPEAN + "Summe;;16,75\n", "totals"),
        (CLEAN + ",32,16.75\n", "totals"),
        (CLEAN + "Total,32,16.75\n\nSource: the shop,,\n", "footnote"),
        (CLEAN.replace("city,n", " city , n"), ""),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_table(content, note):
    table = read(content)
    assert cells(table) == EXPECTED
    assert note in told(table)


def test_a_last_row_called_total_is_kept_when_it_is_no_sum():
    assert cells(read(CLEAN + "Total,3,1.5\n"))["city"][-1] == "Total"


def test_a_last_row_with_only_its_first_cell_is_kept():
    assert cells(read(CLEAN + "New York,,\n"))["city"][-1] == "New York"


@pytest.mark.parametrize(
    "content",
    [
        BODY,
        "1,2,3\n4,5,6\n7,8,9\n",
        "1,2,3,4,5\n7,1,9,2,2\n",
        "a,x\nb,x\na,y\nb,y\n",
        "?,1,a\n2,3,a\n4,5,b\n",
        "a,,\nb,1,2\na,5,4\n",
    ],
)
def test_a_file_without_a_header_keeps_its_first_row(content):
    table = read(content)
    assert table.frame.height == content.count("\n")
    assert table.columns[0].name == "column_1"


@pytest.mark.parametrize(
    "header", ["country,2019,2020", "0,1,2", "x1,x2,x3", "1st,2nd,3rd", "a[0],a:b,a_b"]
)
def test_names_that_look_like_data_or_patterns_are_still_names(header):
    first = "Peru" if header.startswith("country") else "0.5"
    table = read(f"{header}\n{first},1.5,3\n{first}7,2.5,9\n")
    assert list(cells(table)) == header.split(",")


def test_a_header_with_few_names_is_not_taken_for_a_title():
    assert cells(read("a,b,,,,\n1,2,3,4,5,6\n7,8,9,1,2,3\n"))["a"] == [1, 7]


def test_the_header_option_overrules_the_guess():
    assert list(cells(read("1,2\n4,5\n", header=True))) == ["1", "2"]
    assert read(CLEAN, header=False).frame.height == 5


def test_repeated_and_empty_names_are_replaced():
    table = read("a,,a\n1,2,3\n4,5,6\n")
    assert cells(table) == {"a": [1, 4], "column_2": [2, 5], "a_2": [3, 6]}
    assert "'a_2'" in told(table)


@pytest.mark.parametrize("header", ['"","x","y"', '"x","y"'])
def test_the_row_numbers_of_r_are_an_identifier(header):
    table = read(f'{header}\n"1",5,"a"\n"2",3,"b"\n"3",9,"a"\n')
    assert [column.identifier for column in table.columns] == [True, False, False]
    assert cells(table)["x"] == [5, 3, 9]


@pytest.mark.parametrize("before", [0, 1, 3000])
def test_a_row_that_is_too_long_is_refused_with_its_line(before):
    content = "a,b\n" + "1,2\n" * before + "3,4,5\n" + "6,7\n" * 3
    assert f"Line {before + 2} has 3" in refusal(Code.UNREADABLE_TABLE, read, content).detail


@pytest.mark.parametrize("before", [1, 3000])
def test_a_short_row_is_filled_and_noted(before):
    table = read("a,b\n" + "1,2\n" * before + "3\n4,5\n")
    assert cells(table)["b"][-2:] == [None, 5]
    assert f"line {before + 2}" in told(table)


@pytest.mark.parametrize("before", [1, 3000])
def test_a_quote_that_is_never_closed_is_refused_with_its_line(before):
    content = "a,b\n" + "x,2\n" * before + '"y,3\nz,4\n'
    assert f"line {before + 2}" in refusal(Code.UNREADABLE_TABLE, read, content).detail


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ('"a,""b""\nc",1', 'a,"b"\nc'),
        ('5" disk,1', '5" disk'),
        (' "ab",1', "ab"),
        ("a,1\rb,1", "b"),
    ],
)
def test_an_awkward_row_far_down_a_long_file_is_read_as_in_a_short_one(line, text):
    assert cells(read("t,n\n" + "x,2\n" * 3000 + line + "\n\n"))["t"][-1] == text


def test_one_column_with_decimal_commas_is_not_split():
    assert cells(read("x\n1,5\n2,25\n3\n")) == {"x": [1.5, 2.25, 3]}


@pytest.mark.parametrize("content", ["", "\n\n", "a,b\n", ",,\n", "[]", '{"rows": []}'])
def test_a_file_without_rows_is_refused(content):
    refusal(Code.UNREADABLE_TABLE, read, content)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("% cars\n\n@RELATION cars\n@attribute a numeric\n@data\n1\n", "ARFF"),
        ("+1 1:0.5 3:-2\n-1 2:1e-3\n", "libsvm"),
    ],
)
def test_other_text_formats_are_refused_by_name(content, name):
    assert name in refusal(Code.UNSUPPORTED_FORMAT, read, content).detail


def test_spaces_separate_only_what_is_a_table_of_them():
    assert cells(read("     a    b\nx  1.5    2\ny  2.5    3\n"))["b"] == [2, 3]
    assert cells(read("net weight\n12 kg\n7 kg\n")) == {"net weight": [12, 7]}
    assert list(cells(read("full name\tage\nAl Ek\t3\nBo Li\t4\n"))) == ["full name", "age"]
    shifted = "a b c\n" + "1 2 3\n" * 9 + "1   3\n"
    assert "Line 11" in refusal(Code.UNREADABLE_TABLE, read, shifted).detail


@pytest.mark.parametrize(
    "header",
    [
        "tree,Spring,,Autumn,\n,height,girth,height,girth\n",
        ",Spring,,Autumn,\ntree,height,girth,height,girth\n",
        "Survey\n\ntree,Spring,Spring,Autumn,Autumn\ntree,height,girth,height,girth\n",
    ],
)
def test_names_over_two_rows_are_joined(header):
    names = list(cells(read(header + "elm,1,2,3,4\nash,5,6,7,8\nelm,2,3,4,5\n")))
    assert names == ["tree", "Spring height", "Spring girth", "Autumn height", "Autumn girth"]


def test_a_nul_does_not_upset_the_search_for_the_delimiter():
    assert cells(read("city,t,n\nOslo\0,a|b,1\nRome,b,2\n"))["n"] == [1, 2]


def test_bytes_that_are_no_text_are_refused():
    refusal(Code.UNSUPPORTED_FORMAT, read, bytes(range(256)))


@pytest.mark.parametrize(
    ("encoding", "cities"),
    [
        ("cp1251", ["Москва", "Казань", "Самара"]),
        ("cp1253", ["Αθήνα", "Πάτρα", "Λάρισα"]),
        ("cp1250", ["Łódź", "Poznań", "Wrocław"]),
        ("cp1254", ["Eskişehir", "Muğla", "İzmir"]),
        ("cp1252", ["Sète", "Nîmes", "Besançon", "Orléans"]),
        ("cp932", ["東京", "大阪", "名古屋", "さいたま"]),
        ("cp949", ["서울", "부산", "대구", "인천"]),
        ("gb18030", ["北京", "上海", "广州", "深圳"]),
        *(("cp1252", ["Oslo", "Rome", city]) for city in ("Köln", "Cádiz", "Genève", "Tromsø")),
    ],
)
def test_code_pages_are_told_apart(encoding, cities):
    table = read("".join(["city,n\n", *(f"{city},1\n" for city in cities)]).encode(encoding))
    assert cells(table)["city"] == cities
    assert "encoding=" in told(table)


def test_a_last_row_named_total_that_does_not_add_up_is_kept_and_pointed_out():
    table = read("brand,n\nShell,1\nEsso,2\nAral,4\nTotal,5\n")
    assert cells(table)["n"] == [1, 2, 4, 5]
    assert "kept as data" in told(table)


def test_the_encoding_option_is_followed_or_refused():
    content = "город,n\nЧили,1\n".encode("cp1251")
    assert cells(read(content, encoding="cp1251")) == {"город": ["Чили"], "n": [1]}
    assert "Line 1" in refusal(Code.UNREADABLE_TABLE, read, content, encoding="utf-8").detail


@pytest.mark.parametrize(
    "option", [{"encoding": "hex"}, {"encoding": "idna"}, {"delimiter": ";;"}, {"types": "a:int"}]
)
def test_an_option_that_cannot_work_is_refused(option):
    with pytest.raises(ValueError, match="expected"):
        read(CLEAN, **option)
