"""A category as one code."""

from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from math import nan
from typing import Any, Literal

import numpy as np
import polars as pl
from pydantic import Field

from tutti.arrays import Matrix
from tutti.data.cells import Column
from tutti.data.cells.numbers import parse_number
from tutti.data.cells.text import BOOLEAN_WORDS, fold, is_missing_level
from tutti.data.encoding.coders import Coder, UnseenLevels
from tutti.data.encoding.feature import Feature

FEW_LEVELS = 32
"""Up to this many, even a level that came once keeps a code of its own."""
MAX_LEVELS = 4096
MAX_RARE_LEVELS = 50_000


class CategoryCoder(Coder):
    """Codes follow `levels`. The `rare` levels share the next code, and so do unseen ones then.

    Where nothing was rare, no model has met that code, and an unseen level is missing.
    """

    kind: Literal["levels"] = "levels"
    levels: tuple[str, ...] = Field(description="Commonest first.")
    rare: tuple[str, ...] = ()

    @classmethod
    def learn(cls, column: Column, cells: pl.Series, *, keep_all: bool = False) -> "CategoryCoder":
        counted = cells.drop_nulls().alias("level").value_counts()
        counted = counted.sort("count", "level", descending=[True, False])
        kept = counted.height
        if kept > FEW_LEVELS and not keep_all:
            kept = min(int((counted["count"] > 1).sum()), MAX_LEVELS)
        levels = counted["level"].head(kept + MAX_RARE_LEVELS).to_list()
        return cls(column=column, levels=tuple(levels[:kept]), rare=tuple(levels[kept:]))

    @property
    def features(self) -> tuple[Feature, ...]:
        count = max(1, len(self.levels) + bool(self.rare))
        return (Feature(self.column.name, self.column.name, "category", count),)

    def cell(self, value: object, unseen: UnseenLevels) -> Sequence[float]:
        if type(value) is str and (code := self._codes.get(value)) is not None:
            return (code,)
        text = self.column.read(value)
        if not isinstance(text, str):
            return (nan,)
        if (code := self._match(text)) is not None:
            return (code,)
        if is_missing_level(text):
            return (nan,)
        self._met(text, unseen)
        return (float(len(self.levels)) if self.rare else nan,)

    def cells(self, values: Sequence[Any], unseen: UnseenLevels) -> Matrix:
        try:
            codes = list(map(self._codes.get, values))
        except TypeError:  # A list or an object, which the rule refuses.
            return super().cells(values, unseen)
        if None in codes:
            pairs = zip(codes, values, strict=True)
            codes = [self.cell(v, unseen)[0] if code is None else code for code, v in pairs]
        return np.fromiter(codes, np.float64, len(codes))[:, None]

    def _match(self, text: str) -> float | None:
        """The code of this very text, or else of the one level that is the same in meaning."""
        if text in self._codes:
            return self._codes[text]
        matches = (self._alike.get(key) for key in _match_keys(text))
        return next((code for code in matches if code is not None), None)

    @cached_property
    def _codes(self) -> dict[str | None, float]:
        codes: dict[str | None, float] = dict.fromkeys(self.rare, float(len(self.levels)))
        codes |= {level: float(code) for code, level in enumerate(self.levels)}
        return codes | dict.fromkeys((None, "", *self.column.markers), nan)

    @cached_property
    def _alike(self) -> dict[Hashable, float | None]:
        """None where levels with different codes have one meaning, as `01` and `1` do."""
        alike: dict[Hashable, float | None] = {}
        for level in (*self.levels, *self.rare):
            code = self._codes[level]
            for key in _match_keys(level):
                alike[key] = code if alike.get(key, code) == code else None
        return alike


def _match_keys(text: str) -> Iterable[Hashable]:
    word = fold(text)
    yield word
    if word in ("true", "false", "yes", "no"):
        yield "truth", BOOLEAN_WORDS[word]
    elif (written := parse_number(word)) and not written.unit:
        value = written.comma if written.point is None else written.point
        # A float cannot tell long codes apart.
        yield Decimal(word) if word.isdecimal() else value
