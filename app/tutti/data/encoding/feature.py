"""One column of the matrix that models read."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Feature:
    """In the matrix a missing value is NaN, and no value is infinite.

    A category holds level codes 0 to `levels` - 1, commonest first; an unseen level is missing.
    A word holds how often it occurs in a text, which is mostly 0.
    """

    name: str
    column: str
    kind: Literal["number", "category", "word"] = "number"
    levels: int = 0
