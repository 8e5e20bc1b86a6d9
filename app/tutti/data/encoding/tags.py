"""A set of tags as its size, and one feature for each common tag."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import polars as pl
from pydantic import Field

from tutti.data.cells import Column
from tutti.data.cells.tags import parse_tags
from tutti.data.cells.text import fold
from tutti.data.encoding.coders import Coder, Unseen
from tutti.data.encoding.feature import Feature

MAX_TAGS = 256
_MAX_RARE_TAGS = 50_000
_MIN_TAGS = 32
_CELL_BUDGET = 2**25
"""The matrix is dense, so a longer table gets fewer tags: 256 MB for a column."""


class TagsCoder(Coder):
    """The number of tags, then 1 or 0 for each of `tags`. A missing cell has no tags."""

    column_types = ("tags",)
    kind: Literal["tags"] = "tags"
    tags: tuple[str, ...] = Field(max_length=MAX_TAGS, description="Commonest first.")
    rare: tuple[str, ...] = Field((), description="Seen in training, but only counted.")

    @classmethod
    def fit(cls, column: Column, cells: pl.Series) -> "TagsCoder":
        """Give the commonest tags a feature each."""
        counts: Counter[str] = Counter()
        for text, rows in cells.drop_nulls().alias("text").value_counts().iter_rows():
            counts.update(dict.fromkeys(map(fold, parse_tags(text, column.separator)), rows))
        ranked = sorted(counts, key=lambda tag: (-counts[tag], tag))
        kept = min(max(_MIN_TAGS, _CELL_BUDGET // max(1, len(cells))), MAX_TAGS)
        rare = ranked[kept : kept + _MAX_RARE_TAGS]
        return cls(column=column, tags=tuple(ranked[:kept]), rare=tuple(rare))

    @property
    def features(self) -> tuple[Feature, ...]:
        name = self.column.name
        present = (Feature(f"{name} [{tag}]", name, "word") for tag in self.tags)
        return (Feature(f"{name} (count)", name), *present)

    def encode_cell(self, value: object, unseen: Unseen) -> Sequence[float]:
        coded = [0.0] * (1 + len(self.tags))
        text = self.column.read(value)
        for tag in self._tags_in(text) if isinstance(text, str) else ():
            coded[0] += 1
            if position := self._positions.get(tag):
                coded[position] = 1.0
            elif position is None:
                self._count_unseen(tag, unseen)
        return coded

    def _tags_in(self, text: str) -> dict[str, None]:
        """Return the distinct tags. What is no known tag may be several with another separator."""
        if (whole := fold(text)) in self._positions:
            return {whole: None}
        tags = map(fold, parse_tags(text, self.column.separator))
        known = self._positions
        return dict.fromkeys(
            t for tag in tags for t in ([tag] if tag in known else parse_tags(tag))
        )

    @cached_property
    def _positions(self) -> dict[str, int]:
        """Each tag's feature, and 0 for a rare one."""
        return dict.fromkeys(self.rare, 0) | {tag: n for n, tag in enumerate(self.tags, 1)}
