from datetime import datetime

import pytest

from tests.support.homes import refused
from tutti.data.infer.extension import extend_table
from tutti.data.infer.schema import read_table
from tutti.errors import Code
from tutti.schemas.datasets import ReadOptions
from tutti.settings import Limits

HEADER = "order_id;price;day;zip;plan;paid;count\n"
FIRST = HEADER + "1;1,5;13/01/2024;01234;Basic;Yes;0\n2;2,25;14/01/2024;02345;Plus;No;1\n"


def read(text):
    return read_table(text.encode(), ReadOptions(), Limits())


def extended(first, more, **options):
    return extend_table(read(first), more.encode(), ReadOptions(**options), Limits())


def test_new_rows_are_read_as_if_they_had_come_with_the_first():
    more = f"{2**53 + 3};1,250;01/02/2024 10:30;99999;basic;no;2,5\n4;;02/02/2024;03456;Pro;;3\n"
    table = extended(FIRST, HEADER + more)
    assert table.frame.row(2) == (
        *(2**53 + 3, 1.25, datetime.fromisoformat("2024-02-01 10:30")),
        *("99999", "Basic", False, 2.5),
    )
    summary = {"name", "type", "missing", "distinct", "whole", "binary", "resolution"}
    assert [column.model_dump(include=summary) for column in table.columns[1:]] == [
        column.model_dump(include=summary) for column in read(FIRST + more).columns[1:]
    ]


def test_offsets_from_utc_are_kept():
    first, more = "at,n\n2024-01-01T10:00+01:00,1\n", "2024-07-01T10:00+02:00,2\n"
    shown = extended(first, "at,n\n" + more).display_frame()["at"].to_list()
    assert shown == ["2024-01-01T10:00:00+01:00", "2024-07-01T10:00:00+02:00"]


@pytest.mark.parametrize(
    ("more", "options", "code"),
    [
        ("a\n1\n", {}, Code.MISSING_COLUMN),
        ("a,b,c\n1,x,3\n", {}, Code.UNKNOWN_COLUMN),
        ("b,a\nx,many\n", {}, Code.INVALID_VALUE),
        ("a,b\n1,x\n", {"types": ["a:text"]}, Code.INVALID_REQUEST),
    ],
)
def test_rows_that_do_not_fit_are_refused(more, options, code):
    with refused(code):
        extended("a,b\n1,x\n2,y\n", more, **options)
