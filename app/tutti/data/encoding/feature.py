"""One column of the matrix that models read."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Feature:
    """A feature's name, the input column that it was made from, and its kind.

    In the matrix, a missing value is NaN and no value is infinite. A category holds level codes
    from 0 to `levels` - 1, commonest first; an unseen level is missing, or shares the code of the
    rare ones. A word holds how often it occurs in a text, which is mostly 0. Adjacent packed
    features hold a text itself (see `tokens`), which only the n-gram model can read.
    """

    name: str
    column: str
    kind: Literal["number", "category", "word", "packed"] = "number"
    levels: int = 0
