"""Ordinal encoding of a category."""

import re
from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from math import nan
from typing import Any, Literal

import numpy as np
import polars as pl
from pydantic import Field

from tutti.arrays import Matrix
from tutti.data.cells import CellError, Column
from tutti.data.cells.numbers import parse_number
from tutti.data.cells.text import BOOLEAN_WORDS, fold, is_missing_level
from tutti.data.cells.versions import are_versions
from tutti.data.encoding.coders import Coder, Unseen
from tutti.data.encoding.feature import Feature

FEW_LEVELS = 32
"""Up to this many, even a level that occurs once keeps a code of its own."""
MANY_LEVELS = 64
"""Beyond this many, levels are identifiers or names, which get features of their own."""
MAX_LEVELS = 200_000
MAX_RARE_LEVELS = 50_000
_FEW_ROWS, _MIN_RARE_SHARE = 5, 0.1
_DECIMAL = re.compile(r"^[0-9]+\.0*[1-9][0-9]*$")


class CategoryCoder(Coder):
    """A category as the position of its level in `levels`.

    The `rare` levels share the next code, and unseen levels join them. If no level was rare, no
    model has met that code, so an unseen level is missing instead.
    """

    column_types = ("category", "text")
    kind: Literal["levels"] = "levels"
    levels: tuple[str, ...] = Field(description="Commonest first.")
    rare: tuple[str, ...] = ()
    exact_decimals: bool = Field(False, description="1.1 and 1.10 differ, as versions do.")

    @classmethod
    def fit(cls, column: Column, cells: pl.Series, *, keep_all: bool = False) -> "CategoryCoder":
        """Rank levels by count. Among many, those that occur once are rare, unless `keep_all`."""
        counted = cells.drop_nulls().alias("level").value_counts()
        counted = counted.sort("count", "level", descending=[True, False])
        kept = counted.height
        if kept > FEW_LEVELS and not keep_all:
            kept = min(int((counted["count"] > 1).sum()), MAX_LEVELS)
        levels = counted["level"].head(kept + MAX_RARE_LEVELS)
        decimals = levels.filter(levels.str.contains(_DECIMAL.pattern)).to_list()
        exact = len(set(map(float, decimals))) < len(decimals) or are_versions(
            column.name, decimals
        )
        common, rare = tuple(levels[:kept]), tuple(levels[kept:])
        return cls(column=column, levels=common, rare=rare, exact_decimals=exact)

    @property
    def features(self) -> tuple[Feature, ...]:
        count = max(1, len(self.levels) + bool(self.rare))
        return (Feature(self.column.name, self.column.name, "category", count),)

    def encode_cell(self, value: object, unseen: Unseen) -> Sequence[float]:
        if type(value) is str and (code := self._codes.get(value)) is not None:
            return (code,)
        text = self.column.read(value)
        if not isinstance(text, str):
            return (nan,)
        exact = self.exact_decimals and _DECIMAL.match(text)
        if (code := self._match_decimal(value, text) if exact else self._match(text)) is not None:
            return (code,)
        if is_missing_level(text):
            return (nan,)
        self._count_unseen(text, unseen)
        return (float(len(self.levels)) if self.rare else nan,)

    def encode_cells(self, values: Sequence[Any], unseen: Unseen) -> Matrix:
        try:
            codes = list(map(self._codes.get, values))
        except TypeError:  # A list or an object, which the rule refuses.
            return super().encode_cells(values, unseen)
        if None in codes:
            pairs = zip(codes, values, strict=True)
            codes = [self.encode_cell(v, unseen)[0] if code is None else code for code, v in pairs]
        return np.fromiter(codes, np.float64, len(codes))[:, None]

    def _match(self, text: str) -> float | None:
        """Return the code of this exact text, or else of the one level with the same meaning."""
        if text in self._codes:
            return self._codes[text]
        matches = (self._codes_by_key.get(key) for key in _match_keys(text))
        return next((code for code in matches if code is not None), None)

    def _match_decimal(self, value: object, text: str) -> float | None:
        """Match text exactly, and a number, which has lost any trailing zero, to its one level."""
        if not isinstance(value, float):
            return self._codes.get(text)
        if self._codes_by_key.get(value, nan) is None:
            raise CellError(
                "Several of its levels are that number, and differ in their zeros. Send it as "
                f"text, or upload it with types={self.column.name[:60]}:category."
            )
        return self._codes_by_key.get(value)

    @cached_property
    def _codes(self) -> dict[str | None, float]:
        codes: dict[str | None, float] = dict.fromkeys(self.rare, float(len(self.levels)))
        codes |= {level: float(code) for code, level in enumerate(self.levels)}
        return codes | dict.fromkeys((None, "", *self.column.markers), nan)

    @cached_property
    def _codes_by_key(self) -> dict[Hashable, float | None]:
        """Codes by `_match_keys`; None where two levels share a key, as `01` and `1` do."""
        codes: dict[Hashable, float | None] = {}
        for level in (*self.levels, *self.rare):
            code = self._codes[level]
            for key in _match_keys(level):
                codes[key] = code if codes.get(key, code) == code else None
        return codes


def has_many_rare_levels(cells: pl.Series) -> bool:
    """Return whether many rows have a level so rare that its spelling says more than its code."""
    counts = cells.drop_nulls().unique_counts().to_numpy()
    rare_rows = counts[counts <= _FEW_ROWS].sum()
    return len(counts) > MANY_LEVELS and bool(rare_rows >= _MIN_RARE_SHARE * counts.sum())


def _match_keys(text: str) -> Iterable[Hashable]:
    """Yield the keys under which a text matches a level: its folded form, then its value."""
    word = fold(text)
    yield word
    if word in ("true", "false", "yes", "no"):
        yield "truth", BOOLEAN_WORDS[word]
    elif (number := parse_number(word)) and not number.unit:
        value = number.comma if number.point is None else number.point
        # A float cannot tell long codes apart.
        yield Decimal(word) if word.isdecimal() else value
