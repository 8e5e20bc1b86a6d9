"""Packing texts into numbers, and splitting them into words."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from tutti.data.cells import Column
from tutti.data.encoding import Encoder, tokens
from tutti.data.encoding.coders import NumberCoder
from tutti.data.encoding.text import TextCoder, WordCountCoder
from tutti.errors import TuttiError

COLUMN = Column(name="v", type="text")


def unpacked(cells):
    characters = np.empty(tokens.max_characters(len(cells)), np.int64)
    return characters[: tokens.unpack(cells, characters)]


def through_a_coder(text, cells=20):
    x = TextCoder(column=COLUMN, words=(), cells=cells).encode_cells([text], {})
    return unpacked(x[0, 1:])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Not  BAD,\tat all!", ["not", "bad", ",", "at", "all", "!"]),
        ("Очень Вкусно", ["очень", "вкусно"]),
        ("बहुत अच्छा।", ["बहुत", "अच्छा", "।"]),
        ("很好ok😀", ["很", "好", "ok", "😀"]),
        ("ﬁne\0tea", ["fine", "tea"]),
        (None, []),
    ],
)
def test_words_are_found_in_any_script(text, words):
    characters = through_a_coder(text)
    hashes = np.empty(len(characters), np.uint64)
    found = hashes[: tokens.hash_words(characters, hashes)]
    assert found.tolist() == [tokens.hash_of_word(word) for word in words]
    assert len(set(found)) == len(words)


def test_a_text_that_is_too_long_keeps_both_ends():
    kept = "".join(map(chr, through_a_coder("first " + "x" * 500 + " final", cells=2)))
    assert kept == " first final "


def test_any_numbers_unpack_within_their_room():
    cells = np.random.default_rng(0).integers(2**48, size=(200, 4)).astype(np.float64)
    cells[:3, 1] = np.nan, -1, 1e300
    for row in cells:
        assert len(unpacked(row)) <= tokens.max_characters(4)
        assert unpacked(row).min() >= 0


def test_rows_lists_and_frames_of_any_length_are_encoded_alike():
    coder = TextCoder(column=COLUMN, words=("tea",), cells=3)
    encoder, texts = Encoder(coders=(coder,), table_columns=("v",)), ["Tea, tea", None, "é" * 40]
    by_row = encoder.encode_rows([{"v": text} for text in texts]).x
    assert by_row[:, 1].tolist() == [2, 0, 0]
    for times in (10, 1000):
        frame = pl.DataFrame({"v": texts * times})
        assert_array_equal(encoder.encode_frame(frame).x, np.tile(by_row, (times, 1)))


def test_a_bad_cell_far_down_beside_a_text_is_named_by_its_row():
    number = NumberCoder(column=Column(name="n", type="number"))
    coders = TextCoder(column=COLUMN, words=(), cells=3), number
    frame = pl.DataFrame({"v": ["tea"] * 600, "n": ["1"] * 599 + ["many"]})
    with pytest.raises(TuttiError, match=r"[Rr]ow 610\b"):
        Encoder(coders=coders, table_columns=("v", "n")).encode_frame(frame, first_row=10)


def test_the_word_counts_of_stored_versions_are_kept():
    coder = WordCountCoder(column=COLUMN, words=("mr", "好"))
    assert coder.encode_cell("MR mr, 很好", {}) == [6, 2, 1]
