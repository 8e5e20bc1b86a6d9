"""Correcting a stored table without its file."""

import pytest

from tests.support.tables import cells, one_column, read, refusal
from tutti.data.infer.derive import derive_table
from tutti.errors import Code
from tutti.schemas.datasets import ReadOptions

CONTENT = """zip;price;size;ok;ts;at;day;kit
10115;1,5;1;Yes;1689102000;2023-07-11T19:00+09:00;13/01/2024;a+b
20095;-200;2;No;1689102001;2023-07-11T19:00-08:00;01/02/2024;c
10115;2,5;lots;No;1689102002;2023-07-12T19:00+09:00;01/01/1900;c
20095;3,5;lots;No;1689102003;2023-07-13T19:00+09:00;02/02/2024;c
20095;4,5;lots;No;1689102004;2023-07-13T19:00+09:00;02/02/2024;c
"""


def derived(**options):
    return derive_table(read(CONTENT), ReadOptions(**options))


@pytest.mark.parametrize(
    "options",
    [
        *({"types": types} for types in ("zip:category", "size:number", "ok:category")),
        *({"types": types} for types in ("ts:number", "kit:tags", "kit:text", "at:datetime")),
        *({"missing": missing} for missing in ("-200", "lots", "c", "Yes")),
    ],
    ids=str,
)
def test_it_gives_what_an_upload_with_those_options_gives(options):
    table, uploaded = derived(**options), read(CONTENT, **options)
    assert cells(table) == cells(uploaded)
    for ours, theirs in zip(table.columns, uploaded.columns, strict=True):
        assert (ours.type, ours.missing) == (theirs.type, theirs.missing)


def test_a_column_of_the_same_type_still_reads_requests_as_its_file_wrote_them():
    table = derived(missing="-200,1900-01-01")
    assert [table.column("price").read(cell) for cell in ("1,234", "-200,0")] == [1.234, None]
    assert (cells(table)["day"][2], table.column("day").dayfirst) == (None, True)


def test_numbers_become_levels_as_they_were_written_and_missing_ones_stay_missing():
    table = derive_table(one_column(["1.10", "2.10", "9.50"]), ReadOptions(missing="9.5"))
    levels = derive_table(table, ReadOptions(types="v:category"))
    assert cells(levels)["v"] == ["1.10", "2.10", None]


def test_what_cannot_be_so_is_refused():
    refusal(Code.UNKNOWN_COLUMN, derived, types="zipp:category")
    refusal(Code.INVALID_VALUE, derived, types="kit:number")


@pytest.mark.parametrize("options", [{"missing": "inf"}, {"missing": "9"}, {"types": "v:category"}])
@pytest.mark.parametrize("values", [["1", "2", "9", "inf"], ["1%", "2.5%", "9%"]])
def test_it_starts_from_infinities_and_units_as_they_were_written(values, options):
    table = derive_table(one_column(values), ReadOptions(**options))
    uploaded = one_column(values, **options)
    assert cells(table) == cells(uploaded)
    assert table.column("v").infinities == uploaded.column("v").infinities
