"""Free text and names: the text itself for the n-gram model, and counts of its commonest words."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from math import nan
from typing import Any, Literal

import numpy as np
import polars as pl
from pydantic import Field

from tutti.arrays import Matrix, Uint64s
from tutti.data.cells import Column
from tutti.data.encoding import tokens
from tutti.data.encoding.coders import Coder, Unseen
from tutti.data.encoding.feature import Feature

MAX_WORDS = 64
MAX_CELLS = 512
_MIN_CELLS = 16
_CELL_BUDGET = 2**25
"""The matrix is dense, so a longer table keeps less of a text: 256 MB for all its text columns."""
_SAMPLE_ROWS = 5_000
_SPARE_LENGTH = 1.5
"""Room for later texts, as a multiple of the length that 98% of the training texts are within."""


def _normalized(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


class TextCoder(Coder):
    """A text as its length, the count of each of `words`, and its bytes packed into `cells`.

    A category, whose code is another coder's, gets only the packed bytes and their length.
    """

    column_types = ("text", "category")
    kind: Literal["text"] = "text"
    words: tuple[str, ...] = Field(max_length=MAX_WORDS)
    cells: int = Field(ge=1, le=MAX_CELLS)

    @classmethod
    def fit(cls, column: Column, cells: pl.Series, *, text_columns: int = 1) -> "TextCoder":
        """Size the packed text, within a budget shared by all the text columns, and pick words."""
        filled = cells.drop_nulls()
        texts = [*map(_normalized, filled.gather_every(len(filled) // _SAMPLE_ROWS + 1))]
        usual = np.quantile([len(text.encode()) for text in texts] or [0], 0.98)
        wanted = int(_SPARE_LENGTH * usual) // tokens.BYTES_PER_CELL + 2
        room = max(_MIN_CELLS, _CELL_BUDGET // max(1, len(cells) * text_columns))
        words = _commonest_words(texts)[: min(room, MAX_WORDS)] if column.type == "text" else []
        return cls(column=column, words=tuple(words), cells=min(wanted, room, MAX_CELLS))

    @property
    def features(self) -> tuple[Feature, ...]:
        name = self.column.name
        packed = (Feature(f"{name} (packed)", name, "packed"),) * self.cells
        return (*_count_features(name, self.words), *packed)

    def encode_cell(self, value: object, unseen: Unseen) -> Sequence[float]:
        coded: list[float] = self.encode_cells([value], unseen)[0].tolist()
        return coded

    def encode_cells(self, values: Sequence[Any], unseen: Unseen) -> Matrix:
        texts = [_normalized(str(self.column.read(value) or "")) for value in values]
        encoded = [text.encode(errors="replace") for text in texts]
        x = tokens.encode_texts(encoded, self._word_hashes, self.cells)
        x[:, 0] = [len(text) or nan for text in texts]
        return x

    @cached_property
    def _word_hashes(self) -> Uint64s:
        return np.array([*map(tokens.hash_of_word, self.words)], np.uint64)


def _commonest_words(texts: list[str]) -> list[str]:
    """Return the words that most texts have, but not those in a mere handful or in all."""
    counts = Counter(word for text in texts for word in set(tokens.LETTERS.findall(text)))
    fewest = min(max(2, len(texts) // 50), 10)
    useful = [word for word, count in counts.items() if fewest <= count < len(texts)]
    return sorted(useful, key=lambda word: (-counts[word], word))


def _count_features(name: str, words: Sequence[str]) -> tuple[Feature, ...]:
    counts = (Feature(f"{name} [{word}]", name, "word") for word in words)
    return (Feature(f"{name} (length)", name), *counts)


# Chinese and Japanese put no space between words, so each character counts as one.
_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]{{1,40}}")


class WordCountCoder(Coder):
    """A text as its length in letters and digits, and the count of each of `words`.

    Versions of release 0.1.0 have it. New ones get a `TextCoder`.
    """

    column_types = ("text",)
    kind: Literal["words"] = "words"
    words: tuple[str, ...] = Field(max_length=512)

    @property
    def features(self) -> tuple[Feature, ...]:
        return _count_features(self.column.name, self.words)

    def encode_cell(self, value: object, unseen: Unseen) -> Sequence[float]:
        coded = [0.0] * (1 + len(self.words))
        text = self.column.read(value)
        words = _WORD.findall(_normalized(text)) if isinstance(text, str) else []
        coded[0] = nan if text is None else float(sum(map(len, words)))
        for position in filter(None, map(self._positions.get, words)):
            coded[position] += 1
        return coded

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {word: position for position, word in enumerate(self.words, 1)}
