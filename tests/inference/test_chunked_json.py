"""Pieces of a few bytes put a cut at every kind of place in a small document."""

import json
import random

import pytest

from tutti.data.io.json import parse_json
from tutti.errors import TuttiError
from tutti.inference import chunked_json
from tutti.settings import Limits

LIMITS = Limits(max_json_depth=4)
CHUNK_BYTES = 40
SCALARS = [1, -2.5e-7, None, True, float("nan"), "", "a,b", "],[", '"}', "\\", '\\",', "é\n"]


@pytest.fixture(autouse=True)
def short_pieces(monkeypatch):
    monkeypatch.setattr(chunked_json, "CHUNK_BYTES", PIECE_BYTES)
    monkeypatch.setattr(chunked_json, "LONG_BYTES", 0)
    monkeypatch.setattr(chunked_json, "PAUSE_SECONDS", 0)


def container(chance, depth):
    items = [
        container(chance, depth - 1) if depth > 1 and chance.random() < 0.4 else scalar
        for scalar in chance.choices(SCALARS, k=chance.randrange(7))
    ]
    return items if chance.random() < 0.5 else {str(chance.choice(SCALARS)): v for v in items}


def outcome(parse, body):
    try:
        return repr(parse(body, LIMITS))
    except TuttiError as error:
        return error.detail


def test_no_call_parses_more_than_a_piece(monkeypatch):
    lengths, chance = [], random.Random(0)

    def measured(body, limits):
        lengths.append(len(body))
        return parse_json(body, limits)

    monkeypatch.setattr(chunked_json, "parse_json", measured)
    for _ in range(100):
        body = json.dumps([container(chance, 3), "end"]).encode()
        assert outcome(chunked_json.parse_in_chunks, body) == outcome(parse_json, body)
    assert max(lengths) <= CHUNK_BYTES + 2


def test_rows_come_in_runs_wherever_their_cells_look_like_the_end_of_a_row(monkeypatch):
    monkeypatch.setattr(chunked_json, "LONG_BYTES", 100)
    chance, cells = random.Random(2), [1, "},{", "}, {", [{}, {}], "long" * 20]
    for _ in range(100):
        rows = [{"a": cell} for cell in chance.choices(cells, k=20)]
        body = json.dumps({"rows": rows}, indent=chance.choice([None, 0])).encode()
        runs = list(chunked_json.row_chunks(body, LIMITS))
        assert len(runs) > 1
        assert [row for run in runs for row in run] == rows
        for damaged in (body[:-1], body[:-9], body + b"]"):
            with pytest.raises(TuttiError):
                list(chunked_json.row_chunks(damaged, LIMITS))


def test_a_deep_or_damaged_document_fares_as_it_does_whole():
    chance = random.Random(1)
    for _ in range(600):
        body = bytearray(json.dumps(container(chance, 5), indent=chance.choice([None, 1])).encode())
        at = chance.randrange(len(body))
        body[at : at + chance.randrange(2)] = chance.choice([b"", b",", b"]", b"}", b'"', b"\\"])
        assert outcome(chunked_json.parse_in_chunks, bytes(body)) == outcome(
            parse_json, bytes(body)
        )
