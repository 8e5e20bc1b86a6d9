"""Chunks of a few bytes put a cut at every kind of place in a small document."""

import json
import random

import pytest

from tutti.data.io import json_chunks
from tutti.data.io.json import parse_json
from tutti.errors import TuttiError
from tutti.inference import chunked_json
from tutti.settings import Limits

LIMITS = Limits(max_json_depth=4)
CHUNK_BYTES = 40
SCALARS = [1, -2.5e-7, None, True, float("nan"), "", "a,b", "],[", '"}', "\\", '\\",', "é\n"]


@pytest.fixture(autouse=True)
def short_chunks(monkeypatch):
    monkeypatch.setattr(chunked_json, "CHUNK_BYTES", CHUNK_BYTES)
    monkeypatch.setattr(chunked_json, "LONG_BYTES", 0)
    monkeypatch.setattr(chunked_json, "PAUSE_SECONDS", 0)


def container(rng, depth):
    items = [
        container(rng, depth - 1) if depth > 1 and rng.random() < 0.4 else scalar
        for scalar in rng.choices(SCALARS, k=rng.randrange(7))
    ]
    return items if rng.random() < 0.5 else {str(rng.choice(SCALARS)): v for v in items}


def outcome(parse, body):
    try:
        return repr(parse(body, LIMITS))
    except TuttiError as error:
        return error.detail


def test_no_call_parses_more_than_a_chunk(monkeypatch):
    lengths, rng = [], random.Random(0)

    def measured(body, *arguments):
        lengths.append(len(body))
        return parse_json(body, *arguments)

    for module in (chunked_json, json_chunks):
        monkeypatch.setattr(module, "parse_json", measured)
    for _ in range(100):
        body = json.dumps([container(rng, 3), "end"]).encode()
        assert outcome(chunked_json.parse_in_chunks, body) == outcome(parse_json, body)
    assert max(lengths) <= CHUNK_BYTES + 2


def test_rows_come_in_chunks_wherever_their_cells_look_like_the_end_of_a_row(monkeypatch):
    monkeypatch.setattr(chunked_json, "LONG_BYTES", 100)
    rng, cells = random.Random(2), [1, "},{", "}, {", [{}, {}], "long" * 20]
    for _ in range(100):
        rows = [{"a": cell} for cell in rng.choices(cells, k=20)]
        body = json.dumps({"rows": rows}, indent=rng.choice([None, 0])).encode()
        chunks = list(chunked_json.row_chunks(body, LIMITS))
        assert len(chunks) > 1
        assert [row for chunk in chunks for row in chunk] == rows
        for damaged in (body[:-1], body[:-9], body + b"]"):
            with pytest.raises(TuttiError):
                list(chunked_json.row_chunks(damaged, LIMITS))


def test_a_deep_or_damaged_document_gives_what_it_does_parsed_whole():
    rng = random.Random(1)
    for _ in range(600):
        body = bytearray(json.dumps(container(rng, 5), indent=rng.choice([None, 1])).encode())
        at = rng.randrange(len(body))
        body[at : at + rng.randrange(2)] = rng.choice([b"", b",", b"]", b"}", b'"', b"\\"])
        assert outcome(chunked_json.parse_in_chunks, bytes(body)) == outcome(
            parse_json, bytes(body)
        )
