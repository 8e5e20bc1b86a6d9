"""Free text as a bag of words."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from math import nan
from typing import Literal

import polars as pl
from pydantic import Field

from tutti.data.cells import Column
from tutti.data.encoding.coders import Coder, Unseen
from tutti.data.encoding.feature import Feature

MAX_WORDS = 512
_MIN_WORDS = 16
_CELL_BUDGET = 2**25
"""The matrix is dense, so a longer table gets fewer words: 256 MB for all its text columns."""
_SAMPLE_ROWS = 20_000
# Chinese and Japanese put no space between words, so each character counts as one.
_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]{{1,40}}")


def tokenize(text: str) -> list[str]:
    """Split a text into case-folded words."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


class TextCoder(Coder):
    """A text as its length in letters and digits, and the count of each of `words`."""

    column_types = ("text",)
    kind: Literal["words"] = "words"
    words: tuple[str, ...] = Field(max_length=MAX_WORDS)

    @classmethod
    def fit(cls, column: Column, cells: pl.Series, *, text_columns: int = 1) -> "TextCoder":
        """Choose the words that most rows have, within a budget shared by all the text columns."""
        texts = cells.drop_nulls()
        texts = texts.gather_every(len(texts) // _SAMPLE_ROWS + 1)
        counts = Counter(word for text in texts for word in set(tokenize(text)))
        # A word that only a handful of rows have, or lack, is noise to learn from.
        fewest = min(max(2, len(texts) // 50), 10)
        useful = [word for word, count in counts.items() if fewest <= count < len(texts)]
        useful.sort(key=lambda word: (-counts[word], word))
        room = _CELL_BUDGET // max(1, len(cells) * text_columns)
        return cls(column=column, words=tuple(useful[: min(max(_MIN_WORDS, room), MAX_WORDS)]))

    @property
    def features(self) -> tuple[Feature, ...]:
        name = self.column.name
        counts = (Feature(f"{name} [{word}]", name, "word") for word in self.words)
        return (Feature(f"{name} (length)", name), *counts)

    def encode_cell(self, value: object, unseen: Unseen) -> Sequence[float]:
        coded = [0.0] * (1 + len(self.words))
        text = self.column.read(value)
        words = tokenize(text) if isinstance(text, str) else []
        coded[0] = nan if text is None else float(sum(map(len, words)))
        for position in filter(None, map(self._positions.get, words)):
            coded[position] += 1
        return coded

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {word: position for position, word in enumerate(self.words, 1)}
