"""A long document is read in chunks, and gives what it would if it were parsed whole."""

import json
import random
import tracemalloc

import pytest

from tests.support.tables import LIMITS, read, refusal
from tutti.data.io.json import parse_json
from tutti.errors import Code

ROWS = 3000
WORDS = ['a,"b"', "]},{", "\\", " é ", '\\"[', "line\nbreak"]


def rows():
    """Each column changes its kind somewhere, which no single chunk shows."""
    draw = random.Random(0)
    for n in range(ROWS):
        late = n > ROWS - 5
        yield {
            "text": draw.choice(WORDS) * 10,
            "widens": 0.5 if late else n,
            "to text": "x" if late else draw.choice([2**60 + n, 1.234]),
            "unsigned": 2**63 + n if late else n,
            "flag": 2 if late else draw.choice([True, None]),
            "starts empty": n if late else None,
        } | ({"new": "y"} if late else {})


def as_columns(records):
    return {"columns": {key: [row.get(key) for row in records] for key in records[-1]}}


SHAPES = {
    "list": json.dumps,
    "rows": lambda records: json.dumps({"rows": records}, indent=1, ensure_ascii=False),
    "columns": lambda records: json.dumps(as_columns(records), separators=",:"),
    "lines": lambda records: "\r\n".join(map(json.dumps, records)),
}


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("tutti.data.io.json_tables.CHUNK_BYTES", 2**12)
    monkeypatch.setattr("tutti.data.io.series_builder._BATCH_CELLS", 1)


@pytest.mark.parametrize("shape", SHAPES)
def test_chunks_give_the_table_of_the_whole(shape, monkeypatch, request):
    monkeypatch.setattr("tutti.data.io.json_tables.CHUNK_BYTES", 2**30)
    content = SHAPES[shape](list(rows()))
    whole = read(content)
    request.getfixturevalue("small_chunks")
    monkeypatch.delattr("tutti.data.io.json_tables._from_document")
    table = read(content)
    assert table.frame.equals(whole.frame)
    assert (table.columns, table.notes) == (whole.columns, whole.notes)
    assert table.frame["widens"].to_list()[-5:] == [ROWS - 5, 0.5, 0.5, 0.5, 0.5]


@pytest.mark.parametrize("shape", ["list", "rows", "columns"])
@pytest.mark.usefixtures("small_chunks")
def test_an_error_is_located_in_the_whole_document(shape):
    text = SHAPES[shape](list(rows()))
    end = text.rindex("]")
    for broken in (text[:-2000], text.replace("2990", "29 90"), f"{text[:end]},{text[end:]}"):
        expected = refusal(Code.BAD_REQUEST, parse_json, broken.encode(), LIMITS)
        assert refusal(Code.BAD_REQUEST, read, broken).detail == expected.detail


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.usefixtures("small_chunks")
def test_few_python_values_are_alive_at_once(shape):
    content = SHAPES[shape]([{"a": n / 7, "b": n} for n in range(20_000)]).encode()
    read(b'[{"a": 1.5}]')  # Imports.
    tracemalloc.start()
    try:
        assert read(content).frame.height == 20_000
        assert tracemalloc.get_traced_memory()[1] < len(content)
    finally:
        tracemalloc.stop()
